"""A recorded session played through the gauge, the policy and the topic detector."""

from collections import Counter
from typing import Any

from wrapclaude.config.schema import Policy
from wrapclaude.context import records as r
from wrapclaude.context.gauge import BASELINE, Gauge
from wrapclaude.context.policy import CHARS_PER_TOKEN, Scale, Window
from wrapclaude.context.topics import Shift, Topics

Line = dict[str, Any]
# Where Claude Code compacts by default: a 200k window, a 1M window, and a 1M window that is used in full.
_USUAL_USABLE = (167_000, 367_000, 967_000)
_OVERSHOOT = 1.2  # a request may pass that point before the compaction comes


class Replay:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._gauge, self._topics = Gauge(), Topics()
        self._lines: list[Line] = []
        self._open: Line | None = None  # the step whose results are still coming
        self._filled_by: Counter[str] = Counter()

    def add(self, record: r.Record) -> None:
        self._offer(self._topics.add(record))
        if isinstance(record, r.Sent | r.Compacted | r.Cleared):
            self._close_step()
        if isinstance(record, r.Compacted | r.Cleared) and self._gauge.steps:
            self._filled_by += self._gauge.filled_by
            self._lines.append(
                {"event": "compaction" if isinstance(record, r.Compacted) else "clear", "turn": record.turn}
            )
            self._gauge.restart()
        self._gauge.add(record)
        if isinstance(record, r.Usage):
            self._open = {"event": "step", "turn": record.turn, "model": record.model, "input": record.input}

    def _offer(self, shifts: list[Shift]) -> None:
        for prompt, old, new, _ in shifts if self._policy.fork_offer else ():
            self._lines.append(
                {"event": "fork_offer", "turn": prompt.turn, "uuid": prompt.uuid, "from": old, "to": new}
            )

    def _close_step(self) -> None:
        if self._open:
            self._lines.append(self._open | {"tokens": self._gauge.tokens})
            self._open = None

    def lines(self, usable: int | None) -> list[Line]:
        """A transcript does not say how large its window was, so without `usable` it is told from the peak."""
        self._close_step()
        self._offer(self._topics.conclude())
        peak = max((line["input"] for line in self._lines if line["event"] == "step"), default=0)
        inferred = usable is None
        usable = usable or next((size for size in _USUAL_USABLE if peak <= size * _OVERSHOOT), peak)
        lines = [{"event": "start", "usable": usable, "usable_is_inferred": inferred}, *self._played(usable)]
        filled_by = self._filled_by + self._gauge.filled_by + Counter({BASELINE: self._gauge.baseline})
        return [*lines, {"event": "end", "peak": peak, "filled_by": dict(filled_by.most_common())}]

    def _played(self, usable: int) -> list[Line]:
        """The session as recorded, and beside it as it would have gone: `shed` is what handoffs would have freed."""
        played: list[Line] = []
        window, scales, shed, baseline = Window(), dict[str, Scale](), 0, self._gauge.baseline
        for line in self._lines:
            if line["event"] != "step":
                played.append(line)
                if line["event"] != "fork_offer":
                    window, shed = Window(), 0
                continue
            scale = scales.get(line["model"]) or scales.setdefault(
                line["model"], Scale(self._policy, usable, line["model"])
            )
            tokens = max(line["tokens"] - shed, min(baseline, line["tokens"]))
            at = {"turn": line["turn"], "tokens": tokens, "percent": round(scale.percent(tokens), 1)}
            played.append({"event": "step", **at, "recorded_tokens": line["tokens"], "level": scale.level(tokens)})
            for mark in window.newly_passed(scale, tokens):
                if mark.kind != "note" or self._policy.note:
                    played.append({"event": mark.kind, **at} | ({"hook": str(mark.hook)} if mark.hook else {}))
            if tokens >= scale.red and self._policy.strategy != "off" and scale.leaves_room(baseline):
                played.append({"event": "handoff", **at})
                window, shed = (
                    Window(),
                    line["tokens"] - baseline - round(scale.summary_chars(baseline) / CHARS_PER_TOKEN),
                )
        return played
