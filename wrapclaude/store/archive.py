"""The archive: one session as Markdown. It is rendered as the entries come, so that saving is only a copy."""

import base64
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

from wrapclaude.model import entries as en
from wrapclaude.store import markdown
from wrapclaude.store.overflow import Overflow, file_name, media_name, safe_id
from wrapclaude.text.quote import inline
from wrapclaude.text.redact import cleaner

FORMAT = 1
_HEADER = re.compile(rb"<!-- wrapclaude archive, format \d+, last turn (\d+) -->")
_IN_MEMORY = 1 << 20
_WORTH_A_WRITE = 1 << 16


class Archive:
    """One session's Markdown so far. All that enters it is made printable, and if the policy says so, redacted."""

    def __init__(self, session: str, redacting: bool) -> None:
        self.session = session
        self.clean = cleaner(redacting)
        self._body = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115  (closed by close)
        self._media_bytes = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._media: dict[str, tuple[int, int]] = {}  # by name: where each is in those bytes, and its size
        self._unwritten = bytearray()  # too little to be worth a write, or what a full disk would not take
        self._is_disk_full = False
        self._size = 0
        self._turn = 0
        self._saved: Path | None = None  # the file, while it holds all that there is

    def add(self, entry: en.Entry) -> None:
        for media in en.media_of(entry):
            self._keep_media(media)
        text = markdown.render(entry, self.clean)
        if not text:
            return
        self._saved = None
        if entry.turn > self._turn:
            self._turn = entry.turn
            text = f"{markdown.heading(entry)}\n\n{text}"
        self._unwritten += (text + "\n\n").encode(errors="replace")
        if len(self._unwritten) >= _WORTH_A_WRITE and not self._is_disk_full:
            self._write_out()

    def save(self, overflow: Overflow, previous: Path | None) -> Path:
        """A session has one file, which each save replaces, unless that would lose turns."""
        if self._saved and self._saved.exists():
            return self._saved
        existing = latest(overflow, self.session)
        name = existing.name if existing else file_name("session", self.session, ".md")
        if existing and _last_turn(existing) > self._turn:
            name = file_name("session", self.session, f"-{os.urandom(2).hex()}.md")
        header = f"<!-- wrapclaude archive, format {FORMAT}, last turn {self._turn} -->\n"
        header += f"# Session {inline(self.session)}\n\n"
        if previous:
            link = previous.name if previous.parent == overflow.folder else previous.as_uri()
            header += f"This carries on from [{previous.name}]({link}).\n\n"

        def write(file: BinaryIO) -> None:
            file.write(header.encode())
            start = file.tell()
            self._body.seek(0)
            shutil.copyfileobj(self._body, file)
            file.truncate(file.seek(start + self._size))
            file.write(self._unwritten)

        self._save_media(overflow)
        self._saved = overflow.save(name, write)
        return self._saved

    def close(self) -> None:
        self._body.close()
        self._media_bytes.close()

    def _write_out(self) -> None:
        try:
            self._body.seek(self._size)
            self._body.write(self._unwritten)
            self._body.flush()
        except OSError:
            self._is_disk_full = True
        else:
            self._size += len(self._unwritten)
            self._unwritten.clear()

    def _keep_media(self, media: en.Media) -> None:
        """Held in a temporary file until the archive is saved."""
        try:
            data = base64.b64decode(media.data)
            name = media_name(self.session, media)
            if data and name not in self._media:
                self._media[name] = (self._media_bytes.seek(0, os.SEEK_END), self._media_bytes.write(data))
        except OSError, ValueError:
            return
        media.saved_as = name if data else ""

    def _save_media(self, overflow: Overflow) -> None:
        for name, (offset, size) in list(self._media.items()):
            self._media_bytes.seek(offset)
            if not (overflow.folder / name).exists():
                overflow.write(name, self._media_bytes.read(size))
            del self._media[name]


def latest(overflow: Overflow, session: str) -> Path | None:
    return next(reversed(overflow.saved(f"session-{safe_id(session)}-????????T")), None)


def _last_turn(path: Path) -> int:
    with path.open("rb") as file:
        found = _HEADER.match(file.readline(200))
    return int(found[1]) if found else 0
