"""One session's conversation: its transcript read once, into the ledger and the archive together."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from wrapclaude.claude import rows, sessions
from wrapclaude.claude.transcript import Reader
from wrapclaude.context import records as r
from wrapclaude.context.digest import Digest, digest
from wrapclaude.context.ledger import Ledger
from wrapclaude.handoff import chain, git
from wrapclaude.handoff.archive import Archive
from wrapclaude.handoff.overflow import Overflow
from wrapclaude.handoff.redact import redact
from wrapclaude.text import printable

_MOST_UNWRITTEN_ROWS = 300


def cleaner(redacting: bool) -> Callable[[str], str]:
    # Colour codes go first: one could stand in the middle of a secret.
    return (lambda text: redact(printable(text))) if redacting else printable


class Conversation:
    def __init__(self, transcript: Path, clean: Callable[[str], str], archiving: bool = True) -> None:
        self.transcript = transcript
        self.session = sessions.id_of(transcript)
        self.clean = clean
        self.ledger = Ledger()
        self.reader = Reader(transcript, clean)
        self.reader.weighs = False
        self.memo = chain.Memo.load(self.session)
        self.first_session = self.session  # of the chain: Claude Code keeps its task list under that id
        self.listeners: list[Callable[[r.Record], object]] = []
        self.git_trouble = ""
        self._archive = Archive(self.session) if archiving else None
        self._has_its_past = False
        self._holds_a_summary = False
        self._unwritten: dict[str, dict[str, Any]] = {}
        self._remembered = list(self.memo.unrecorded)
        self._agents: dict[Path, Reader] = {}

    def successor(self, transcript: Path, seed: r.Seed) -> "Conversation":
        """The session that a handoff started. It takes over the ledger, so the chain is not read again."""
        following = Conversation(transcript, self.clean)
        following.ledger, following._has_its_past, following._agents = self.ledger, True, self._agents
        following.memo.seed, following.reader.turn = seed, seed.turn
        if seed.fork_at:
            self.ledger.fork(seed.fork_at)
        else:
            following.first_session = self.first_session
        self.ledger.settle()
        self.close()
        with suppress(OSError):  # the summary's first line says the same, where Claude Code records it
            following.memo.store(following.session)
        return following

    @property
    def lost_its_seed(self) -> bool:
        """Claude Code drops the seed of a session that was left before any reply, and 2.1.63 does not record it."""
        return self.memo.seed is not None and not (self._holds_a_summary and self.reader.has_replies)

    def see(self, row: dict[str, Any]) -> None:
        """Hold a row that Claude Code has not written yet, in case it is needed before it is."""
        self._unwritten[row["uuid"]] = row

    def catch_up(self, to_the_end: bool = False) -> None:
        """Read what has been written. `to_the_end` adds the rows that were only seen."""
        if self.memo.seed and not self._has_its_past:
            self._read_past(self.memo.seed)
        self._add(self.reader.read())
        # Rows are written in order, so one that came before a written one never will be.
        pending = takewhile(lambda uuid: not self.reader.has_seen(uuid), reversed(self._unwritten))
        self._unwritten = {uuid: self._unwritten[uuid] for uuid in reversed(list(pending))}
        if to_the_end or len(self._unwritten) > _MOST_UNWRITTEN_ROWS:
            unwritten, self._unwritten = self._unwritten.values(), {}
            for row in unwritten:
                self._add(self.reader.feed(msgspec.json.decode(msgspec.json.encode(row), type=rows.Row)))
        if to_the_end:
            self._add_remembered(before=self.reader.turn + 1)
            self._read_agents()

    def add_note(self, text: str) -> None:
        self._remember(r.Note(self.reader.turn, text))

    def add_words(self, text: str) -> None:
        """What the user said to us, or in a prompt that was stopped."""
        self.catch_up(to_the_end=True)
        self._remember(r.Said(self.reader.turn, self.clean(text).strip()))

    def _remember(self, record: r.Note | r.Said) -> None:
        self.memo.unrecorded.append(record)
        self._add([record])

    def save(self, overflow: Overflow) -> Path:
        """Raises OSError if the conversation is not safely on disk."""
        assert self._archive
        self.catch_up(to_the_end=True)
        seed = self.memo.seed
        if self.reader.turn == (seed.turn if seed else 0) and not (self.reader.recognised or self.memo.unrecorded):
            raise OSError(f"its transcript {self.transcript.name} is missing or empty")
        previous = chain.Memo.load(seed.previous).archive if seed else ""
        path = self._archive.save(overflow, Path(previous) if previous else None)
        self.memo.transcript, self.memo.archive = str(self.transcript), str(path)
        self.memo.words = [said for said in self.ledger.facts(r.Said) if not seed or said.turn > seed.turn]
        self.memo.set_aside_before = self.ledger.set_aside_before
        with suppress(OSError):  # the archive is what must be on disk
            self.memo.store(self.session)
        return path

    def digest(self, ledger: Ledger) -> Digest:
        places, checkout, self.git_trouble = ledger.facts(r.Place), None, ""
        try:
            checkout = git.checkout(Path(places[-1].cwd), places[0].time) if places else None
        except git.Unavailable as error:
            self.git_trouble = str(error)
        if checkout:
            checkout.branch, checkout.commits = self.clean(checkout.branch), list(map(self.clean, checkout.commits))
        return digest(ledger, checkout)

    def close(self) -> None:
        if self._archive:
            self._archive.close()

    def _add(self, records: Iterable[r.Record]) -> None:
        for record in records:
            if self._remembered:
                self._add_remembered(before=record.turn)
            if isinstance(record, r.Seed) and not self._has_its_past:
                self._read_past(record)
            self._holds_a_summary |= isinstance(record, r.Seed | r.Compacted)
            self.ledger.add(record)
            if self._archive:
                self._archive.add(record)
            for listener in self.listeners:
                listener(record)
        self.ledger.set_aside_before = max(self.ledger.set_aside_before, self.memo.set_aside_before)

    def _add_remembered(self, before: int) -> None:
        due = [record for record in self._remembered if record.turn < before]
        self._remembered = self._remembered[len(due) :]
        if due:
            self._add(due)

    def _read_past(self, seed: r.Seed) -> None:
        self._has_its_past, self.memo.seed = True, seed
        earlier = chain.predecessors(seed, self.transcript.parent, self.clean)
        for session, transcript, memo, its_seed in earlier:
            if transcript:
                past = Conversation(transcript, self.clean, archiving=False)
                past.ledger, past._has_its_past = self.ledger, True
                past.reader.turn = memo.seed.turn if memo.seed else 0
                past.catch_up(to_the_end=True)
                self.ledger.keep(0, its_seed.turn + 1)  # it may have been resumed since, which is another branch
            else:
                for record in (*memo.words, *(each for each in memo.unrecorded if isinstance(each, r.Note))):
                    self.ledger.add(record)
            if its_seed.fork_at:
                self.ledger.fork(its_seed.fork_at)
            elif self.first_session == self.session:
                self.first_session = session
            self.ledger.settle()
        self.ledger.turn = self.reader.turn = seed.turn

    def _read_agents(self) -> None:
        """What subagents changed. An agent that was started in a rewound turn is no part of the conversation."""
        started = {job.id: job.turn for job in self.ledger.facts(r.JobStarted)}
        for path in sessions.agent_transcripts(self.transcript):
            self._agents.setdefault(path, Reader(path, self.clean, of_agent=True))
        ended = {job.id for job in self.ledger.facts(r.JobEnded)}
        for path, reader in list(self._agents.items()):
            agent = path.stem.removeprefix("agent-")
            if agent in self.ledger.undone_jobs:
                continue
            for record in reader.read():
                if isinstance(record, r.Changed):
                    self.ledger.add(replace(record, turn=started.get(agent, self.reader.turn), by_agent=True))
            if agent in ended and self.transcript.with_suffix("") not in path.parents:
                del self._agents[path]
