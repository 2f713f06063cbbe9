"""Reading a transcript file: in file order, and a little more at each call."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from wrapclaude.claude.transcript import rows
from wrapclaude.claude.transcript.parser import Parser, Record
from wrapclaude.claude.transcript.rows import Row
from wrapclaude.model import entries as en

MOST_LINE_BYTES = 256 << 20
_MOST_SAVED_BYTES = 32 << 20
_MOST_LIVE_ROWS = 300  # if the file falls this far behind, it is not waited for
_SAVED_RESULT = re.compile(r"<persisted-output>\n[^\n]*?saved to: ([^\n]+)")


class Reader:
    """Follows one transcript, and makes up for its lag with the rows that were seen live."""

    def __init__(self, path: Path, parser: Parser | None = None, offset: int = 0) -> None:
        self.path = path
        self.parser = parser or Parser()
        self._offset = offset
        self._last_line = b""
        self._live: list[Row] = []
        self._unplaced: dict[str | None, int] = {}  # live rows that began a turn, until they are seen on disk

    def see(self, live: Iterable[Row]) -> None:
        """Hold rows that Claude Code may not have written yet, in case they are needed before it has."""
        self._live += live

    def read(self, to_the_end: bool = False) -> Iterator[Record]:
        """What has been written since the last call. `to_the_end` adds the rows that were only seen."""
        for offset, line in self._lines():
            if row := rows.decode(line, rows.ROW):
                yield from self._feed(row, offset)
        self._live = self._still_unwritten()
        if to_the_end or len(self._live) > _MOST_LIVE_ROWS:
            live, self._live = self._live, []
            for row in live:
                yield from self._feed(row, None)

    def whole_of(self, result: en.Result | en.Report) -> str:
        """Claude Code keeps a large result in a file. A tool could name any path, so only its own folder is read."""
        found = _SAVED_RESULT.match(result.text)
        if not found:
            return ""
        name = found[1].strip().replace("\\", "/").rpartition("/")[2]
        try:
            with (self.path.with_suffix("") / "tool-results" / name).open("rb") as file:
                return file.read(_MOST_SAVED_BYTES).decode(errors="replace")
        except OSError, ValueError:
            return ""

    def _feed(self, row: Row, offset: int | None) -> Iterator[Record]:
        before = self.parser.turn
        yield from self.parser.feed(row)
        turn = self.parser.turn if self.parser.turn > before else self._unplaced.pop(row.uuid, 0)
        if turn and offset is None:
            self._unplaced[row.uuid] = turn
        elif turn and offset is not None:
            yield en.Position(turn, str(self.path), offset)

    def _still_unwritten(self) -> list[Row]:
        """Rows are written in order, so one that came before a written one never will be.

        The exception is a reply's rows, which are listed ahead of its results but may be written between them. They
        all stay, the written ones too, since those tell the parser which reply the rest belong to.
        """
        live = self._live
        written = [at for at, row in enumerate(live) if self.parser.has_seen(row.uuid)]
        if not written:
            return live
        earlier, later = live[: written[-1] + 1], live[written[-1] + 1 :]
        replies = [row for row in earlier if row.type == "assistant" and row.message]
        latest = [row for row in replies if _reply_id(row) == _reply_id(replies[-1])]
        return latest + later

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return
        with file:
            encoding = json.detect_encoding(file.read(4))
            yield from self._new_lines(file) if encoding.startswith("utf-8") else _recoded_lines(file, encoding)

    def _new_lines(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        # If the file was cut or replaced, start again: rows that were seen are known by their uuid.
        file.seek(self._offset - len(self._last_line))
        if file.read(len(self._last_line)) != self._last_line:
            self._offset, self._last_line = file.seek(0), b""
        while line := file.readline(MOST_LINE_BYTES):
            start = self._offset
            is_whole = line.endswith(b"\n") or len(line) == MOST_LINE_BYTES
            if is_whole:
                self._offset, self._last_line = start + len(line), line[-200:]
            yield start, line.removeprefix(codecs.BOM_UTF8)
            if not is_whole:  # it is read again next time. Its rest may be there by now, and is no line of its own.
                return


def _recoded_lines(file: BinaryIO, encoding: str) -> Iterator[tuple[int, bytes]]:
    """For a copy made by PowerShell's `>`. No session writes to one, so it is always read from its start."""
    file.seek(0)
    with open(file.fileno(), encoding=encoding, errors="replace", closefd=False) as text:
        text.seek(0)
        for line in text:
            yield 0, line.encode()


def _reply_id(row: Row) -> str | None:
    return row.message.id if row.message else None
