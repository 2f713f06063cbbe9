"""Following a turn's steps and a compaction through hooks, with the transcript to fill in what they leave out."""

import sys
from typing import Protocol

from wrapclaude.claude.hooks import protocol as p
from wrapclaude.claude.hooks.outbox import Outbox
from wrapclaude.claude.hooks.watcher import Watcher
from wrapclaude.claude.link import Host, Pause, ReadTranscript, Script, await_past, read_until, wait_until
from wrapclaude.claude.quirks import Quirks
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.claude.transcript.rows import Message, Row
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.readings import Reading, RequestSent
from wrapclaude.system import processes

_DISK_SECONDS = 1.0
_SECONDS_FOR_PARTS = 15.0
_SECONDS_AFTER_READING = 0.002


class Steering(Protocol):
    """Whatever carries out the actions: hooks alone, or hooks and a guarded mod."""

    watcher: Watcher
    outbox: Outbox

    def emit(self, event: e.Event) -> Script[list[a.Action]]: ...


class Steps:
    """The hooks that are needed wherever a mod cannot hear them."""

    def __init__(self, host: Host, steering: Steering, quirks: Quirks) -> None:
        self._host, self._steering, self._quirks = host, steering, quirks
        self._last_parts_pid = 0
        self._is_summary_stale = False  # the model has replied since a compaction began

    def observe(self, records: list[Record], is_past: bool) -> list[e.Event]:
        if not is_past:  # the past counts for the gauge alone: its jobs are long gone
            for record in records:
                self._steering.watcher.observe(record)
        readings = [record for record in records if isinstance(record, Reading)]
        self._is_summary_stale |= any(isinstance(reading, RequestSent) for reading in readings)
        return [e.Readings(readings), self._pending()]

    def expect(self, results: dict[str, str]) -> Script[None]:
        """Count these until the transcript has them. Each is under the id of its call, or of its row."""
        self._steering.watcher.expect(results)
        yield from self._steering.emit(self._pending())

    def await_calls(self, calls: list[str]) -> Script[None]:
        """The wait is paid only where the replies that are not on disk yet could have reached red."""
        if self._could_be_red():
            yield from read_until(lambda: all(map(self._steering.watcher.has_call, calls)), _DISK_SECONDS)

    def await_transcript(self) -> Script[None]:
        return read_until(lambda: not self._steering.watcher.is_behind, _DISK_SECONDS)

    def batch_ended(self, hook: p.PostToolBatch) -> Script[None]:
        yield from self.expect({call.tool_use_id: call.text for call in hook.tool_calls})
        self._steering.watcher.expect_calls(hook.tool_calls)
        yield from self.await_calls([call.tool_use_id for call in hook.tool_calls])
        yield from self._steering.emit(e.BatchEnded())

    def answered(self, hook: p.Stop) -> Script[bool]:
        """Whether the turn ends here."""
        watcher = self._steering.watcher
        watcher.expect_answer(hook.last_assistant_message or "")
        yield from self._steering.emit(self._pending())
        if self._could_be_red():
            yield from read_until(lambda: not watcher.is_behind, 0.3)
        actions = yield from self._steering.emit(e.Answered())
        return not any(isinstance(action, a.Tell) for action in actions)

    def compaction_starting(self, hook: p.PreCompact) -> Script[None]:
        if self._host.hints().tokens < self._host.hints().usable:
            yield Pause(0.15)  # a prompt or a report has filled the context, and those have no id to wait for
        yield from await_past(self._host)
        yield from self.await_transcript()
        if prompt := self._steering.watcher.unwritten_prompt:
            # 2.1.63 writes a long paste only when it has drawn it, which can take minutes.
            yield ReadTranscript([Row("user", message=Message(content=prompt))], to_the_end=True)
        self._is_summary_stale = False
        trigger = e.CompactionStarting("user" if hook.trigger == "manual" else "auto", replaceable=False)
        yield from self._steering.emit(trigger)

    def answer_part(self, hook: p.Hook, number: int, pid: str) -> Script[bytes]:
        """Claude Code runs these side by side, and adds them in the order that they end in. So each waits its turn."""
        outbox, output = self._steering.outbox, p.Output()
        if isinstance(hook, p.SessionStart) and hook.source == "compact":
            yield from self._compacted(hook) if number == 0 else self._await_fresh_summary()
        if self._steering.watcher.has_replied:
            outbox.brief("")
        if number and outbox.has_part(hook, number):
            yield from self._await_part(hook, number - 1)
        if outbox.has_part(hook, number):
            outbox.put_part(hook, number, output)
            self._last_parts_pid = int(pid or 0)
        return output.encode()

    def _compacted(self, hook: p.SessionStart) -> Script[None]:
        if self._is_summary_stale:  # Claude Code made its own summary ahead, and the work has gone on since
            yield from self._steering.emit(e.CompactionStarting("late", replaceable=False))
            self._is_summary_stale = False
        self._steering.watcher.unwritten.clear()
        yield from self._steering.emit(e.SessionStarted(hook.session_id, hook.transcript_path, hook.cwd, "compact"))

    def _await_fresh_summary(self) -> Script[None]:
        return wait_until(lambda: not self._is_summary_stale, _SECONDS_FOR_PARTS)

    def _await_part(self, hook: p.Hook, number: int) -> Script[None]:
        def has_ended() -> bool:
            return not (self._steering.outbox.has_part(hook, number) or _is_running(self._last_parts_pid))

        yield from wait_until(has_ended, _SECONDS_FOR_PARTS)
        # Except on Windows, client.py exits only once Claude Code has read all that it printed.
        has_been_read = self._last_parts_pid and sys.platform != "win32"
        yield Pause(_SECONDS_AFTER_READING if has_been_read else self._quirks.seconds_for_a_part)

    def _pending(self) -> e.PendingResults:
        return e.PendingResults(list(self._steering.watcher.unwritten.values()))

    def _could_be_red(self) -> bool:
        """Until a window's first reply is on disk, nothing is known of its size."""
        hints = self._host.hints()
        return not hints.steps or len(self._steering.watcher.unwritten) > hints.safe_unseen_steps


def _is_running(pid: int) -> bool:
    return bool(pid) and processes.exists(pid)
