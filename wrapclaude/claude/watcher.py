"""What the hooks link learns from the transcript, which trails the hooks by about a tenth of a second."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from wrapclaude.claude.transcript import Reader
from wrapclaude.context import events as e
from wrapclaude.context import records as r

_TAIL_BYTES = 8 << 20  # of a resumed session: enough to hold its last usage
# Tools and commands that leave something behind in the process, which a relaunch would end.
_LIVES_ON = ("CronCreate", "ScheduleWakeup", "Monitor", "Workflow", "TeamCreate")
_ANSWER = "the last reply"
_REMOTE = ("/remote-control", "/rc")
_ADDED_DIRECTORY = re.compile(r"<local-command-stdout>Added (.+?) as a working directory")


class Watcher:
    def __init__(self, transcript: Path, emit: Callable[[e.Event], object], heard: Callable[[r.Record], None]) -> None:
        self.jobs: set[str] = set()
        self.queued = 0
        self.lives_on = ""
        self.added_directories: list[str] = []
        self.refusal: r.Refused | None = None
        self.unwritten: dict[str, str] = {}  # results that a hook has reported, by the id of their call
        self._last_reply = ""
        self._reader = Reader(transcript)
        self._emit, self._heard = emit, heard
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

    def expect_answer(self, text: str) -> None:
        if text.strip() != self._last_reply:
            self.unwritten[_ANSWER] = text
            self.read()

    def has_call(self, call: str) -> bool:
        return call in self._reader.open_calls or call in self._reader.closed_calls

    def read(self) -> None:
        for record in self._reader.read():
            match record:
                case r.Sent():
                    self._reader.open_calls.clear()  # whatever was left open was interrupted
                    self.refusal = None
                    self.unwritten.pop(_ANSWER, None)
                    self._emit(record)
                case r.Usage() | r.Entered() | r.Compacted():
                    self._emit(record)
                case r.Reply():
                    self._last_reply = record.text
                    self.unwritten.pop(_ANSWER, None)
                case r.JobStarted():
                    self.jobs.add(record.id)
                case r.JobEnded():
                    self.jobs.discard(record.id)
                case r.Queued():
                    self.queued = record.waiting
                case r.Refused():
                    self.refusal = record
                case r.Call() if record.tool in _LIVES_ON or "team_name" in record.input:
                    self.lives_on = f"work begun by {record.tool} may be running"
                case r.Said(how="command") if record.text.split()[0] in _REMOTE:
                    self.lives_on = "Remote Control is active"
                case r.Aside() if added := _ADDED_DIRECTORY.match(re.sub(r"\x1b\[\d+m", "", record.text[:2000])):
                    self.added_directories.append(added[1])
            self._heard(record)
        self.unwritten = {call: text for call, text in self.unwritten.items() if call not in self._reader.closed_calls}
        self._emit(e.Unwritten(list(self.unwritten.values())))

    def wait(self, holds: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        self.read()
        while not holds():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)
            self.read()
        return True
