"""What the mod sees of the conversation, as readings for the gauge and as rows that are not on disk yet."""

import re
from collections import deque
from datetime import UTC, datetime

import msgspec

from wrapclaude import PLUGIN
from wrapclaude.claude.mod import protocol as p
from wrapclaude.claude.transcript import attachments, rows
from wrapclaude.model.readings import MESSAGES, REPLIES, Reading, RequestSent, Usage

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


class LiveRows:
    """Puts the mod's rows in order. Results come as they finish, but their reply only when its step is asked for."""

    def __init__(self) -> None:
        self.prompts: deque[str] = deque(maxlen=50)  # as they were typed, before any wrapping
        self.written_usage = Usage(0, 0)  # the latest on disk
        self._complete: list[rows.Row] = []
        self._reply: list[rows.Row] = []
        self._results: list[rows.Row] = []  # with all that came after the first
        self._is_replying = False
        self._known: deque[str] = deque(maxlen=200)  # reply rows
        self._last_input = 0
        self._cwd = ""

    def add(self, row: p.Row) -> list[Reading]:
        readings = self._begin_step() if row.door == "tool-result" else []
        readings += [rows.weight_of(block, _kind(row)) for block in row.message.content]
        if written := self._as_written(row):
            (self._results if self._is_replying else self._complete).append(written)
        return readings

    def add_reply(self, step: p.Step, stop_reason: str = "") -> list[Reading]:
        readings = self._begin_step()
        for row in step.reply:
            if row.uuid in self._known:
                continue
            self._known.append(row.uuid)
            content: list[rows.Block] = [{"type": "text", "text": row.text}] if row.text else []
            content += [{"type": "tool_use", **msgspec.structs.asdict(call)} for call in row.calls]
            # The API's id for the reply is not known here, so its first row's stands for it.
            reply_id = self._reply[0].uuid if self._reply else row.uuid
            message = rows.Message(reply_id, content=list(content), stop_reason=stop_reason)
            self._reply.append(rows.Row("assistant", uuid=row.uuid, message=message))
            readings += [rows.weight_of(block, REPLIES) for block in content]
        return readings

    def usage(self, step: p.Step, is_over: bool) -> list[Reading]:
        """Where the mod has not asked for the output, that is known once it is on disk."""
        is_stale = not is_over and step.tokens == self._last_input  # the reply is still streaming
        if not step.tokens or is_stale:
            return []
        if is_over:
            self._last_input = step.tokens
        output = self.written_usage.output if self.written_usage.input == step.tokens else 0
        return [Usage(step.tokens, step.output or output)]

    def interrupted(self, step: p.Step) -> list[Reading]:
        """No event ends such a step, but its reply stays in the context. Its rows are left to the transcript."""
        return self._begin_step() + self.usage(step, is_over=True)

    def late_usage(self) -> list[Reading]:
        """The output of the latest reply, if that has reached the disk and no other has begun."""
        is_latest = self.written_usage.input == self._last_input and not self._is_replying
        return [self.written_usage] if is_latest and self._last_input else []

    def forget_usage(self) -> None:
        """The context has been replaced, so what the disk says of the last reply no longer applies."""
        self._last_input = 0

    def end_step(self) -> None:
        self._complete += self._reply + self._results
        self._reply, self._results, self._is_replying = [], [], False

    def moved_to(self, cwd: str) -> None:
        if self._cwd and cwd != self._cwd:
            self._complete.append(rows.Row("place", cwd=cwd))
        self._cwd = cwd

    def take(self) -> list[rows.Row]:
        complete, self._complete = self._complete, []
        return complete

    def _begin_step(self) -> list[Reading]:
        """The mod does not hear a request leave. That one did shows at the first sign of its reply."""
        was_replying, self._is_replying = self._is_replying, True
        return [] if was_replying else [RequestSent()]

    def _as_written(self, row: p.Row) -> rows.Row | None:
        """The row as Claude Code will write it in the transcript, as far as the parser needs."""
        message, origin = row.message, msgspec.structs.asdict(row.origin)
        text = rows.text_of(message.content)
        written = rows.Row(message.type, uuid=row.uuid, timestamp=datetime.now(UTC).isoformat())
        if row.door == "prompt" and _SLASH_COMMAND.match(text):
            return None  # it is written in another form
        if message.type == "user":
            written.message, written.is_meta = rows.Message(content=list(message.content)), message.is_meta
            if row.door in ("prompt", "delivery") or row.origin.name == PLUGIN:
                written.origin = origin
            return written
        attachment: dict[str, object] = {"type": message.name or ""}
        if message.name == "queued_command":
            typed = (prompt for prompt in reversed(self.prompts) if prompt in text)
            attachment |= {"prompt": next(typed, "") or attachments.unwrapped(text), "origin": origin}
        written.attachment, written.rendered = msgspec.Raw(msgspec.json.encode(attachment)), text
        return written


def _kind(row: p.Row) -> str:
    if row.message.type == "attachment":
        return rows.attachment_kind(row.message.name)
    return row.origin.tool or MESSAGES
