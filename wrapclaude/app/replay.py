"""A recorded session played through the real core, by a stand-in for Claude Code that does as it is told."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from wrapclaude.app.effects import Results
from wrapclaude.app.offline import Offline
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.core.gauge import Gauge
from wrapclaude.model import actions as a
from wrapclaude.model import effects as fx
from wrapclaude.model import entries as en
from wrapclaude.model import events as e
from wrapclaude.model.policy import Policy
from wrapclaude.model.readings import BASELINE, Emptied, Reading, RequestSent, Usage

Line = dict[str, Any]
_AS_WITH_THE_MOD = e.Abilities("replay", restart=True, compact=True, compact_mid_turn=True, note=True)


class Replay:
    """Gives a line for each step, and for each thing that the policy would have done."""

    def __init__(self, policy: Policy, usable: int) -> None:
        self.lines: list[Line] = []
        self._usable = usable
        self._core = Offline(policy, self._perform)
        self._state = self._core.session.state
        self._as_recorded = Gauge()
        self._filled_by: Counter[str] = Counter()
        self._freed = 0  # by the handoffs that the recorded session did not have
        self._is_in_step = False  # its results are still coming
        self._has_calls = False
        self._prompt = en.Prompt(0, "")
        self._sessions = 0
        self._send(_AS_WITH_THE_MOD)
        self._start("new")

    def remember(self, entries: Iterable[en.Entry]) -> None:
        """What came before the session, which a summary would draw on."""
        for entry in entries:
            self._state.history.add(entry)

    def play(self, records: Iterable[Record]) -> Counter[str]:
        """Returns what filled the windows."""
        for record in records:
            if isinstance(record, Reading):
                self._take_reading(record)
            else:
                self._take_entry(record)
        self._end_step(ends_turn=True)
        return self._filled_by + self._as_recorded.filled_by + Counter({BASELINE: self._as_recorded.baseline})

    def _take_reading(self, reading: Reading) -> None:
        if isinstance(reading, RequestSent):
            self._end_step(ends_turn=False)
            self._has_calls = False
        self._as_recorded.add(reading)
        if isinstance(reading, Usage):
            if reading.model != self._state.capacity.limits.model or not self._state.capacity.scale:
                self._send(e.Limits(self._usable, self._usable, reading.model))
            tokens = max(reading.input - self._freed, min(self._as_recorded.baseline, reading.input))
            reading, self._is_in_step = Usage(tokens, reading.output), True
        if not isinstance(reading, Emptied):
            self._send(e.Readings([reading]))

    def _take_entry(self, entry: en.Entry) -> None:
        if isinstance(entry, en.Prompt) and entry.how in ("prompt", "queued", "command"):
            if entry.how != "queued":
                self._end_step(ends_turn=True)
            self._prompt = entry
            self._send(e.Prompted(entry.text, by_user=True))
        elif isinstance(entry, en.Compacted | en.Cleared) and self._as_recorded.steps:
            self._end_step(ends_turn=False)
            self.lines.append(
                {"event": "compaction" if isinstance(entry, en.Compacted) else "clear", "turn": entry.turn}
            )
            self._filled_by += self._as_recorded.filled_by
            self._as_recorded.restart()
            self._freed = 0
            self._start("compact")
        self._has_calls |= isinstance(entry, en.Call)
        self._send(e.Recorded([entry]))
        if entry is self._prompt and not self._state.turn_running:
            self._send(e.TurnStarted())

    def _end_step(self, ends_turn: bool) -> None:
        if self._is_in_step:
            scale, tokens = self._state.capacity.scale, self._state.window.gauge.tokens
            assert scale
            self._note("step", recorded_tokens=self._as_recorded.tokens, level=scale.level(tokens))
            self._send(e.BatchEnded() if self._has_calls else e.Answered())
            self._is_in_step = False
        if ends_turn and self._state.turn_running:
            self._send(e.TurnEnded("ended"))

    def _send(self, *events: e.Event) -> None:
        for action in self._core.handle(*events):
            self._obey(action)

    def _obey(self, action: a.Action) -> None:
        match action:
            case a.StopTurn():
                self._send(e.TurnEnded("ended"))
            case a.Submit():
                self._send(e.TurnStarted())
            case a.CompactMidTurn():
                self._send(e.CompactionStarting("auto", replaceable=True))
            case a.Compact():
                self._send(e.CompactionStarting("ours", replaceable=True), e.ContextFreed(took=True))
            case a.ReplaceContext():
                self._free("compact")
            case a.Restart():
                self._free("clear")
                self._send(e.ContextFreed(took=True))
            case a.Offer(kind="red"):  # the recorded session went on, which answers "not now"
                self._note("ask")
                self._send(e.Command("ctx", "snooze"))
            case a.Offer(kind="fork"):
                prompt = self._prompt
                self.lines.append({"event": "fork_offer", "turn": prompt.turn, "uuid": prompt.id, **action.details})

    def _free(self, source: Any) -> None:
        self._note("handoff")
        self._start(source)
        self._freed = self._as_recorded.tokens - self._state.window.gauge.tokens

    def _start(self, source: Any) -> None:
        self._sessions += source != "compact"
        self._send(e.SessionStarted(f"replay-{self._sessions}", "", "", source))

    def _perform(self, effect: fx.Effect) -> Results:
        match effect:
            case fx.OpenConversation():
                return [e.ConversationOpened()]
            case fx.SaveArchive():
                return [e.Saved(effect.purpose, "the archive")]
            case fx.ReadGit():
                return [e.GitRead(effect.purpose, None)]
            case fx.RunHook():
                self._note("hook", hook=str(effect.hook))
            case fx.Log(event="threshold") if effect.fields["kind"] != "hook":
                self._note(str(effect.fields["kind"]))
        return []

    def _note(self, event: str, **more: object) -> None:
        tokens = self._state.window.gauge.tokens
        percent = round(100 * tokens / self._usable, 1)
        self.lines.append(
            {"event": event, "turn": self._state.history.turn, "tokens": tokens, "percent": percent, **more}
        )
