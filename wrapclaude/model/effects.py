"""Slow work that the core asks for: disk, git and the user's hooks. Each is answered by events."""

from typing import TYPE_CHECKING, ClassVar, Literal

from msgspec import Struct

from wrapclaude.model.entries import Seed
from wrapclaude.model.policy import Hook, Threshold
from wrapclaude.model.positions import Positions
from wrapclaude.model.status import Status

if TYPE_CHECKING:
    from wrapclaude.model.events import Event, Limits, SubagentCompacting

SECONDS_TO_READ = 2  # a huge transcript that is still being read does not hold claude up for longer

type Purpose = Literal[
    "orange",  # the warning
    "record",  # Claude Code is about to compact in its own way
    "handoff",  # a turn is about to be stopped, or a compaction asked for
    "restart",  # these four go on to a summary
    "compaction",
    "preview",
    "lost_seed",
]


class Effect(Struct, kw_only=True):
    """If it `holds`, the request of Claude Code's that led to it is not answered until it is done."""

    holds: ClassVar[bool] = True
    holds_at_most: ClassVar[float | None] = None  # seconds
    then: Event | None = None  # handled again afterwards, to go on from where the core left off


class OpenConversation(Effect):
    """Start reading a transcript. With a seed it follows the one before, whose past need not be read again."""

    holds_at_most = SECONDS_TO_READ
    transcript: str
    project: str
    seed: Seed | None
    title: str = ""  # that the new session was given


class StopStoring(Effect):
    """From now on, nothing of the conversation is written."""

    why: str


class CatchUp(Effect):
    """Record all that has happened, even what Claude Code has not written yet."""


class Remember(Effect):
    """Record something that no transcript will hold."""

    kind: Literal["words", "note"]
    text: str


class SaveArchive(Effect):
    purpose: Purpose
    set_aside_before: int = 0


class ReadGit(Effect):
    purpose: Purpose
    directory: str
    since: str


class Recall(Effect):
    query: str
    turns: str
    page: int
    whole_project: bool
    positions: Positions
    agent: str = ""


class HandOffSubagent(Effect):
    asked: SubagentCompacting
    limits: Limits  # of the main conversation
    has_recall: bool


class StorePins(Effect):
    holds_at_most = SECONDS_TO_READ
    pins: list[str]


class WriteOverflow(Effect):
    kind: Literal["result", "plan"]
    text: str
    chars_kept: int = 0  # of a result, in what stands in for it


class RunHook(Effect):
    hook: Hook
    at: Threshold
    input: dict[str, object]


class Log(Effect):
    """A line for the launch's log. It never holds any of the conversation's text."""

    holds = False
    event: str
    fields: dict[str, object] = {}


class Publish(Effect):
    """This session's line in `ctx status`."""

    holds = False
    status: Status


class PrintWarning(Effect):
    """On stderr, where nothing is drawn."""

    text: str
