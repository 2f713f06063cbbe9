"""What the hooks link learns from the transcript, which trails the hooks by about a tenth of a second."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from wrapclaude.claude.transcript import Reader
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.terminal.keys import Keys
from wrapclaude.text import printable

_TAIL_BYTES = 8 << 20  # of a resumed session: enough to hold its last usage
# Tools and commands that leave something behind in the process, which a relaunch would end.
_LIVES_ON = ("CronCreate", "ScheduleWakeup", "Monitor", "Workflow", "TeamCreate")
_REMOTE = ("/remote-control", "/rc")
_ANSWER = "the last reply"
_ADDED_DIRECTORY = re.compile(r"<local-command-stdout>Added (.+?) as a working directory")


class Watcher:
    def __init__(self, transcript: Path | None, emit: Callable[[e.Event], object], keys: Keys | None) -> None:
        self.jobs: set[str] = set()
        self.agents: set[str] = set()
        self.added_directories: list[str] = []
        self.unwritten: dict[str, str] = {}  # results that a hook has reported, by the id of their call
        self.stopped_prompt = ""  # until it is seen on disk
        self.interrupted = False
        self.ended_at = 0.0  # when the last turn did
        self._emit, self._keys = emit, keys
        self._unreported: set[str] = set()  # agents whose reports are not in the transcript yet
        self._queued = 0
        self._lives_on = self._last_reply = ""
        self._refusal: r.Refused | None = None
        self._reader = Reader(transcript or Path())
        if transcript:
            self._reader.skip_to_last(_TAIL_BYTES)
            for record in self._reader.read():  # the past counts for the gauge alone: its jobs are long gone
                if isinstance(record, r.Sent | r.Usage | r.Entered | r.Compacted):
                    emit(record)
            self._reader.open_calls.clear()

    @property
    def open_calls(self) -> set[str]:
        """Calls that are still running, or whose results no hook has reported."""
        return set(self._reader.open_calls) - set(self.unwritten)

    @property
    def is_behind(self) -> bool:
        return bool(self.unwritten or self._reader.open_calls)

    def has_call(self, call: str) -> bool:
        return call in self._reader.open_calls or call in self._reader.closed_calls

    def what_lives_on(self) -> str:
        """What a relaunch would end, in words."""
        if self.jobs or self.agents or self._unreported:
            return "background work is running"
        return "a message is queued" if self._queued else self._lives_on

    def seconds_to_settle(self) -> float:
        """How long it is worth waiting for the rest of a stopped turn: a tool may run for long, a write may not."""
        return float("inf") if self.open_calls else 2 if self.unwritten else 0.2 if self.stopped_prompt else 0

    def take_refusal(self) -> r.Refused | None:
        self.read()
        refusal, self._refusal = self._refusal, None
        if refusal:
            self._queued = 0  # the turn is over, so the queue has drained, whatever its rows add up to
            self._unreported.clear()
        return refusal

    def expect(self, results: dict[str, str]) -> None:
        self.unwritten |= results
        self.read()

    def expect_answer(self, text: str) -> None:
        if text and text.strip() != self._last_reply:
            self.expect({_ANSWER: text})

    def wait(self, holds: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.read()
        while not holds() and time.monotonic() < deadline:
            time.sleep(0.005)
            self.read()

    def read(self) -> None:
        for record in self._reader.read():
            if isinstance(record, r.Sent | r.Usage | r.Entered | r.Compacted):
                self._emit(record)
            self._follow_turn(record)
            self._follow_process(record)
        closed = self._reader.closed_calls
        self.unwritten = {call: text for call, text in self.unwritten.items() if call not in closed}
        self._emit(e.Unwritten(list(self.unwritten.values())))

    def _follow_turn(self, record: r.Record) -> None:
        match record:
            case r.Sent():
                self._reader.open_calls.clear()  # whatever was left open was interrupted
                self._refusal, self.interrupted = None, False
                self.unwritten.pop(_ANSWER, None)
            case r.Reply():
                self._last_reply = record.text
                self.unwritten.pop(_ANSWER, None)
            case r.Refused():
                self._refusal = record
            case r.Interrupted():
                self.interrupted = True
            case r.Said() | r.Report() if record.text[:200] in self.stopped_prompt[:8000]:
                self.stopped_prompt = ""

    def _follow_process(self, record: r.Record) -> None:
        match record:
            case r.JobStarted():
                (self._unreported if record.agent else self.jobs).add(record.id)
            case r.JobEnded():
                self.jobs.discard(record.id)
                self._unreported.discard(record.id)
            case r.Queued():
                self._queued = record.waiting
            case r.Call() if record.tool in _LIVES_ON or "team_name" in record.input:
                self._lives_on = f"work begun by {record.tool} may be running"
            case r.Said(how="command") if record.text.split()[0] in _REMOTE:
                self._lives_on = "Remote Control is active"
            # A built-in command fires no hook, and shows in the transcript once its dialog has closed.
            case r.Aside(label="Command" | "Command output") | r.Said(how="queued"):
                if self._keys:
                    self._keys.submitted()
                if added := _ADDED_DIRECTORY.match(printable(record.text[:2000])):
                    self.added_directories.append(added[1])
