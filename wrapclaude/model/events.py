"""Everything that the core is told: by a link, by the user's keys, or by an effect that has finished."""

from typing import Literal

from msgspec import Struct

from wrapclaude.model.actions import NoticeKind
from wrapclaude.model.briefing import Briefing
from wrapclaude.model.effects import Purpose, WriteOverflow
from wrapclaude.model.entries import Entry
from wrapclaude.model.policy import Policy, Threshold
from wrapclaude.model.readings import Reading

# `too_long` is about tokens and `too_large` about bytes. `rejected` is a request that the API found invalid.
type TurnOutcome = Literal["ended", "aborted", "too_long", "too_large", "rejected", "error"]
type ActivityState = Literal["working", "waiting", "idle"]


class Event(Struct):
    pass


# The link and the session


class Abilities(Event):
    """What the link can do at this moment without losing anything."""

    link: str = ""
    headless: bool = False  # there is nobody to show or ask anything, as in print mode
    restart: bool = False
    hindrance: str = ""  # why it cannot restart
    restart_is_relaunch: bool = False  # the process ends, and its MCP servers with it
    compact: bool = False
    keeps_unread: bool = False  # a compaction leaves the latest results as they are
    most_chars: int = 1 << 30  # that can be added to Claude Code's summary
    recall: bool = False  # the model has the recall tool
    compact_mid_turn: bool = False
    is_too_soon: bool = False  # for another of those: Claude Code would call it thrashing, and end the turn
    sees_refusals: bool = False  # a refusal that is not met by a compaction reaches it, with the real limit
    note: bool = False
    ask_topic: bool = False
    skills: bool = False
    queued: bool = False  # a message is waiting, and would start a turn of its own if this one were stopped


class SessionStarted(Event):
    id: str
    transcript: str
    project: str
    source: Literal["new", "resume", "clear", "compact"]
    by_user: bool = False  # known to be their /clear or /resume, even if a new session of ours was on its way


class Subagent(Struct):
    id: str
    name: str
    tokens: int  # or 0 if it has not replied since it began or handed off
    usable: int  # where it compacts by default, or 0 if that is not known


class Activity(Event):
    state: ActivityState
    agents: int
    subagents: list[Subagent] = []  # where the link knows more than their number
    may_have_dialog: bool = False  # one that was opened while Claude Code is busy, which it does not count as waiting

    def subagent(self, agent: str) -> Subagent | None:
        return next((each for each in self.subagents if each.id == agent), None)


class PolicyChanged(Event):
    policy: Policy


class StorageForbidden(Event):
    """No conversation is to be stored by us, for the rest of the launch."""

    why: str
    has_transcript: bool  # Claude Code still writes its own


class Notify(Event):
    """Something that the launch or the link has to tell the user."""

    kind: NoticeKind
    text: str


# The size of the context


class Limits(Event):
    """Only ever what Claude Code reported: without this event there is no handoff."""

    usable: int
    window: int
    model: str
    baseline: dict[str, int] = {}  # what fills an empty conversation, where that is known


class Readings(Event):
    readings: list[Reading]


class ContextSize(Event):
    """The size of a conversation that was resumed or rewound."""

    tokens: int


class PendingResults(Event):
    """Results that have entered the context, and have given no reading yet."""

    texts: list[str]


class Arriving(Event):
    """Something large is about to enter the context, and can still be replaced."""

    text: str


class CacheLapsed(Event):
    """The session is idle, and its next request will have to write the whole context to the prompt cache again."""


class RequestRefused(Event):
    limit: int  # the real window, or 0 if the error did not say


# A turn


class Prompted(Event):
    text: str
    by_user: bool


class RecallAsked(Event):
    """The model has called the recall tool."""

    query: str = ""
    turns: str = ""
    page: int = 1
    whole_project: bool = False
    agent: str = ""  # the subagent that called it


class ContextAsked(Event):
    """The model has called the context tool."""

    wants_handoff: bool = False
    agent: str = ""


class TurnStarted(Event):
    pass


class BatchEnded(Event):
    """Every tool of a reply has given its result, and the next request has not left."""


class Answered(Event):
    """The model has given its last reply, and can still be told to go on."""


class TurnEnded(Event):
    outcome: TurnOutcome


# A handoff


class CompactionStarting(Event):
    """`ours` was asked for by Compact. One that is made `ahead` is only kept for later, and is `late` when used."""

    trigger: Literal["user", "auto", "ours", "ahead", "late"]
    replaceable: bool


class SubagentCompacting(Event):
    agent: str
    first_words: str  # of its context
    last_call: str  # the id of the latest call whose result is in it


class SubagentHandedOff(Event):
    agent: str
    briefing: Briefing
    receipt: str
    tokens: int  # that its context has now


class CompactionBlocked(Event):
    """By one of the user's PreCompact hooks."""


class ClaudeExited(Event):
    """The process was ended for a Restart, and may have written more as it went."""


class ContextFreed(Event):
    """How a Restart or a Compact came out."""

    took: bool


class NoteArrived(Event):
    text: str  # empty if the request failed
    tokens: int


class TopicJudged(Event):
    prompt_id: str
    label: str  # empty if the request failed


# The user


class Command(Event):
    """/handoff or /ctx, or a button that stands for one."""

    name: str
    argument: str


class KeyPressed(Event):
    is_escape: bool


class TimerFired(Event):
    pass


# What effects come to


class Recorded(Event):
    entries: list[Entry]


class ConversationOpened(Event):
    """All that was on disk has been Recorded."""

    task_list: str = ""  # the id under which Claude Code keeps the chain's tasks
    lost_its_seed: bool = False
    set_aside_before: int = 0
    successor: str = ""  # the latest session of the chain, if that is a later one
    pins: list[str] = []


class Recalled(Event):
    text: str


class Saved(Event):
    purpose: Purpose
    archive: str
    trouble: str = ""  # why it is not in the project's folder


class SaveFailed(Event):
    purpose: Purpose
    cause: str


class Checkout(Struct):
    """What git says. Paths are absolute."""

    root: str = ""
    branch: str = ""
    worktree_of: str = ""
    uncommitted: dict[str, str] = {}  # path: how it differs
    commits: list[str] = []  # since the work began
    touched: dict[str, str] = {}  # path: what happened to it since the work began


class GitRead(Event):
    purpose: Purpose
    checkout: Checkout | None
    trouble: str = ""


class Written(Event):
    request: WriteOverflow
    path: str  # empty if it could not be written
    trouble: str = ""
    was_redacted: bool = False


class HookFinished(Event):
    hook: str
    at: Threshold
    text: str = ""  # for the model
    blocks: bool = False
    is_skill: bool = False  # the text is a /command
    trouble: str = ""  # for the user


class Fault(Event):
    """An exception of ours. `place` is where it was raised."""

    kind: str
    message: str
    place: str

    @classmethod
    def of(cls, error: Exception) -> Fault:
        trace, place = error.__traceback__, ""
        while trace:
            place = f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}"
            trace = trace.tb_next
        return cls(type(error).__name__, str(error), place)
