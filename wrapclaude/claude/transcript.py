"""Reading a transcript, of any version, into records: in file order, and a little more at each call."""

import codecs
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from wrapclaude import PLUGIN
from wrapclaude.claude import rows, speakers, tools
from wrapclaude.claude.rows import Block, Row
from wrapclaude.context import records as r
from wrapclaude.context.gauge import MESSAGES, REPLIES
from wrapclaude.context.marker import MARK

MOST_LINE_BYTES = 256 << 20
_MOST_SAVED_BYTES = 32 << 20
_SAVED_RESULT = re.compile(r"<persisted-output>\n[^\n]*?saved to: ([^\n]+)")
_REAL_LIMIT = re.compile(r"\d+ tokens > (\d+) maximum|\(limit (\d+)\)")
_OPENING_ROWS = ("summary", "file-history-snapshot")  # all that a session may have before its first prompt
_OPEN_CALLS = 500  # a call whose result never came is let go after this many more
# Attachments that put their content before the model, in versions that do not record the rendering.
_SEEN_BY_MODEL = (
    "file",
    "edited_text_file",
    "hook_additional_context",
    "nested_memory",
    "skill_listing",
    "task_reminder",
)


def refusal(turn: int, details: str) -> r.Refused:
    found = _REAL_LIMIT.search(details)
    return r.Refused(turn, int(found[1] or found[2]) if found else 0)


class Reader:
    """`clean` is applied to all text on the way in, so that nothing downstream ever holds a secret."""

    def __init__(self, path: Path, clean: Callable[[str], str] = str, of_agent: bool = False) -> None:
        self.path = path
        self.turn = 0
        self.weighs = True  # whether to give the gauge's records too
        self.recognised = False  # whether any row looked like one of Claude Code's
        self.open_calls: dict[str, r.Call] = {}
        self.closed_calls: deque[str] = deque(maxlen=_OPEN_CALLS)
        self._clean = clean
        self._sidechain = None if of_agent else Reader(path, clean, of_agent=True)
        self._offset = 0
        self._last_line = b""
        self._seen: set[int] = set()
        self._reply: str | None = None
        self.has_replies = False
        self._prompt_turns: dict[tuple[str | None, str | None], int] = {}
        self._linked = False
        self._place = ("", "")
        self._waiting = 0

    def has_seen(self, uuid: str) -> bool:
        return hash(uuid) in self._seen

    def skip_to_last(self, size: int) -> None:
        self._offset = max(0, self.path.stat().st_size - size) if self.path.exists() else 0

    def read(self) -> Iterator[r.Record]:
        """The records in what has been written since the last call. A file that is not there yet has none."""
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return
        with file:
            for line in self._lines(file):
                if row := rows.decode(line, rows.ROW):
                    yield from self.feed(row)

    def _lines(self, file: BinaryIO) -> Iterator[bytes]:
        encoding = json.detect_encoding(file.read(4))
        if not encoding.startswith("utf-8"):  # a copy made by PowerShell's `>`
            file.seek(0)
            with open(file.fileno(), encoding=encoding, errors="replace", closefd=False) as text:
                text.seek(0)
                yield from (line.encode() for line in text)
            return
        # If the file was cut or replaced, start again: rows that were seen are known by their uuid.
        file.seek(self._offset - len(self._last_line))
        if file.read(len(self._last_line)) != self._last_line:
            self._offset, self._last_line = file.seek(0), b""
        while line := file.readline(MOST_LINE_BYTES):
            if line.endswith(b"\n") or len(line) == MOST_LINE_BYTES:  # otherwise it is read again when it is whole
                self._offset, self._last_line = self._offset + len(line), line[-200:]
            yield line.removeprefix(codecs.BOM_UTF8)

    def feed(self, row: Row) -> Iterator[r.Record]:
        self.recognised |= row.type in _OPENING_ROWS or bool(row.type and (row.session_id or row.message))
        if row.uuid:
            if self.has_seen(row.uuid):
                return
            self._seen.add(hash(row.uuid))
        if self._sidechain and (row.is_sidechain or row.type == "progress"):
            yield from self._agents_changes(self._sidechain, row)
            return
        if (
            row.cwd
            and (place := (row.cwd, self._place[1] if row.git_branch is None else row.git_branch)) != self._place
        ):
            self._place = place
            yield r.Place(self.turn, *place, str(row.timestamp or ""))
        if row.type == "assistant" and row.message:
            yield from self._assistant(row, row.message)
        elif row.type == "user" and row.message:
            yield from self._user(row, rows.blocks(row.message.content))
        elif row.type == "attachment":
            yield from self._attachment(row)
        elif row.subtype == "compact_boundary":
            self._prompt_turns.clear()
            yield r.Compacted(self.turn)
        elif row.subtype == "local_command":
            yield from self._message(row, rows.text_of(row.content), {}, is_meta=True)
        elif row.type == "queue-operation":
            step = {"enqueue": 1, "popAll": -self._waiting}.get(row.operation or "", -1)
            self._waiting = max(0, self._waiting + step)
            yield r.Queued(self.turn, self._waiting)
        self._linked |= bool(row.parent_uuid)

    def _agents_changes(self, agent: "Reader", row: Row) -> Iterator[r.Record]:
        """Subagents' rows are inline in 1.0, and inside progress rows in early 2.1."""
        inner: Row | None = row
        if row.type == "progress":
            inner = rows.decode(msgspec.json.encode(rows.mapping(row.data).get("message")), rows.ROW)
        for record in agent.feed(inner) if inner else ():
            if isinstance(record, r.Changed):
                yield msgspec.structs.replace(record, turn=self.turn, by_agent=True)

    def _assistant(self, row: Row, message: rows.Message) -> Iterator[r.Record]:
        if row.is_api_error_message or message.model == "<synthetic>":
            text = self._clean(rows.text_of(message.content))
            if text.startswith("Prompt is too long"):
                yield refusal(self.turn, f"{text} {row.error_details}")
            yield r.Aside(self.turn, "From Claude Code", text)
            return
        if message.id is None or message.id != self._reply:
            self.turn += 1
            self._reply, self.has_replies = message.id, True
            yield r.Sent(self.turn)
        if (
            self.weighs
            and message.usage
            and (usage := rows.usage_of(self.turn, message.usage, message.model or "")).input
        ):
            yield usage
        for block in rows.blocks(message.content):
            if self.weighs:
                yield rows.weight_of(self.turn, block, REPLIES)
            if block.get("type") == "tool_use" and isinstance(block.get("input"), dict):
                call = tools.call(self.turn, str(block.get("name")), self._cleaned(block["input"]))
                self.open_calls[str(block.get("id"))] = call
                if len(self.open_calls) > _OPEN_CALLS:
                    del self.open_calls[next(iter(self.open_calls))]
                yield call
            elif text := rows.text_of(block).strip():
                yield r.Reply(self.turn, self._clean(text))
            elif thinking := rows.text_of(block.get("thinking")):
                yield r.Aside(self.turn, "Thinking", self._clean(thinking))

    def _user(self, row: Row, content: list[Block]) -> Iterator[r.Record]:
        spoken = [block for block in content if block.get("type") != "tool_result"]
        for block in content:
            if block.get("type") == "tool_result":
                yield from self._result(row, block)
        if not spoken:
            return
        text, images = rows.text_of(spoken), rows.images_in(spoken)
        if row.is_compact_summary:
            yield r.Compacted(self.turn, self._clean(text))
        else:
            shown = text + "\n[an image]" * (images * ("[Image #" not in text))
            yield from self._message(row, shown, row.origin or {}, bool(row.is_meta))
        yield r.Entered(self.turn, MESSAGES, text, images)

    def _message(
        self, row: Row, text: str, origin: dict[str, Any], is_meta: bool = False, queued: bool = False
    ) -> Iterator[r.Record]:
        found = speakers.read(self.turn + 1, self._clean(text), origin, is_meta, row.uuid or "", queued)
        if found and isinstance(found[0], r.Said | r.Report):
            self.turn += 1
            if isinstance(found[0], r.Said) and not queued:
                yield from self._rewind(row)
            yield from found
        else:
            yield from self._within_turn(found)

    def _within_turn(self, found: list[r.Record]) -> Iterator[r.Record]:
        for record in found:
            if not isinstance(record, r.Seed):
                yield msgspec.structs.replace(record, turn=self.turn)
            elif not self.has_replies:
                self.turn = max(self.turn, record.turn)  # turns are numbered on through a chain
                yield record

    def _rewind(self, row: Row) -> Iterator[r.Record]:
        """A rewind leaves no row of its own: it shows as a second prompt with the same parent."""
        if row.parent_uuid or (row.session_id and (self._linked or not self._prompt_turns)):
            parent = (row.session_id, row.parent_uuid)
            if undone := self._prompt_turns.get(parent):
                yield r.Rewound(self.turn, undone)
            self._prompt_turns[parent] = self.turn

    def _result(self, row: Row, block: Block) -> Iterator[r.Record]:
        self.closed_calls.append(str(block.get("tool_use_id")))
        call = self.open_calls.pop(self.closed_calls[-1], None) or r.Call(self.turn, "a tool", "", {})
        entered = rows.weight_of(self.turn, block, call.tool)
        yield entered
        text = self._clean(entered.text) + "\n[an image]" * entered.images
        result = r.Result(self.turn, call, text, bool(block.get("is_error")))
        yield from tools.outcome(
            result, lambda: self._cleaned(rows.mapping(row.tool_use_result)), bool(row.tool_denial_kind)
        )
        if whole := self._saved_by_claude(entered.text):
            yield r.Aside(self.turn, "The whole of that result", self._clean(whole))

    def _saved_by_claude(self, preview: str) -> str:
        """Claude Code keeps a large result in a file. A tool could name any path, so only its own folder is read."""
        found = _SAVED_RESULT.match(preview)
        if not found:
            return ""
        name = found[1].strip().replace("\\", "/").rpartition("/")[2]
        try:
            with (self.path.with_suffix("") / "tool-results" / name).open("rb") as file:
                return file.read(_MOST_SAVED_BYTES).decode(errors="replace")
        except (OSError, ValueError):
            return ""

    def _attachment(self, row: Row) -> Iterator[r.Record]:
        attached = rows.decode(row.attachment, rows.ATTACHMENT) if len(row.attachment) else None
        if not attached:
            return
        if attached.type == "queued_command":
            kind = None if attached.command_mode in (None, "prompt", "bash") else attached.command_mode
            yield from self._message(row, rows.text_of(attached.prompt), attached.origin or {"kind": kind}, queued=True)
        elif attached.plugin == PLUGIN or attached.type == "hook_additional_context":
            for text in rows.strings(attached.content or attached.held_content):
                if text.startswith(MARK):
                    yield from self._within_turn(speakers.ours(self.turn, self._clean(text)))
        shown = [attached.prompt, attached.snippet, attached.content if attached.type in _SEEN_BY_MODEL else None]
        if self.weighs and (text := "\n".join(rows.strings(row.rendered or shown))):
            yield r.Entered(self.turn, rows.attachment_kind(attached.type), text)

    def _cleaned(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._cleaned(item) for item in value]
        return self._clean(value) if isinstance(value, str) else value
