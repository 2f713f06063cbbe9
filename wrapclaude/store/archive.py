"""The archive: one session as Markdown. It is rendered as the entries come, so that saving is only a copy."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

from wrapclaude.model import entries as en
from wrapclaude.store.overflow import Overflow, file_name, safe_id
from wrapclaude.text.quote import inline, users
from wrapclaude.text.redact import cleaner

FORMAT = 1
_HEADER = re.compile(rb"<!-- wrapclaude archive, format \d+, last turn (\d+) -->")
_HEADING_OR_QUOTE = re.compile(r"^(?:## Turn |>)", re.M)  # in a reply, these would pass for ours or the user's
_SPEAKERS: dict[type, str] = {en.Prompt: "the user", en.Report: "a report"}
_IN_MEMORY = 1 << 20


class Archive:
    """One session's Markdown so far. All that enters it is made printable, and if the policy says so, redacted."""

    def __init__(self, session: str, redacting: bool) -> None:
        self.session = session
        self.clean = cleaner(redacting)
        self._body = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115  (closed by close)
        self._backlog: list[bytes] = []  # what a full disk would not take
        self._size = 0
        self._turn = 0
        self._saved: Path | None = None  # the file, while it holds all that there is

    def add(self, entry: en.Entry) -> None:
        text = self._render(entry)
        if not text:
            return
        self._saved = None
        if entry.turn > self._turn:
            self._turn = entry.turn
            speaker = _SPEAKERS.get(type(entry), "Claude")
            text = f"## Turn {entry.turn}: {speaker}\n\n{text}"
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

    def _render(self, entry: en.Entry) -> str:
        clean = self.clean
        match entry:
            case en.Prompt(how="answer" | "refusal"):
                return f"**The user's {entry.how}** ({inline(clean(entry.about), 2000)})\n\n{users(clean(entry.text))}"
            case en.Prompt():
                return users(clean(entry.text))
            case en.Reply():
                text = _HEADING_OR_QUOTE.sub(r"\\\g<0>", clean(entry.text))
                return f"{text}\n```" if text.count("```") % 2 else text
            case en.Call():
                fields = [_field(key, value) for key, value in clean(entry.input).items()]
                return "\n".join([f"**{inline(entry.tool)}**", *fields])
        if titled := _titled(entry):
            title, text = titled
            return f"**{inline(clean(title), 600)}**\n{_fenced(clean(text))}"
        return _remark(entry)


def latest(overflow: Overflow, session: str) -> Path | None:
    return next(reversed(overflow.saved(f"session-{safe_id(session)}-????????T")), None)


def _last_turn(path: Path) -> int:
    with path.open("rb") as file:
        found = _HEADER.match(file.readline(200))
    return int(found[1]) if found else 0


def _titled(entry: en.Entry) -> tuple[str, str] | None:
    """Others' text, and what to call it."""
    match entry:
        case en.Result():
            return f"{'Error from' if entry.failed else 'Result of'} {entry.call.tool}", entry.text
        case en.Report():
            return entry.source, entry.text
        case en.Instructions():
            return f"The {entry.kind} {entry.name}", entry.text
        case en.HookFeedback():
            return "From a hook", entry.text
        case en.MentionedFile():
            return f"The file {entry.path}, which the user named", entry.text
        case en.Aside():
            return entry.label, entry.text
        case en.Note():
            return "Claude's note for the handoff", entry.text
        case en.Compacted() if entry.summary:
            return "Claude Code's summary", entry.summary
    return None


def _remark(entry: en.Entry) -> str:
    match entry:
        case en.Compacted():
            return "*The context was compacted here.*"
        case en.Rewound():
            return f"*The user rewound the conversation: turns {entry.to} to {entry.turn - 1} were undone.*"
        case en.Interrupted():
            return "*The user interrupted Claude.*"
        case en.Cleared():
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
