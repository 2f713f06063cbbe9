"""The gauge read against the policy's scale: what is due, what fits, and how to say it."""

from wrapclaude.config.schema import Policy
from wrapclaude.context.events import Limits
from wrapclaude.context.gauge import BASELINE, Gauge
from wrapclaude.context.policy import CHARS_PER_TOKEN, Mark, Scale, Window, usable_within
from wrapclaude.context.records import Record, Usage
from wrapclaude.text import bar, one_line, thousands

_SHRUNK = 0.7
_STAND_IN_CHARS = (900, 3000)  # the least and the most of a spilled text that the model is given
_LONG_REPLY = 0.12  # of red
_DENSEST = 1.5  # tokens a character


class Meter:
    def __init__(self, policy: Policy) -> None:
        self.gauge = Gauge()
        self.limits: Limits | None = None
        self.scale: Scale | None = None  # None until Claude Code has said how large the window is
        self._policy = policy
        self._window = Window()
        self._real_windows: dict[str, int] = {}  # by model, as learnt from refusals

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self.gauge.baseline = self.gauge.baseline or sum(limits.baseline.values())
        real = self._real_windows.get(limits.model)
        self.scale = Scale(
            self._policy, min(limits.usable, usable_within(real)) if real else limits.usable, limits.model
        )

    def learn(self, stated: int) -> int:
        """A refusal outranks what was declared. Returns the real window if it is news, and otherwise 0."""
        # Where the error names no limit, the last request that was accepted is the most that is known to fit.
        window = stated or max(self.gauge.accepted, int(0.8 * self.gauge.tokens))
        if not (self.limits and self.scale) or not (stated or self.falls_short):
            return 0
        if not 0 < window < self._real_windows.get(self.limits.model, self.limits.window):
            return 0
        self._real_windows[self.limits.model] = window
        self.set_limits(self.limits)
        return window

    @property
    def falls_short(self) -> bool:
        """Whether running out of room here would show the window to be smaller than was declared."""
        return self.scale is not None and self.gauge.accepted > 0 and self.gauge.tokens < 0.85 * self.scale.usable

    def add(self, record: Record) -> None:
        before = self.gauge.tokens
        self.gauge.add(record)
        # 2.1.63 moves old results out of the context, which is a compaction in all but name.
        if self.scale and isinstance(record, Usage) and self.gauge.steps > 1 and record.input < _SHRUNK * before:
            self._window.fall_to(self.scale, record.input)

    def new_window(self) -> None:
        self.gauge.restart()
        self._window = Window()

    def holding(self, tokens: int) -> None:
        self.gauge.restart(tokens)
        if self.scale:
            self._window.fall_to(self.scale, tokens)

    def due(self, but: str = "") -> list[Mark]:
        return self._window.newly_passed(self.scale, self.gauge.tokens, but) if self.scale else []

    @property
    def at_red(self) -> bool:
        return self.could_be_red(unseen_steps=0)

    def could_be_red(self, unseen_steps: int) -> bool:
        if not self.scale:
            return False
        unseen = max(unseen_steps * self.gauge.largest_step, _LONG_REPLY * self.scale.red) if unseen_steps else 0
        return self.gauge.tokens + unseen >= self.scale.red

    @property
    def can_wait(self) -> bool:
        """Whether one more request can go out before Claude Code would step in."""
        return self.scale is None or self.gauge.tokens < self.scale.usable

    @property
    def crowded(self) -> bool:
        return self.scale is not None and not self.scale.leaves_room(self.gauge.baseline)

    def chars_kept(self, text: str, handoff_possible: bool) -> int:
        """How much of a text may enter the context: all of it if it fits, and otherwise enough to stand in for it."""
        least, most = _STAND_IN_CHARS
        if not (self.scale and self.limits) or len(text) < 2 * least:
            return len(text)
        # Without a handoff of ours, the context must stay small enough for Claude Code to compact.
        window = self._real_windows.get(self.limits.model, self.limits.window)
        ceiling = float("inf") if handoff_possible else 0.9 * window
        room = self.scale.room(self.gauge.tokens, self.gauge.unread, self.gauge.baseline, ceiling)
        return len(text) if self.gauge.estimate(text) <= room else max(least, min(most, room // 4, len(text) // 3))

    def safe_chars(self) -> int:
        """So many characters are sure to fit, and need not be weighed first."""
        return int(self.scale.room(self.gauge.tokens, 0, 0, ceiling=0) / _DENSEST) if self.scale else 20_000

    def summary_chars(self) -> int:
        return self.scale.summary_chars(self.gauge.baseline) if self.scale else self._policy.summary_chars

    def carried_chars(self, sample: str) -> int:
        """How much of a text like this can go whole into the next window. A little over, for the stand-ins."""
        density = len(sample) / self.gauge.estimate(sample) if len(sample) > 1000 else CHARS_PER_TOKEN
        return int(1.15 * self.scale.carried_tokens(self.gauge.baseline) * density) if self.scale else 0

    def line(self) -> str:
        tokens = self.gauge.tokens
        if not self.scale:
            return f"context {thousands(tokens)}"
        percent = self.scale.percent(tokens)
        if not tokens:
            return f"context {bar(0)} up to {thousands(self.scale.usable)}"
        return f"context {bar(percent)} {int(percent)}% of {thousands(self.scale.usable)}"

    def baseline_parts(self) -> str:
        parts = (self.limits and self.limits.baseline) or {BASELINE: self.gauge.baseline}
        return _largest(parts)

    def report(self) -> list[str]:
        gauge, scale = self.gauge, self.scale
        lines = [f"{self.line()} ({gauge.tokens:,} tokens)"]
        if scale:
            lines.append(
                "Yellow at {}, orange at {}, red at {}.".format(
                    *map(thousands, (scale.yellow, scale.orange, scale.red))
                )
            )
            if (steps := scale.steps_to_red(gauge.tokens, gauge.growth)) is not None:
                lines.append(f"About {steps:,} steps left before red, at {thousands(gauge.growth)} a step.")
        earlier = gauge.tokens - gauge.baseline - gauge.filled_by.total()
        parts = {BASELINE: gauge.baseline, **gauge.filled_by, "earlier turns": earlier}
        return [*lines, f"Filled by: {_largest(parts)}."]


def _largest(parts: dict[str, int]) -> str:
    ranked = sorted(parts.items(), key=lambda part: -part[1])[:6]
    return ", ".join(f"{one_line(name, 60)} {thousands(tokens)}" for name, tokens in ranked if tokens >= 100)
