"""Where the policy's thresholds lie in a window, and which of them the gauge has passed."""

from typing import Literal, NamedTuple

from wrapclaude.model.policy import Hook, Policy, Threshold

_NOTE_LEAD = 0.1  # of red: about thirty steps, so the note is there in time and still fresh
_CARRIED_SHARE = 0.55  # how full a new window may start when it is handed results that were not read
_BURST_MARGIN = 0.04  # of the usable context, for the estimate's error and for what stands in for spilled results
LEAST_ROOM = 6000  # between the baseline and red; with less, a handoff would be followed by the next at once
CHARS_PER_TOKEN = 2.5


class Trigger(NamedTuple):
    """Something that happens once in a window, when the context reaches a size."""

    tokens: int
    kind: Literal["yellow", "orange", "hook", "plan", "note"]
    hook: Hook | None = None
    threshold: Threshold | None = None


class Scale:
    """The policy in tokens, for one model and one usable context."""

    def __init__(self, policy: Policy, usable: int, model: str) -> None:
        self.usable = usable
        given = {level: at.tokens(usable) for level, at in policy.thresholds_for(model).items()}
        self.red = min(given["red"], usable)
        # A warning that lies at or past the next level makes way for it.
        self.orange = given["orange"] if given["orange"] < self.red else self.red * 85 // 100
        self.yellow = given["yellow"] if given["yellow"] < self.orange else self.orange * 3 // 4
        triggers = [Trigger(self.yellow, "yellow"), Trigger(self.orange, "orange")]
        for hook in policy.hooks:
            thresholds = [hook.at] if hook.at else policy.hook_thresholds
            triggers += [Trigger(at.tokens(usable), "hook", hook, at) for at in thresholds]
        if policy.plan_at:
            triggers.append(Trigger(policy.plan_at.tokens(usable), "plan"))
        if policy.note and policy.strategy != "off":
            triggers.append(Trigger(round(self.red * (1 - _NOTE_LEAD)), "note"))
        self.triggers = sorted(dict.fromkeys(triggers), key=lambda trigger: trigger.tokens)
        self._summary_chars = policy.summary_chars

    def level(self, tokens: int) -> str:
        levels = (("red", self.red), ("orange", self.orange), ("yellow", self.yellow))
        return next((name for name, start in levels if tokens >= start), "green")

    def percent(self, tokens: int) -> float:
        return 100 * tokens / self.usable

    def steps_to_red(self, tokens: int, growth: float) -> int | None:
        return max(0, int((self.red - tokens) / growth)) if growth else None

    def leaves_room(self, baseline: int) -> bool:
        return self.red - baseline >= LEAST_ROOM

    def summary_chars(self, baseline: int) -> int:
        """A summary may take a third of the room that a handoff frees."""
        return max(2000, min(self._summary_chars, int((self.red - baseline) / 3 * CHARS_PER_TOKEN)))

    def carried_tokens(self, baseline: int) -> int:
        """How much that the model has not read yet can go whole into the next window."""
        summary = self.summary_chars(baseline) / CHARS_PER_TOKEN
        return max(0, int(max(self.red * _CARRIED_SHARE - baseline, (self.red - baseline) * 0.4) - summary))

    def room(self, tokens: int, unread: int, baseline: int, ceiling: float) -> int:
        """How much more fits: in this window, or else in the next, if this one stays below `ceiling` meanwhile."""
        here = int(self.usable * (1 - _BURST_MARGIN)) - tokens
        return max(0, here, int(min(self.carried_tokens(baseline) - unread, ceiling - tokens)))


class Passed:
    """The triggers that have had their one turn in a window."""

    def __init__(self) -> None:
        self._passed: set[Trigger] = set()

    def take_next(self, scale: Scale, tokens: int, but: str = "") -> Trigger | None:
        """The lowest that has been reached and not taken yet, other than of the kind `but`."""
        for trigger in scale.triggers:
            if tokens >= trigger.tokens and trigger.kind != but and _identity(trigger) not in self._passed:
                self._passed.add(_identity(trigger))
                return trigger
        return None

    def fall_to(self, scale: Scale, tokens: int) -> None:
        """The context has shrunk, so those above it may come again."""
        self._passed &= {_identity(trigger) for trigger in scale.triggers if tokens >= trigger.tokens}


def _identity(trigger: Trigger) -> Trigger:
    """A trigger is known by what it is, not by where it lies: the usable context can move."""
    return trigger._replace(tokens=0)
