"""A handoff that is wanted, and the choice of how to make it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wrapclaude.model.events import Abilities
from wrapclaude.model.policy import Strategy

type Remedy = Literal["restart", "compact", "ask"]


class Job(Struct, frozen=True):
    """Why the context is to be freed, and what follows. One whose reason is `skill` only stops the turn for one.

    A `rescue` follows a request that was too big, or whose carried messages the API would not take. The user has
    `asked`, or the `model` has.
    """

    reason: Literal["red", "rescue", "asked", "model", "fork", "plan", "skill"]
    prompt: str = ""  # what the next context starts on, in place of the usual continuation
    fork_at: str = ""
    plan: str = ""  # for the briefing
    in_place: bool = False
    as_text: bool = False  # no message is to be carried as it was, and so no image either
    other_way_failed: bool = False
    skills: tuple[str, ...] = ()  # each needs a turn of its own before the work goes on
    interrupted: bool = False  # we ended a turn that was not finished, and owe it a continuation

    @property
    def is_automatic(self) -> bool:
        return self.reason in ("red", "rescue")

    def unless_refused(self) -> Job:
        """For when the context stays as it is. After a refusal, a continuation would only be refused again."""
        return replace(self, interrupted=False) if self.reason == "rescue" else self


def choose(job: Job, strategy: Strategy, can: Abilities, ties: list[str]) -> Remedy | None:
    """None leaves it to Claude Code. `ties` are what a new session would lose."""
    if job.reason == "red" and strategy == "ask" and not can.headless:
        return "ask"
    if job.reason == "fork":
        return "restart" if can.restart else None
    # A new session would wipe an answer that the user has not read, and is empty if they quit.
    has_answered = job.reason == "red" and not job.interrupted
    follows_policy = job.is_automatic or job.reason == "model"
    stays = job.in_place or has_answered or (follows_policy and (strategy == "compact" or bool(ties)))
    is_only_way_out = job.reason == "rescue" and not can.compact
    if can.restart and (is_only_way_out or not stays):
        return "restart"
    return "compact" if can.compact else None
