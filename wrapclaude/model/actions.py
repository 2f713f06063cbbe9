"""What the core asks a link to do in Claude Code."""

from typing import Literal

from msgspec import Struct

from wrapclaude.model.briefing import Briefing, Reminders
from wrapclaude.model.effects import Effect


class Action(Struct):
    pass


type Outputs = list[Action | Effect]  # what the core answers an event with


# For the user


class ShowGauge(Action):
    text: str
    level: str


type NoticeKind = Literal[
    "yellow", "orange", "handed_off", "not_stored",  # routine
    "policy", "hook", "limit", "no_room", "hindered", "not_freed", "not_carried", "not_saved", "saved_elsewhere",
    "git", "fault",
]  # fmt: skip


class Notice(Action):
    """One line for the user, which the model does not see."""

    kind: NoticeKind
    text: str


class Alert(Action):
    """A notification, for a user who may be looking at something else."""

    text: str


class CommandOutput(Action):
    text: str


class Offer(Action):
    """A question that does not block. Each choice is a label and the argument of /ctx that makes it."""

    kind: Literal["", "red", "plan", "fork", "cold", "orange"] = ""  # empty takes the last one away
    text: str = ""
    choices: list[tuple[str, str]] = []
    details: dict[str, object] = {}  # for `ctx replay`


class Wake(Action):
    """Send TimerFired after a while. The link keeps the time, since a mod hears from us only when it calls."""

    seconds: float


# For the model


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


class ToolAnswer(Action):
    text: str


class AskNote(Action):
    prompt: str


class AskTopic(Action):
    """Have a small model pick one of the labels for this text, and send TopicJudged."""

    prompt_id: str
    text: str
    labels: tuple[str, ...]


class Submit(Action):
    """Start a turn, with a prompt or a /skill."""

    text: str


# For a handoff


class StopTurn(Action):
    """End the turn at this batch. `fallback` is the prompt for a link that loses us before it hears more."""

    reason: str
    fallback: str


class CompactMidTurn(Action):
    """Have Claude Code compact before its next request, without ending the turn."""

    tokens: int


class Compact(Action):
    """Have Claude Code compact now, between turns."""


class Summarise(Action):
    """An answer to CompactionStarting: Claude Code summarises with these instructions, and our summary follows its."""

    instructions: str
    summary: str = ""


class ReplaceContext(Action):
    """An answer to CompactionStarting, in place of Claude Code's summary."""

    briefing: Briefing


class SkipCompaction(Action):
    reason: str


class Restart(Action):
    seed: str
    task_list: str
    title: str = ""
    last_answer: str = ""  # to show again
    reminders: Reminders = {}  # if it is we who start its first turn
    directory: str = ""


class KeepTasks(Action):
    task_list: str
