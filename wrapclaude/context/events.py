"""What passes between a link and the supervisor: events come in, actions go out.

The gauge's records (Sent, Usage, Entered) and Refused come in as events too.
"""

from typing import Any, Literal, Protocol

from msgspec import Struct

from wrapclaude.context.records import Record

Outcome = Literal["ended", "aborted", "too_long", "error"]


class SessionStarted(Struct):
    id: str
    transcript: str
    cwd: str
    source: Literal["new", "resume", "clear", "compact"]


class Limits(Struct):
    """Only ever what Claude Code reported: without this event there is no handoff."""

    usable: int
    window: int
    model: str
    baseline: dict[str, int] = {}  # what fills an empty conversation, where that is known


class Holding(Struct):
    """The size of a conversation that was resumed or rewound."""

    tokens: int


class Unwritten(Struct):
    """Results that have entered the context and are not in the transcript yet."""

    texts: list[str]


class Row(Struct):
    """A transcript row, seen before Claude Code has written it."""

    row: dict[str, Any]


class Arriving(Struct):
    """Something large is about to enter the context, and can still be replaced."""

    text: str


class Unrecorded(Struct):
    """Words of the user's that Claude Code will not write in the transcript."""

    text: str


class Prompted(Struct):
    text: str
    by_user: bool


class TurnStarted(Struct):
    pass


class BatchEnded(Struct):
    pass


class Answered(Struct):
    """The model has given its last reply, and can still be told to go on."""


class TurnEnded(Struct):
    outcome: Outcome


class Activity(Struct):
    state: Literal["working", "waiting", "idle"]
    agents: int


class Compacting(Struct):
    by_user: bool
    replaceable: bool


class Exited(Struct):
    """The process ended for a Restart, and may have written more as it did."""


class Shed(Struct):
    """How a Restart or a Compact came out."""

    took: bool


class NoteArrived(Struct):
    text: str  # empty if the request failed
    tokens: int


class Command(Struct):
    """/handoff or /ctx, or a button that stands for one."""

    name: str
    argument: str


class Woken(Struct):
    pass


Event = (
    Record | SessionStarted | Limits | Holding | Unwritten | Row | Arriving | Unrecorded | Prompted | TurnStarted
    | BatchEnded | Answered | TurnEnded | Activity | Compacting | Exited | Shed | NoteArrived | Command | Woken
)  # fmt: skip


class Action(Struct, tag_field="do", tag=str.lower):
    pass


class Show(Action):
    """The gauge."""

    text: str
    level: str


class Notice(Action):
    """One line for the user, which the model does not see."""

    text: str


class Output(Action):
    """The answer to a Command."""

    text: str


class Offer(Action):
    """A question that does not block. Each choice is a label and the argument of /ctx that makes it."""

    text: str = ""  # empty takes the last one away
    choices: list[tuple[str, str]] = []


class Tell(Action):
    """Text for the model's next step. An `urgent` one makes a next step if the turn was about to end."""

    text: str
    urgent: bool = False


class Brief(Action):
    """A summary for a session that should have one and does not."""

    text: str


class Replace(Action):
    """What enters in place of the Arriving text."""

    text: str


class AskNote(Action):
    prompt: str


class Stop(Action):
    """End the turn at this batch. `fallback` is the prompt for a link that loses us before it hears more."""

    reason: str
    fallback: str


class Squeeze(Action):
    """Have Claude Code compact before its next request, without ending the turn."""

    tokens: int


class Restart(Action):
    seed: str
    task_list: str


class KeepTasks(Action):
    task_list: str


class Compact(Action):
    pass


class Summarise(Action):
    """The answer to Compacting. The summary replaces Claude Code's where it can, and otherwise follows it."""

    instructions: str
    summary: str = ""


class Submit(Action):
    """Start a turn, with a prompt or a /skill."""

    text: str


class Wake(Action):
    seconds: float


class Abilities(Struct):
    """What the link can do at this moment without losing anything."""

    restart: bool = False
    compact: bool = False
    squeeze: bool = False
    note: bool = False
    skills: bool = False
    queued: bool = False  # a message is waiting, and would start a turn of its own if this one were stopped
    hindrance: str = ""  # why it cannot restart


class Link(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def headless(self) -> bool:
        """Whether there is nobody to show or ask anything, as in print mode."""

    def abilities(self) -> Abilities: ...
