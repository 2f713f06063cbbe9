"""Where the policy's thresholds lie in a window, and which of them the gauge has passed."""

from typing import Literal, NamedTuple

from wrapclaude.config.schema import Hook, Policy, Threshold

COMPACTION_RESERVE = 33_000  # how far below its window Claude Code compacts
_NOTE_LEAD = 0.1  # of red: about thirty steps, so the note is there in time and still fresh
_CARRIED_SHARE = 0.55  # how full a new window may start when it is handed results that were not read
_BURST_MARGIN = 0.04  # of the usable context, for the estimate's error and for what stands in for spilled results
LEAST_ROOM = 6000  # between the baseline and red; with less, a handoff would be followed by the next at once
CHARS_PER_TOKEN = 2.5


class Mark(NamedTuple):
    """Something that happens once in a window."""

    tokens: int
    kind: Literal["yellow", "orange", "hook", "plan", "note"]
    hook: Hook | None = None
    threshold: Threshold | None = None


def usable_within(window: int) -> int:
    return window - min(COMPACTION_RESERVE, window // 6)


class Scale:
    """The policy in tokens, for one model and one usable context."""

    def __init__(self, policy: Policy, usable: int, model: str) -> None:
        self.usable = usable
        given = {level: at.tokens(usable) for level, at in policy.thresholds_for(model).items()}
        self.red = min(given["red"], usable)
        self.orange = given["orange"] if given["orange"] < self.red else self.red * 85 // 100
        self.yellow = given["yellow"] if given["yellow"] < self.orange else self.orange * 3 // 4
        marks = [Mark(self.yellow, "yellow"), Mark(self.orange, "orange")]
        for hook in policy.hooks:
            marks += [
                Mark(at.tokens(usable), "hook", hook, at) for at in ([hook.at] if hook.at else policy.hook_thresholds)
            ]
        if policy.plan_at:
            marks.append(Mark(policy.plan_at.tokens(usable), "plan"))
        if policy.strategy != "off":
            marks.append(Mark(round(self.red * (1 - _NOTE_LEAD)), "note"))
        self.marks = sorted(dict.fromkeys(marks), key=lambda mark: mark.tokens)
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


class Window:
    """Which marks have had their one turn."""

    def __init__(self) -> None:
        self._passed: set[Mark] = set()

    def newly_passed(self, scale: Scale, tokens: int, but: str = "") -> list[Mark]:
        # A mark is known by what it is, not by where it lies: the usable context can move.
        reached = [mark for mark in scale.marks if tokens >= mark.tokens and mark.kind != but]
        due = [mark for mark in reached if mark._replace(tokens=0) not in self._passed]
        self._passed.update(mark._replace(tokens=0) for mark in due)
        return due

    def fall_to(self, scale: Scale, tokens: int) -> None:
        self._passed &= {mark._replace(tokens=0) for mark in scale.marks if tokens >= mark.tokens}
