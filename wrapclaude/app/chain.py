"""The walk back through the sessions that a conversation was handed on from."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wrapclaude.claude import sessions
from wrapclaude.claude.transcript.parser import Parser, Record, Screen
from wrapclaude.claude.transcript.reader import Reader
from wrapclaude.model import entries as en
from wrapclaude.model.readings import RequestSent
from wrapclaude.store import memo
from wrapclaude.store.memo import Memo
from wrapclaude.store.overflow import media_name


class Predecessor(NamedTuple):
    session: str
    transcript: Path | None  # None once Claude Code has deleted it
    memo: Memo
    successors_seed: en.Seed


def predecessors(seed: en.Seed, beside: Path) -> list[Predecessor]:
    """Oldest first, back to the start of the chain or to a fork."""
    found: dict[str, Predecessor] = {}
    link: en.Seed | None = seed
    while link and link.previous not in found:
        kept = Memo.load(link.previous)
        transcript = next(iter(sessions.by_id(link.previous, beside)), None)
        if transcript and not kept.seed:
            kept.seed = seed_in(transcript)
        found[link.previous] = Predecessor(link.previous, transcript, kept, link)
        link = None if link.fork_at else kept.seed
    return list(found.values())[::-1]


def seed_in(transcript: Path) -> en.Seed | None:
    """A summary's first line names the session before, where Claude Code has recorded it."""
    records = Reader(transcript).read()
    first = next((record for record in records if isinstance(record, en.Seed | RequestSent)), None)
    return first if isinstance(first, en.Seed) else None


def entries_of(earlier: Predecessor, screen: Screen) -> Iterator[en.Entry]:
    kept = earlier.memo
    if earlier.transcript:
        parser = Parser(screen=screen)
        parser.turn = kept.seed.turn if kept.seed else 0
        for record in with_unrecorded(Reader(earlier.transcript, parser).read(), list(kept.unrecorded)):
            for media in en.media_of(record):
                media.saved_as = media_name(earlier.session, media)
            if isinstance(record, en.Entry) and not isinstance(record, en.Seed):
                yield record
        for path in sessions.agent_transcripts(earlier.transcript):
            yield from agents_changes(Reader(path, Parser(screen=screen, of_agent=True)), earlier.successors_seed.turn)
    else:
        yield from (words.entry() for words in kept.words)
        yield from (note.entry() for note in kept.unrecorded if isinstance(note, memo.Note))
    yield earlier.successors_seed


def with_unrecorded(records: Iterable[Record], unrecorded: list[memo.Note | memo.Words]) -> Iterator[Record]:
    """Each of what no transcript holds, after the rest of its turn."""
    for record in records:
        while unrecorded and isinstance(record, en.Entry) and unrecorded[0].turn < record.turn:
            yield unrecorded.pop(0).entry()
        yield record
    yield from (each.entry() for each in unrecorded)


def agents_changes(reader: Reader, turn: int) -> Iterator[en.Changed]:
    for record in reader.read():
        if isinstance(record, en.Changed):
            record.turn, record.agent = turn, sessions.agent_of(reader.path)
            yield record
