"""How a session stands: for `ctx status`, and for its link."""

from typing import NamedTuple

from msgspec import Struct

FORMAT = 1


class AgentStatus(Struct):
    """How full one running subagent is. Its name is others' text."""

    name: str
    tokens: int
    percent: float | None = None
    handoffs: int = 0


class Status(Struct):
    """A stored format. The core fills in what it knows, and the journal adds the process and the name."""

    format: int = FORMAT
    pid: int = 0
    started: float = 0  # a pid counts only with its start time
    session: str = ""
    name: str = ""
    project: str = ""
    branch: str = ""
    model: str = ""
    link: str = ""
    tokens: int = 0
    usable: int | None = None
    full: int | None = None  # what the gauge counts up to, which is red if that is set in tokens
    percent: float | None = None  # of the usable context
    level: str = "green"
    tokens_per_step: int = 0
    steps_to_red: int | None = None
    handoffs: int = 0
    subagents: int = 0
    state: str = "idle"
    log: str = ""
    agents: list[AgentStatus] = []


class Hints(NamedTuple):
    """The little that a link needs to know of the core's state."""

    tokens: int
    usable: int
    accepted: int  # the size of the last request that was answered
    steps: int  # replies in this window
    safe_chars: int  # so many characters are sure to fit, and need not be weighed first
    safe_unseen_steps: int  # so many steps cannot reach red, and need not be waited for
    quiet_below: int  # the end of a step that leaves fewer tokens than this decides nothing
    falls_short: bool  # the context is far from full, so a compaction now is not for lack of room
    wants_every_row: bool  # something is being looked for in the conversation
    reading_past: bool
    turn_running: bool
    restarting: bool
    continuation: str  # the prompt that follows the handoff in progress
