"""What the user is shown: the gauge and one-line notices in the session, and its line in `ctx status`."""

from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.meter import Meter
from wrapclaude.errors import say
from wrapclaude.session.journal import Status
from wrapclaude.text import one_line


class Display:
    def __init__(self, link: e.Link, meter: Meter, status: Status) -> None:
        self._link, self._meter, self._status = link, meter, status
        self._said: set[str] = set()
        self._waiting: list[e.Action] = []
        self._gauge = e.Show("", "")

    def new_window(self) -> None:
        self._said.clear()

    def say(self, line: str, routine: bool = False) -> None:
        """Once in a window. With nobody watching, stdout is claude's alone, and only trouble goes to stderr."""
        if line in self._said:
            return
        self._said.add(line)
        if not self._link.headless:
            self._waiting.append(e.Notice(one_line(line, 400)))
        elif not routine:
            say(one_line(line, 400))

    def listen(self, record: r.Record) -> None:
        if isinstance(record, r.Place):
            self._status.branch = record.branch

    def refresh(self) -> None:
        meter, status = self._meter, self._status
        status.link, status.tokens = self._link.name, meter.gauge.tokens
        status.tokens_per_step = round(meter.gauge.growth)
        if meter.scale and meter.limits:
            status.model, status.usable = meter.limits.model, meter.scale.usable
            status.level = meter.scale.level(status.tokens)
            status.percent = round(meter.scale.percent(status.tokens), 1)
            status.steps_to_red = meter.scale.steps_to_red(status.tokens, meter.gauge.growth)
        gauge = e.Show(meter.line(), status.level)
        if gauge != self._gauge and not self._link.headless:
            self._gauge = gauge
            self._waiting.append(gauge)

    def take(self) -> list[e.Action]:
        waiting, self._waiting = self._waiting, []
        return waiting
