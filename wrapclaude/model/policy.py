"""The policy in force: what the user's files came to. config/default.yaml explains each value."""

from typing import Literal, NamedTuple

type Strategy = Literal["compact", "restart", "ask", "off"]
MOST_STANDING_CHARS = 60_000  # of skills, commands and folder rules that a handoff carries


# A trust record is a digest of a project's Hooks and their Thresholds, so a change to their fields would void it.
class Threshold(NamedTuple):
    """A point in a window: a percentage of the usable context, or a number of tokens."""

    amount: float
    percent: bool

    def tokens(self, usable: int) -> int:
        return round(self.amount * usable / 100 if self.percent else self.amount)

    def __str__(self) -> str:
        return f"{self.amount:g}%" if self.percent else f"{self.amount / 1000:g}k"


class Hook(NamedTuple):
    """One thing to do at a threshold: `command` is run, or `prompt` is given to the model."""

    at: Threshold | None  # None stands for each of the policy's hook_thresholds
    command: str = ""
    prompt: str = ""
    timeout: float = 60
    args: tuple[str, ...] | None = None  # with these, `command` is a program and no shell is used
    from_project: bool = False

    def __str__(self) -> str:
        return " ".join((self.command, *(self.args or ()))) if self.command else self.prompt


class Policy(NamedTuple):
    """Every setting, with none left unset."""

    thresholds: dict[str, Threshold]
    models: dict[str, dict[str, Threshold]]
    strategy: Strategy
    summary_chars: int
    tail: int  # tokens
    note: bool
    link: Literal["auto", "hooks"]
    redact: bool
    fork_offer: Literal["on", "local", "off"]
    cold_cache: Literal["offer", "auto", "off"]
    plan_at: Threshold | None
    plan_wait: int
    hook_thresholds: list[Threshold]
    hooks: list[Hook]
    wording: dict[str, str]

    def thresholds_for(self, model: str) -> dict[str, Threshold]:
        chosen = dict(self.thresholds)
        for part in sorted(self.models, key=len):
            if part.lower() in model.lower():
                chosen |= self.models[part]
        return chosen
