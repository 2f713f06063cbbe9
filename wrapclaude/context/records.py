"""What a transcript is read into. Each record carries the number of the turn that it belongs to.

A turn is one message from the user, or one reply from the model with the results of its tools.
"""

from typing import Any, Literal

from msgspec import Struct


class Record(Struct):
    turn: int


# The conversation itself


class Said(Record, tag="said"):
    """The user's own words. `about` is what they were answering, which is not theirs."""

    text: str
    how: Literal["prompt", "queued", "command", "shell", "answer", "refusal"] = "prompt"
    uuid: str = ""
    about: str = ""


class Reply(Record):
    text: str


class Call(Record):
    tool: str
    subject: str  # the command, path or pattern
    input: dict[str, Any]
    path: str = ""  # the file that it reads or writes


class Result(Record):
    call: Call
    text: str
    failed: bool = False


class Report(Record):
    """What an agent, a teammate or a background job had to say."""

    source: str
    text: str
    from_agent: bool = True


class Aside(Record):
    """Part of the conversation that only the archive needs, such as thinking or a skill's text."""

    label: str
    text: str


# What was done


class Place(Record):
    cwd: str
    branch: str
    time: str


class Changed(Record):
    path: str
    what: str
    added: int = 0
    removed: int = 0
    by_agent: bool = False
    edits: int = 1


class Ran(Record):
    """How a tool call came out. `output` is the end of a failure's."""

    tool: str
    subject: str
    failed: bool
    output: str = ""
    shell: bool = False


class Committed(Record):
    line: str


class Task(Record):
    id: str
    subject: str = ""  # empty in an update that leaves it as it was
    status: str = ""


class TaskList(Record):
    tasks: list[Task]


class Plan(Record):
    text: str
    path: str = ""
    approved: bool = False


class Skill(Record):
    name: str


class JobStarted(Record):
    id: str
    what: str
    agent: bool
    output: str = ""  # the file that it writes to


class JobEnded(Record):
    id: str


class Note(Record, tag="note"):
    """The working model's own account of its decisions, asked for shortly before a handoff."""

    text: str


# What became of the conversation


class Seed(Record):
    """This session carries on from another: from all of it, or if `fork_at` names a prompt, from there on."""

    previous: str
    fork_at: str = ""


class Compacted(Record):
    summary: str = ""  # Claude Code's own, if it wrote one


class Rewound(Record):
    to: int  # this turn and all later ones are undone


class Cleared(Record):
    pass


class Interrupted(Record):
    pass


class Refused(Record):
    """A request was too long. `limit` is the real window, or 0 if the error did not say."""

    limit: int


class Queued(Record):
    waiting: int


# What the gauge counts


class Sent(Record):
    """A request left. All that entered before it is in the usage that follows."""


class Usage(Record):
    input: int
    output: int
    model: str = ""


class Entered(Record):
    """Something was added to the context. `kind` is what filled it, and "replies" is the model's own output."""

    kind: str
    text: str
    images: int = 0
