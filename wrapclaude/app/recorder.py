"""One session's transcript, read once: for the core's History, and for the archive as it goes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from wrapclaude.app import chain
from wrapclaude.claude import sessions, skills
from wrapclaude.claude.transcript.parser import Parser, Record, Screen, as_it_is
from wrapclaude.claude.transcript.reader import Reader
from wrapclaude.model import entries as en
from wrapclaude.model.events import ConversationOpened
from wrapclaude.store import memo
from wrapclaude.store.archive import Archive
from wrapclaude.store.memo import Memo
from wrapclaude.store.overflow import Overflow
from wrapclaude.text.shorten import ends

_MEMO_CHARS = 6000  # of one prompt


class Recorder:
    """Follows a session's files. What it gives is exact, unless there is a `screen`; what it stores is cleaned."""

    def __init__(self, transcript: Path, archive: Archive | None, weighs: bool, screen: Screen = as_it_is) -> None:
        self.session = sessions.id_of(transcript)
        self.reader = Reader(transcript, Parser(weighs, screen, of_agent=sessions.is_an_agents(transcript)))
        self.memo = Memo.load(self.session)
        self.chain = {self.session}
        self._archive, self._screen = archive, screen
        self._first_session = self.session  # of the chain: Claude Code keeps its task list under that id
        self._holds_a_summary = False
        self._cwd = ""
        self._words: list[memo.Words] = []
        self._agents: dict[str, Reader] = {}
        self._ended_jobs: set[str] = set()

    @property
    def existing_archive(self) -> str:
        return self.memo.archive if self.memo.archive and Path(self.memo.archive).exists() else ""

    def follow(self, earlier: Recorder, seed: en.Seed, title: str) -> None:
        """A handoff has started this session. The core has the past already."""
        self.memo.seed, self.reader.parser.turn = seed, seed.turn
        self._agents = {agent: reader for agent, reader in earlier._agents.items() if agent not in earlier._ended_jobs}
        self.chain = earlier.chain | self.chain
        if not seed.fork_at:
            self._first_session = earlier._first_session
        earlier.memo.successor, self.memo.pins = self.session, earlier.memo.pins
        self.memo.transcript = str(self.reader.path)
        self.memo.title = self._archive.clean(title) if self._archive else ""
        with suppress(OSError):  # the summary's first line says the same, where Claude Code records it
            self.memo.store(self.session)
            earlier.memo.store(earlier.session)

    def find_seed(self) -> en.Seed | None:
        seed = self.memo.seed = self.memo.seed or chain.seed_in(self.reader.path)
        if seed:
            self.reader.parser.turn = seed.turn  # turns are numbered on through a chain
        return seed

    def read_predecessors(self) -> Iterator[en.Entry]:
        if not (seed := self.find_seed()):
            return
        for earlier in chain.predecessors(seed, self.reader.path.parent):
            if self._first_session == self.session and not earlier.successors_seed.fork_at:
                self._first_session = earlier.session
            self.chain = self.chain | {earlier.session}
            self.memo.set_aside_before = max(self.memo.set_aside_before, earlier.memo.set_aside_before)
            yield from chain.entries_of(earlier, self._screen)

    def read_from_start(self) -> Iterator[Record]:
        return self._kept(chain.with_unrecorded(self.reader.read(), list(self.memo.unrecorded)))

    def opened(self, is_followed: bool) -> ConversationOpened:
        seed = self.memo.seed
        # 2.1.63 does not record a seed, and no version loads one again for a session that never had a turn.
        has_its_seed = is_followed or (self._holds_a_summary and self.reader.parser.has_replies)
        return ConversationOpened(
            task_list=self._first_session if seed else "",
            lost_its_seed=bool(seed) and not has_its_seed,
            set_aside_before=self.memo.set_aside_before,
            successor=memo.latest_after(self.memo.successor) if self.memo.successor else "",
            pins=self.memo.pins,
        )

    def read(self, to_the_end: bool = False) -> Iterator[Record]:
        """What is new. `to_the_end` adds the rows that are not written yet, and what subagents have changed."""
        for record in self._kept(self.reader.read(to_the_end)):
            yield record
            if isinstance(record, en.Instructions) and skills.has_hooks(record, Path(self._cwd)):
                yield en.Tie(record.turn, "guard", f"/{record.name}")
        if to_the_end:
            yield from self._read_agents()

    def remember(self, kind: Literal["words", "note"], text: str) -> Iterator[Record]:
        yield from self.read(to_the_end=True)
        turn, text = self.reader.parser.turn, text.strip()
        stored = memo.Words if kind == "words" else memo.Note
        if self._archive:
            self.memo.unrecorded.append(stored(turn, self._archive.clean(text)))
            with suppress(OSError):
                self.memo.store(self.session)
        yield from self._kept([stored(turn, text).entry()])

    def store_pins(self, pins: list[str]) -> None:
        """Raises OSError."""
        if self._archive:
            self.memo.pins, self.memo.transcript = self._archive.clean(pins), str(self.reader.path)
            self.memo.store(self.session)

    def save(self, overflow: Overflow) -> Path:
        """Raises OSError if what has been read is not safely on disk."""
        assert self._archive
        seed, parser = self.memo.seed, self.reader.parser
        if parser.turn == (seed.turn if seed else 0) and not (parser.recognised or self.memo.unrecorded):
            raise OSError(f"its transcript {self.reader.path.name} is missing or empty")
        previous = Memo.load(seed.previous).archive if seed else ""
        path = self._archive.save(overflow, Path(previous) if previous else None)
        self.memo.transcript, self.memo.archive, self.memo.words = str(self.reader.path), str(path), self._words
        with suppress(OSError):  # the archive is what must be on disk
            self.memo.store(self.session)
        return path

    def close(self) -> None:
        """It can still be read from, and stores nothing more."""
        if self._archive:
            self._archive.close()
        self._archive = None

    def _kept(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self._holds_a_summary |= isinstance(record, en.Seed | en.Compacted)
            if isinstance(record, en.Seed):  # the core has had it, ahead of this session's own entries
                continue
            if isinstance(record, en.Place):
                self._cwd = self._cwd or record.cwd
            elif isinstance(record, en.JobEnded):
                self._ended_jobs.add(record.id)
            if self._archive and isinstance(record, en.Entry):
                self._store(record, self._archive)
            yield record

    def _store(self, entry: en.Entry, archive: Archive) -> None:
        archive.add(entry)
        match entry:
            case en.Result() | en.Report() if whole := self.reader.whole_of(entry):
                archive.add(en.Aside(entry.turn, "The whole of that result", whole))
            case en.Prompt():
                text = ends(archive.clean(entry.text), _MEMO_CHARS, f"turn {entry.turn}")
                self._words.append(memo.Words(entry.turn, text, entry.how, entry.id, archive.clean(entry.about)))
            case en.Rewound():
                self._words = [words for words in self._words if words.turn < entry.to]
            case en.Cleared():
                self._words = []

    def _read_agents(self) -> Iterator[en.Changed]:
        for path in sessions.agent_transcripts(self.reader.path):
            self._agents.setdefault(sessions.agent_of(path), Reader(path, Parser(screen=self._screen, of_agent=True)))
        for reader in self._agents.values():
            yield from chain.agents_changes(reader, self.reader.parser.turn)
