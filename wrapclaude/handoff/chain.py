"""What is kept about a saved session beside its transcript, and the walk back through its predecessors."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from wrapclaude import files
from wrapclaude.claude import sessions
from wrapclaude.claude.transcript import Reader
from wrapclaude.context import records as r
from wrapclaude.handoff.overflow import safe_id

FORMAT = 1


class Memo(msgspec.Struct):
    """A stored format. It holds the user's words too, since Claude Code deletes old transcripts."""

    format: int = FORMAT
    transcript: str = ""
    archive: str = ""
    seed: r.Seed | None = None
    words: list[r.Said] = []
    unrecorded: list[r.Note | r.Said] = []  # what no transcript holds
    set_aside_before: int = 0

    @classmethod
    def load(cls, session: str) -> "Memo":
        try:
            return msgspec.json.decode(memo_path(session).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def store(self, session: str) -> None:
        files.write(memo_path(session), msgspec.json.encode(self), durable=False)


class Predecessor(NamedTuple):
    session: str
    transcript: Path | None
    memo: Memo
    successors_seed: r.Seed


def predecessors(seed: r.Seed, beside: Path, clean: Callable[[str], str]) -> list[Predecessor]:
    """Oldest first, back to the start of the chain or to a fork."""
    found: dict[str, Predecessor] = {}
    link: r.Seed | None = seed
    while link and link.previous not in found:
        memo = Memo.load(link.previous)
        transcript = next(iter(sessions.by_id(link.previous, beside)), None)
        found[link.previous] = Predecessor(link.previous, transcript, memo, link)
        link = None if link.fork_at else memo.seed or (_seed_of(transcript, clean) if transcript else None)
    return list(found.values())[::-1]


def sessions_behind(session: str) -> list[str]:
    """The session and its predecessors, as far as memos tell."""
    found = [session]
    while (seed := Memo.load(found[-1]).seed) and seed.previous not in found:
        found.append(seed.previous)
    return found


def _seed_of(transcript: Path, clean: Callable[[str], str]) -> r.Seed | None:
    first = next((record for record in Reader(transcript, clean).read() if isinstance(record, r.Seed | r.Sent)), None)
    return first if isinstance(first, r.Seed) else None


def memo_path(session: str) -> Path:
    return files.state_folder("sessions") / f"{safe_id(session)}.json"
