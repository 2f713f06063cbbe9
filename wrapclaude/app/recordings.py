"""The recorded sessions of one chain, read for a replay."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from wrapclaude.app import chain
from wrapclaude.claude import sessions
from wrapclaude.claude.transcript.parser import Parser, Record, Screen, as_it_is
from wrapclaude.claude.transcript.reader import Reader
from wrapclaude.model import entries as en
from wrapclaude.store.memo import Memo


class Recording(NamedTuple):
    """One session of a chain."""

    session: str
    transcript: Path | None  # None once Claude Code has deleted it
    memo: Memo
    last_turn: int | None  # after which it was handed on. Whatever follows is another branch, from a --resume.

    def records(self, weighs: bool = False, screen: Screen = as_it_is) -> Iterator[Record]:
        if not self.transcript:
            yield from (words.entry() for words in self.memo.words)
            return
        parser = Parser(weighs, screen)
        parser.turn = self.memo.seed.turn if self.memo.seed else 0
        read = takewhile(
            lambda _: self.last_turn is None or parser.turn <= self.last_turn, Reader(self.transcript, parser).read()
        )
        for record in chain.with_unrecorded(read, list(self.memo.unrecorded)):
            if not isinstance(record, en.Seed):  # the memo has it
                yield record


def chain_of(transcript: Path) -> list[Recording]:
    """Oldest first, and ending with this one."""
    session = sessions.id_of(transcript)
    memo = Memo.load(session)
    memo.seed = memo.seed or chain.seed_in(transcript)
    earlier = chain.predecessors(memo.seed, transcript.parent) if memo.seed else []
    found = [Recording(each.session, each.transcript, each.memo, each.successors_seed.turn) for each in earlier]
    return [*found, Recording(session, transcript, memo, None)]


def is_a_transcript(path: Path) -> bool:
    reader = Reader(path)
    return any(reader.parser.recognised for _ in reader.read()) or reader.parser.recognised
