"""The archive: one session as Markdown. It is rendered as the records come, so that saving is only a copy."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

from wrapclaude.context import records as r
from wrapclaude.handoff.overflow import Overflow, file_name, safe_id
from wrapclaude.handoff.quoting import inline, users

FORMAT = 1
_HEADER = re.compile(rb"<!-- wrapclaude archive, format \d+, last turn (\d+) -->")
_HEADING_OR_QUOTE = re.compile(r"^(?:## Turn |>)", re.M)  # in a reply, these would pass for ours or the user's
_IN_MEMORY = 1 << 20


class Archive:
    def __init__(self, session: str) -> None:
        self.session = session
        self._body = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115  (closed by close)
        self._backlog: list[bytes] = []  # what a full disk would not take
        self._size = 0
        self._turn = 0
        self._saved: Path | None = None  # the file, while it holds all that there is

    def add(self, record: r.Record) -> None:
        text = _render(record)
        if not text:
            return
        self._saved = None
        if record.turn > self._turn:
            self._turn = record.turn
            speaker = (
                "the user" if isinstance(record, r.Said) else "a report" if isinstance(record, r.Report) else "Claude"
            )
            text = f"## Turn {record.turn}: {speaker}\n\n{text}"
        data = (text + "\n\n").encode(errors="replace")
        try:
            if not self._backlog:
                self._body.seek(self._size)
                self._body.write(data)
                self._body.flush()
                self._size += len(data)
                return
        except OSError:
            pass
        self._backlog.append(data)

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
            file.writelines(self._backlog)

        self._saved = overflow.save(name, write)
        return self._saved

    def close(self) -> None:
        self._body.close()


def latest(overflow: Overflow, session: str) -> Path | None:
    return next(reversed(overflow.saved(f"session-{safe_id(session)}-????????T")), None)


def _last_turn(path: Path) -> int:
    with path.open("rb") as file:
        found = _HEADER.match(file.readline(200))
    return int(found[1]) if found else 0


def _render(record: r.Record) -> str:
    match record:
        case r.Said(how="answer" | "refusal"):
            return f"**The user's {record.how}** ({inline(record.about, 2000)})\n\n{users(record.text)}"
        case r.Said():
            return users(record.text)
        case r.Reply():
            return _HEADING_OR_QUOTE.sub(r"\\\g<0>", record.text) + "\n```" * (record.text.count("```") % 2)
        case r.Call():
            fields = [_field(key, value) for key, value in record.input.items()]
            return "\n".join([f"**{inline(record.tool)}**", *fields])
        case r.Result():
            kind = "Error from" if record.failed else "Result of"
            return f"**{kind} {inline(record.call.tool)}**\n{_fenced(record.text)}"
        case r.Report():
            return f"**{inline(record.source)}**\n{_fenced(record.text)}"
        case r.Aside():
            return f"**{record.label}**\n{_fenced(record.text)}"
        case r.Note():
            return f"**Claude's note for the handoff**\n{_fenced(record.text)}"
        case r.Compacted(summary=summary):
            return f"**Claude Code's summary**\n{_fenced(summary)}" if summary else "*The context was compacted here.*"
        case r.Rewound():
            return f"*The user rewound the conversation: turns {record.to} to {record.turn - 1} were undone.*"
        case r.Interrupted():
            return "*The user interrupted Claude.*"
        case r.Cleared():
            return "*The user cleared the conversation.*"
    return ""


def _field(key: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    simple = len(text) < 200 and "\n" not in text and "`" not in text
    return f"- {inline(key)}: `{text}`" if simple else f"- {inline(key)}:\n{_fenced(text)}"


def _fenced(text: str) -> str:
    """In a fence that the text cannot close. A line that looks like a turn's heading is moved in by a space."""
    fence = "`" * (max(map(len, re.findall("```+", text)), default=2) + 1)
    return f"{fence}\n{text}\n{fence}".replace("\n## Turn ", "\n ## Turn ")
