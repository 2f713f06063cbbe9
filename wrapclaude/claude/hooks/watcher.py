"""What the hooks link learns from the transcript, which trails the hooks by about a tenth of a second."""

import math
import re
from collections import deque

from wrapclaude.claude.hooks.protocol import BatchCall
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.claude.transcript.rows import Message, Row
from wrapclaude.claude.transcript.user_rows import COMMAND, COMMAND_OUTPUT
from wrapclaude.model import entries as en
from wrapclaude.model.readings import RequestSent
from wrapclaude.terminal.keys import Keys
from wrapclaude.text.printable import printable

# Tools and commands that leave something behind in the process, which a relaunch would end.
_LIVES_ON = ("CronCreate", "ScheduleWakeup", "Monitor", "Workflow", "TeamCreate")
_REMOTE = ("/remote-control", "/rc")
_ANSWER = "the last reply"
_ADDED_DIRECTORY = re.compile(r"<local-command-stdout>Added (.+?) as a working directory")


class Watcher:
    """Knows, for one session, what hooks have reported that is not on disk yet, and what is still running."""

    def __init__(self, keys: Keys | None) -> None:
        self.jobs: set[str] = set()
        self.agents: set[str] = set()
        self.added_directories: list[str] = []
        self.unwritten: dict[str, str] = {}  # what has been reported, by the id of its call or its row
        self.interrupted = self.has_replied = False
        self.unwritten_prompt = ""
        self.just_queued: set[object] = set()  # one for each message that the transcript may not show yet
        self._keys = keys
        self._open_calls: dict[str, str] = {}  # the id of each call's result, and its own
        self._closed_calls: deque[str] = deque(maxlen=500)
        self._reported_calls: dict[str, BatchCall] = {}  # by id, until they are on disk
        self._unreported: set[str] = set()  # agents whose reports are not in the transcript yet
        self._queued = 0
        self._lives_on = self._last_reply = ""
        self._refusal: en.Refused | None = None

    @property
    def running_calls(self) -> set[str]:
        """Calls that are still running, or whose results no hook has reported."""
        return set(self._open_calls.values()) - set(self.unwritten)

    @property
    def is_behind(self) -> bool:
        return bool(self.unwritten or self._open_calls or self.unwritten_prompt)

    def has_call(self, call: str) -> bool:
        return en.result_id(call) in self._open_calls or call in self._closed_calls

    def what_lives_on(self) -> str:
        """What a relaunch would end, in words."""
        if self.jobs or self.agents or self._unreported:
            return "background work is running"
        return "a message is queued" if self._queued or self.just_queued else self._lives_on

    def seconds_to_settle(self) -> float:
        """How long it is worth waiting for the rest of a stopped turn: a tool may run for long, a write may not."""
        if self.running_calls:
            return math.inf
        return 2 if self.unwritten else 0

    def take_refusal(self) -> en.Refused | None:
        refusal, self._refusal = self._refusal, None
        if refusal:
            self._queued = 0  # the turn is over, so the queue has drained, whatever its rows add up to
            self.just_queued.clear()
            self._unreported.clear()
        return refusal

    def expect(self, results: dict[str, str]) -> None:
        self.unwritten |= {call: text for call, text in results.items() if call not in self._closed_calls}

    def expect_calls(self, calls: list[BatchCall]) -> None:
        reported = self._reported_calls | {call.tool_use_id: call for call in calls}
        self._reported_calls = {key: call for key, call in reported.items() if key in self.unwritten}

    def missing_rows(self) -> list[Row]:
        """After a reply that broke off, Claude Code may write no more of its messages. Hooks have given these."""
        missing = []
        for key, call in self._reported_calls.items():
            if key not in self.unwritten:
                continue
            if not self.has_call(key):
                use = {"type": "tool_use", "id": key, "name": call.tool_name, "input": call.tool_input or {}}
                missing.append(Row("assistant", message=Message(id=key, content=[use])))
            result = {"type": "tool_result", "tool_use_id": key, "content": self.unwritten[key]}
            missing.append(Row("user", message=Message(content=[result])))
        return missing

    def expect_answer(self, text: str) -> None:
        if text and text.strip() != self._last_reply:
            self.unwritten[_ANSWER] = text

    def observe(self, record: Record) -> None:
        if isinstance(record, en.Message) and (call := self._open_calls.pop(record.id, None)):
            self._closed_calls.append(call)
            self.unwritten.pop(call, None)
        elif isinstance(record, en.Result):  # of a call that was given up for interrupted
            self.unwritten.pop(record.call.id, None)
        elif isinstance(record, en.Prompt | en.Report):
            self.unwritten.pop(record.id, None)
        if isinstance(record, en.Prompt | RequestSent):
            self.unwritten_prompt = ""
        self._follow_turn(record)
        self._follow_process(record)

    def _follow_turn(self, record: Record) -> None:
        match record:
            case RequestSent():
                self._open_calls.clear()  # whatever was left open was interrupted
                self._refusal, self.interrupted, self.has_replied = None, False, True
                self.unwritten.pop(_ANSWER, None)
            case en.Call():
                self._open_calls[en.result_id(record.id)] = record.id
            case en.Reply():
                self._last_reply = record.text
                self.unwritten.pop(_ANSWER, None)
            case en.Refused():
                self._refusal = record
            case en.Interrupted():
                self.interrupted = True

    def _follow_process(self, record: Record) -> None:
        match record:
            case en.JobStarted():
                (self._unreported if record.agent else self.jobs).add(record.id)
            case en.JobEnded():
                self.jobs.discard(record.id)
                self._unreported.discard(record.id)
            case en.Queued():
                self._queued = record.waiting
            case en.Call() if record.tool in _LIVES_ON or "team_name" in record.input:
                self._lives_on = f"work begun by {record.tool} may be running"
            case en.Prompt(how="command") if record.text.split()[0] in _REMOTE:
                self._lives_on = "Remote Control is active"
            case en.Prompt(how="queued"):
                self._box_was_sent(record.text)
            case en.Aside() if record.label in (COMMAND, COMMAND_OUTPUT):
                self._box_was_sent(record.text)

    def _box_was_sent(self, text: str) -> None:
        """A built-in command fires no hook, and shows in the transcript once its dialog has closed."""
        if self._keys:
            self._keys.submitted()
        if added := _ADDED_DIRECTORY.match(printable(text[:2000])):
            self.added_directories.append(added[1])
