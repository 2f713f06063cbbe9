"""The gauge read against the policy's scale: what fits, and how to say it."""

import math
from typing import NamedTuple

from wrapclaude.core.capacity import Capacity
from wrapclaude.core.gauge import Gauge
from wrapclaude.core.scale import CHARS_PER_TOKEN, Scale
from wrapclaude.model.policy import MOST_STANDING_CHARS
from wrapclaude.model.readings import BASELINE, DENSEST
from wrapclaude.summary.render import Room
from wrapclaude.text.numbers import bar, thousands
from wrapclaude.text.shorten import one_line

_LONG_REPLY = 0.12  # of red


class Meter(NamedTuple):
    """A reading of one window's gauge against the capacity. It has no state of its own."""

    capacity: Capacity
    gauge: Gauge

    @property
    def scale(self) -> Scale | None:
        return self.capacity.scale

    @property
    def at_red(self) -> bool:
        return self.scale is not None and self.gauge.tokens >= self.scale.red

    @property
    def can_wait(self) -> bool:
        """Whether one more request can go out before Claude Code would step in."""
        return self.scale is None or self.gauge.tokens < self.scale.usable

    @property
    def crowded(self) -> bool:
        """Whether an empty session is so near red that a handoff would free nothing."""
        return self.scale is not None and not self.scale.leaves_room(self.gauge.baseline)

    @property
    def falls_short(self) -> bool:
        """Whether running out of room here would show the window to be smaller than was declared."""
        return self.scale is not None and self.gauge.accepted > 0 and self.gauge.tokens < 0.85 * self.scale.usable

    def steps_short_of_red(self) -> int:
        """How many more steps, each as large as any of late, surely leave the context below red."""
        room = self.scale.red - self.gauge.tokens if self.scale else 1 << 30
        if self.scale and room <= _LONG_REPLY * self.scale.red:
            return 0
        return math.ceil(room / max(1, self.gauge.largest_step)) - 1

    def safe_chars(self) -> int:
        """So many characters are sure to fit, and need not be weighed first."""
        if not self.scale:
            return 20_000
        return int(self.scale.room(self.gauge.tokens, 0, 0, ceiling=0) / DENSEST)

    def briefing_room(self, sample: str, is_early: bool) -> Room:
        """For a conversation whose text is like this. One that is handed off early is to come out smaller too."""
        density = len(sample) / self.gauge.estimate(sample) if len(sample) > 1000 else CHARS_PER_TOKEN
        if not self.scale:
            return Room(self.capacity.policy.summary_chars, standing_chars=MOST_STANDING_CHARS)
        in_use = self.gauge.tokens - self.gauge.baseline if is_early else math.inf
        return self.scale.briefing_room(self.gauge.baseline, self.gauge.unread, density, in_use)

    def line(self) -> str:
        tokens = self.gauge.tokens
        if not self.scale:
            return f"context {thousands(tokens)}"
        if not tokens:
            return f"context {bar(0)} up to {thousands(self.scale.full)}"
        percent = 100 * tokens / self.scale.full
        return f"context {bar(percent)} {int(percent)}% of {thousands(self.scale.full)}"

    def baseline_parts(self) -> str:
        return _largest(self.capacity.limits.baseline or {BASELINE: self.gauge.baseline})

    def report(self) -> list[str]:
        gauge, scale = self.gauge, self.scale
        lines = [f"{self.line()} ({gauge.tokens:,} tokens)"]
        if scale:
            yellow, orange, red = map(thousands, (scale.yellow, scale.orange, scale.red))
            lines.append(f"Yellow at {yellow}, orange at {orange}, red at {red}.")
            if (steps := scale.steps_to_red(gauge.tokens, gauge.growth)) is not None:
                lines.append(f"About {steps:,} steps left before red, at {thousands(gauge.growth)} a step.")
        earlier = gauge.tokens - gauge.baseline - gauge.filled_by.total()
        parts = {BASELINE: gauge.baseline, **gauge.filled_by, "earlier turns": earlier}
        return [*lines, f"Filled by: {_largest(parts)}."]


def _largest(parts: dict[str, int]) -> str:
    ranked = sorted(parts.items(), key=lambda part: -part[1])[:6]
    return ", ".join(f"{one_line(name, 60)} {thousands(tokens)}" for name, tokens in ranked if tokens >= 100)
