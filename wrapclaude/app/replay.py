"""A recorded session played through the real core, by a stand-in for Claude Code that does as it is told."""

from collections import Counter, deque
from collections.abc import Container, Iterable
from typing import Any

from wrapclaude.app.bill import Bill, Request, seconds
from wrapclaude.app.effects import Results
from wrapclaude.app.offline import Offline
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.core.gauge import Gauge
from wrapclaude.model import actions as a
from wrapclaude.model import effects as fx
from wrapclaude.model import entries as en
from wrapclaude.model import events as e
from wrapclaude.model.marker import BRIEFING
from wrapclaude.model.policy import Policy
from wrapclaude.model.readings import BASELINE, SUMMARY, Emptied, Entered, Reading, RequestSent, Usage

type Line = dict[str, Any]
_AS_WITH_THE_MOD = e.Abilities("replay", restart=True, compact=True, compact_mid_turn=True, note=True)
_OPENING_CHARS = 200


class Replay:
    """Gives a line for each step, and for each thing that the policy would have done, and the bill.

    `requests` are those of the records that will be played. The bill leaves out any that are `priced` already.
    """

    def __init__(
        self, policy: Policy, usable: int, requests: list[Request], priced: Container[tuple[str, str]]
    ) -> None:
        self.lines: list[Line] = []
        self.bill = Bill()
        self._to_come, self._priced = deque(requests), priced
        self._request: Request | None = None  # sent, and not priced yet
        self._is_billed = self._is_cached = True  # of the latest request
        self._follows_a_handoff = False  # the next request does
        self._is_cold = False  # a handoff now would be for a lapsed cache
        self._emptying: Line = {}  # how the recorded window began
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
        # The core is given a step's records together, as it is in a session, and before any other event.
        self._readings: list[Reading] = []
        self._entries: list[en.Entry] = []
        self._send(_AS_WITH_THE_MOD)
        self._start("new")

    @property
    def filled_by(self) -> Counter[str]:
        """What filled the recorded windows."""
        return self._filled_by + self._as_recorded.filled_by + Counter({BASELINE: self._as_recorded.baseline})

    def play(self, records: Iterable[Record]) -> None:
        """One session of the chain."""
        for record in records:
            if isinstance(record, Reading):
                self._take_reading(record)
            else:
                self._take_entry(record)
        self._end_step(ends_turn=True)

    def hand_on(self, seed: en.Seed, session: str) -> None:
        """The recording goes on in a new session."""
        self._emptied({"event": "new_session", "turn": seed.turn, "session": session, "is_fork": bool(seed.fork_at)})
        self._send(e.Recorded([seed]))

    def _take_reading(self, reading: Reading) -> None:
        if isinstance(reading, RequestSent):
            self._end_step(ends_turn=False)
            self._has_calls = False
            self._request = self._to_come.popleft() if self._to_come else None  # a running session may have grown
        elif isinstance(reading, Entered) and "is_handoff" in self._emptying and not self._as_recorded.steps:
            # The mod's briefing is read as a summary. Through hooks it is an attachment, known by its first words.
            self._emptying["is_handoff"] |= reading.kind == SUMMARY or BRIEFING in reading.text[:_OPENING_CHARS]
        self._as_recorded.add(reading)
        if isinstance(reading, Usage):
            if reading.model != self._state.capacity.limits.model or not self._state.capacity.scale:
                self._send(e.Limits(self._usable, self._usable, reading.model))
            tokens = max(reading.input - self._freed, min(self._as_recorded.baseline, reading.input))
            self._price(tokens)
            reading, self._is_in_step = Usage(tokens, reading.output), True
        if not isinstance(reading, Emptied):
            self._readings.append(reading)

    def _price(self, tokens: int) -> None:
        """Once for each request, though every row of its reply has the usage."""
        request, self._request = self._request, None
        if not request:
            return
        self._is_billed = request.identity not in self._priced
        self._is_cached = bool(request.usage.cache_read or request.usage.cache_written)
        if self._is_billed:
            self.bill.add_request(request, tokens, self._as_recorded.baseline, self._follows_a_handoff)
        self._follows_a_handoff = False

    def _take_entry(self, entry: en.Entry) -> None:
        if isinstance(entry, en.Prompt) and entry.how in ("prompt", "queued", "command"):
            if entry.how != "queued":
                self._end_step(ends_turn=True)
                self._lapse_before(entry)
            self._prompt = entry
            self._send(e.Prompted(entry.text, by_user=True))
            self._is_cold = False
        elif isinstance(entry, en.Compacted) and self._as_recorded.steps:
            self._emptied({"event": "compaction", "turn": entry.turn, "is_handoff": False})
        elif isinstance(entry, en.Cleared) and self._as_recorded.steps:
            self._emptied({"event": "clear", "turn": entry.turn})
        self._has_calls |= isinstance(entry, en.Call)
        self._entries.append(entry)
        if isinstance(entry, en.Prompt):  # a fork offer is put down to the prompt in hand
            self._catch_up()
        if entry is self._prompt and not self._state.turn_running:
            self._send(e.TurnStarted())

    def _lapse_before(self, prompt: en.Prompt) -> None:
        """If the next request found the cache gone, and it had gone by the time of this prompt."""
        lapsed_at = self._to_come[0].lapsed_at if self._to_come else None
        if not lapsed_at or (seconds(prompt.time) or 0) < lapsed_at or self._follows_a_handoff:
            return
        self._send(e.CacheLapsed())
        self._is_cold = self._state.is_cold
        if (offer := self._state.open_offer) and offer.kind == "cold":
            self._send(e.Command("ctx", "go"))

    def _emptied(self, line: Line) -> None:
        """The recorded context was, and the replay follows it there."""
        self._end_step(ends_turn=False)
        self.lines.append(line)
        self._emptying = line
        self._filled_by += self._as_recorded.filled_by
        self._as_recorded.restart()
        self._freed, self._follows_a_handoff = 0, False
        self._start("compact")

    def _end_step(self, ends_turn: bool) -> None:
        self._catch_up()
        if self._is_in_step:
            scale, tokens = self._state.capacity.scale, self._state.window.gauge.tokens
            assert scale
            self._note("step", recorded_tokens=self._as_recorded.tokens, level=scale.level(tokens))
            self._send(e.BatchEnded() if self._has_calls else e.Answered())
            self._is_in_step = False
        if ends_turn and self._state.turn_running:
            self._send(e.TurnEnded("ended"))

    def _catch_up(self) -> None:
        readings, entries, self._readings, self._entries = self._readings, self._entries, [], []
        if readings:
            self._give(e.Readings(readings))
        if entries:
            self._give(e.Recorded(entries))

    def _send(self, *events: e.Event) -> None:
        self._catch_up()
        self._give(*events)

    def _give(self, *events: e.Event) -> None:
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
            case a.AskNote() if self._is_billed:
                self.bill.add_note(self._state.window.gauge.tokens, self._is_cached)
            case a.Offer(kind="red"):  # the recorded session went on, which answers "not now"
                self._note("ask")
                self._send(e.Command("ctx", "snooze"))
            case a.Offer(kind="fork"):
                prompt = self._prompt
                self.lines.append({"event": "fork_offer", "turn": prompt.turn, "uuid": prompt.id, **action.details})

    def _free(self, source: Any) -> None:
        self._note("cold_handoff" if self._is_cold else "handoff")
        self._follows_a_handoff = True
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
            case fx.Log(event="fork_question"):
                self.lines.append({"event": effect.event, "turn": effect.fields["turn"], "uuid": effect.fields["uuid"]})
        return []

    def _note(self, event: str, **more: object) -> None:
        tokens = self._state.window.gauge.tokens
        percent = round(100 * tokens / self._usable, 1)
        self.lines.append(
            {"event": event, "turn": self._state.history.turn, "tokens": tokens, "percent": percent, **more}
        )
