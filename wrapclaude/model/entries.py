"""What a conversation is read into. Text is kept exactly as it came: it is redacted only where it is stored.

A turn is one message from the user, or one reply from the model with the results of its tools.
"""

from typing import Any, Literal

from msgspec import Struct

WHOLE_PROMPT = 2400  # characters. A longer one is a paste.


class Entry(Struct):
    turn: int


class Media(Struct):
    """An image or a PDF."""

    media_type: str
    data: str  # base64. A History lets go of it, since the archive has it.
    tokens: int = 0  # by its pixels or its pages
    saved_as: str = ""  # the name of its file beside the archive


# The conversation itself


class Message(Entry, kw_only=True):
    """Something that the model wrote or was shown. Its id is the same whether it was seen live or read from disk."""

    id: str = ""
    # An older message is held without its middle: so many characters are missing, at this place in its text.
    omitted: int = 0
    omitted_at: int = 0


class Prompt(Message):
    """The user's own words. `about` is what they were answering, which is not theirs."""

    text: str
    how: Literal["prompt", "queued", "command", "shell", "answer", "refusal"] = "prompt"
    about: str = ""
    time: str = ""
    media: tuple[Media, ...] = ()
    pause: float = 0  # seconds since the model last wrote; 0 if that is not known


class Reply(Message):
    text: str
    stop_reason: str = ""  # as the API gave it, such as end_turn, tool_use or max_tokens; empty if not recorded


type CallKind = Literal["edit", "read", "shell", "ask", "agent", "plan", "recall", "chore", "other"]


class Call(Message):
    """A use of a tool. Its id is the one that the API knows it by."""

    tool: str
    subject: str  # the command, path or pattern
    input: dict[str, Any]
    kind: CallKind = "other"
    path: str = ""  # the file that it reads or writes
    text: str = ""  # what its input says beyond the subject, such as the text that it writes
    is_check: bool = False  # it runs tests, a build or a linter


class Result(Message):
    call: Call
    text: str
    failed: bool = False
    media: tuple[Media, ...] = ()


class Report(Message):
    """What an agent, a teammate or a background job had to say."""

    source: str
    text: str
    from_agent: bool = True
    is_plan: bool = False  # it comes from Claude Code's planning agent


class Instructions(Message):
    """Text that goes on applying once it is loaded: a skill's, a command's, or a folder's rules."""

    kind: Literal["skill", "command", "rules"]
    name: str  # for rules, the file's path
    text: str


class HookFeedback(Message):
    """What one of the user's own Claude Code hooks told the model."""

    text: str


class MentionedFile(Message):
    """A file that the user named with @, as it was attached."""

    path: str
    text: str
    media: tuple[Media, ...] = ()


class Reminder(Entry):
    """What Claude Code tells every context once, such as the environment or the list of skills."""

    kind: str
    text: str  # empty where it was left out as a repeat
    adds: bool = False  # to the earlier ones of its kind, and does not replace them


class ModeEnded(Entry):
    kind: str  # of the Reminder that no longer applies


class Aside(Message):
    """Part of the conversation that only the archive needs, such as thinking."""

    label: str
    text: str


class Note(Entry):
    """The working model's own account of its decisions, asked for shortly before a handoff."""

    text: str


# What was done


class Place(Entry):
    cwd: str
    branch: str
    time: str


class Changed(Entry):
    path: str
    what: str
    added: int = 0
    removed: int = 0
    agent: str | None = None  # the subagent that did it; empty if its id is not known
    edits: int = 1


class Ran(Entry):
    """How a tool call came out. `output` is the end of a failure's."""

    tool: str
    kind: CallKind
    subject: str
    failed: bool
    output: str = ""


class Outward(Entry):
    """Something that was done outside the repository, and must not be done twice."""

    tool: str
    what: str
    outcome: str


class Tie(Entry):
    """Something that Claude Code binds to the session or the turn, so that a new session would lose it."""

    kind: Literal["guard", "goal", "grant", "server"]
    name: str
    holds: bool = True


class Title(Entry):
    text: str
    is_users: bool


class Committed(Entry):
    line: str


class Task(Entry):
    id: str
    subject: str = ""  # empty in an update that leaves it as it was
    status: str = ""


class TaskList(Entry):
    tasks: list[Task]


class Plan(Entry):
    text: str
    path: str = ""
    state: Literal["draft", "approved", "rejected"] = "draft"


class JobStarted(Entry):
    id: str
    what: str
    agent: bool
    output: str = ""  # the file that it writes to


class JobEnded(Entry):
    id: str


# What became of the conversation


class Seed(Entry):
    """A new session carries on from `previous`: from all of it, or if `fork_at` names a prompt, from there on."""

    previous: str
    fork_at: str = ""


class Compacted(Entry):
    summary: str = ""  # Claude Code's own, if it wrote one


class Rewound(Entry):
    to: int  # this turn and all later ones are undone


class Cleared(Entry):
    pass


class Interrupted(Entry):
    pass


class TurnOver(Entry):
    """Claude Code has recorded that the work on a prompt ended."""


class Refused(Entry):
    """A request was too big."""

    limit: int  # the real window, or 0 if the error did not say
    for_bytes: bool = False  # and not for its tokens


class Queued(Entry):
    waiting: int


class Position(Entry):
    """Where a turn starts in a transcript, so that its exact text can be read again."""

    transcript: str
    offset: int


WithMedia = Prompt | Result | MentionedFile


def media_of(entry: object) -> tuple[Media, ...]:
    return entry.media if isinstance(entry, WithMedia) else ()


def tokens_of(media: tuple[Media, ...]) -> int:
    return sum(each.tokens for each in media)


def result_id(call_id: str) -> str:
    """The id of the one entry that a call's result becomes: a Result, an agent's Report, or the user's refusal."""
    return f"{call_id}:result"
