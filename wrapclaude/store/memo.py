"""What is kept about a saved session beside its transcript. These classes are a stored format."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wrapclaude.model import entries as en
from wrapclaude.store.overflow import safe_id
from wrapclaude.system import files

FORMAT = 1


class Words(Struct, tag="said"):
    turn: int
    text: str
    how: Literal["prompt", "queued", "command", "shell", "answer", "refusal"] = "prompt"
    uuid: str = ""
    about: str = ""

    def entry(self) -> en.Prompt:
        return en.Prompt(self.turn, self.text, self.how, self.about, id=self.uuid)


class Note(Struct, tag="note"):
    turn: int
    text: str

    def entry(self) -> en.Note:
        return en.Note(self.turn, self.text)


class Memo(Struct):
    """A session's place in its chain. It holds the user's words too, since Claude Code deletes old transcripts."""

    format: int = FORMAT
    transcript: str = ""
    archive: str = ""
    seed: en.Seed | None = None
    words: list[Words] = []
    unrecorded: list[Note | Words] = []  # what no transcript holds
    set_aside_before: int = 0
    title: str = ""  # that a handoff gave it
    successor: str = ""
    pins: list[str] = []

    @classmethod
    def load(cls, session: str) -> Memo:
        try:
            return msgspec.json.decode(path_of(session).read_bytes(), type=cls)
        except OSError, msgspec.DecodeError:
            return cls()

    def store(self, session: str) -> None:
        files.write(path_of(session), msgspec.json.encode(self), durable=False)


def sessions_behind(session: str) -> list[str]:
    """The session and its predecessors, as far as memos tell."""
    found = [session]
    while (seed := Memo.load(found[-1]).seed) and seed.previous not in found:
        found.append(seed.previous)
    return found


def latest_after(session: str) -> str:
    """The last session that this one was handed on to, or this one."""
    found = [session]
    while (successor := Memo.load(found[-1]).successor) and successor not in found:
        found.append(successor)
    return found[-1]


def latest_titled(title: str, folder: Path) -> str:
    """The end of the one chain with this title whose transcripts are in this folder. Empty if there is no such one."""
    memos = {path.stem: Memo.load(path.stem) for path in files.state_folder("sessions").glob("*.json")}
    named = {session: memo for session, memo in memos.items() if memo.title == title}
    here = {session for session, memo in named.items() if Path(memo.transcript).parent == folder}
    ends = [
        session for session in here if named[session].successor not in here and (folder / f"{session}.jsonl").exists()
    ]
    return ends[0] if len(ends) == 1 else ""


def path_of(session: str) -> Path:
    return files.state_folder("sessions") / f"{safe_id(session)}.json"
