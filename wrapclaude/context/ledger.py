"""What a summary is built from: the facts of a whole chain of sessions, and the latest text in full."""

from collections import Counter, deque
from typing import TypeVar

from msgspec.structs import replace

from wrapclaude.context import records as r
from wrapclaude.context.statements import Statement, closing_question, statements
from wrapclaude.text import ends

Spoken = r.Said | r.Reply | r.Call | r.Result | r.Report
Fact = TypeVar("Fact", bound=r.Record)

RECENT_CHARS = 700_000
_KEPT_CHARS = {r.Said: 6000, r.Report: 4000}
# A rewind cannot pass a compaction or a handoff, so there the older facts of these kinds are let go.
_KEPT_COUNT = {
    r.Ran: 300, r.Report: 30, Statement: 100, r.Committed: 100, r.TaskList: 1, r.Plan: 5, r.Note: 6,
    r.Interrupted: 1, r.Compacted: 2, r.JobEnded: 500, r.JobStarted: 200, r.Place: 1,
}  # fmt: skip
_KEPT_CHANGES = 4  # to one file; earlier ones are only counted
_NOT_KEPT = (r.Aside, r.Sent, r.Usage, r.Entered, r.Queued, r.Refused, r.Seed)


class Ledger:
    def __init__(self) -> None:
        self.recent: deque[Spoken] = deque()
        self.turn = 0
        self.set_aside_before = 0  # turns below this belong to a topic that the user has left
        self.undone_jobs: set[str] = set()
        self._facts: list[r.Record] = []
        self._recent_chars = 0
        self._replied_at = 0

    def add(self, record: r.Record) -> None:
        self.turn = max(self.turn, record.turn)
        if isinstance(record, _NOT_KEPT):
            return
        if isinstance(record, r.Rewound):
            self.keep(0, record.to)
        elif isinstance(record, r.Cleared):
            self.keep(0, 0)
        elif isinstance(record, Spoken):
            self._hear(record)
        elif isinstance(record, r.Compacted):
            # Claude Code's summary matters only when the records that it was made from are not here.
            if record.summary and not any(isinstance(fact, r.Said) for fact in self._facts):
                self._facts.append(record)
            self.settle()
        else:
            self._facts.append(record)

    def facts(self, *kinds: type[Fact]) -> list[Fact]:
        return [fact for fact in self._facts if isinstance(fact, kinds)]

    def unread(self) -> list[r.Said | r.Result | r.Report]:
        """What has arrived since the model last began to reply."""
        return [
            record
            for record in self.recent
            if record.turn >= self._replied_at and isinstance(record, r.Said | r.Result | r.Report)
        ]

    def keep(self, start: int, end: int) -> None:
        """Forget all but the turns from `start` up to `end`. Where the session is still holds."""
        place = self.facts(r.Place)[-1:]
        self.undone_jobs = self.undone_jobs | {
            job.id for job in self.facts(r.JobStarted) if not start <= job.turn < end
        }
        self._facts = [fact for fact in self._facts if start <= fact.turn < end]
        self._facts += [] if self.facts(r.Place) else place
        self.recent = deque(record for record in self.recent if start <= record.turn < end)
        self._recent_chars = sum(map(_size, self.recent))
        self._replied_at = max((x.turn for x in self.recent if isinstance(x, r.Reply | r.Call)), default=0)

    def fork(self, uuid: str) -> None:
        """Keep only the prompt with this uuid and what followed it."""
        start = next((said.turn for said in self.facts(r.Said) if said.uuid == uuid), self.turn + 1)
        self.keep(start, self.turn + 1)

    def settle(self) -> None:
        """Let go of what no summary could show any more, so that memory stays flat over a long chain."""
        seen: Counter[object] = Counter()
        oldest_change: dict[str, r.Changed] = {}
        kept = []
        for fact in reversed(self._facts):
            kind = fact.path if isinstance(fact, r.Changed) else type(fact)
            seen[kind] += 1
            if isinstance(fact, r.Changed):
                if seen[kind] > _KEPT_CHANGES:
                    _fold(fact, into=oldest_change[fact.path])
                    continue
                oldest_change[fact.path] = fact
            if seen[kind] <= _KEPT_COUNT.get(type(fact), len(self._facts)):
                kept.append(fact)
        self._facts = [*self.facts(r.Place)[:1], *reversed(kept)]  # the first place is the project

    def _hear(self, record: Spoken) -> None:
        if isinstance(record, r.Reply | r.Call):
            self._replied_at = record.turn
        if isinstance(record, r.Reply):
            self._facts += statements(record)
        elif isinstance(record, r.Said | r.Report):
            short = replace(record, text=ends(record.text, _KEPT_CHARS[type(record)], f"turn {record.turn}"))
            last = self.recent[-1] if self.recent else None
            # "Yes, do that" means nothing without the question.
            if isinstance(short, r.Said) and short.how == "prompt" and isinstance(last, r.Reply):
                short.about = closing_question(last.text)
            self._facts.append(short)
        self.recent.append(record)
        self._recent_chars += _size(record)
        while self._recent_chars > RECENT_CHARS and self.recent[0].turn < self._replied_at:
            self._recent_chars -= _size(self.recent.popleft())


def _size(record: Spoken) -> int:
    if isinstance(record, r.Call):
        return 200 + sum(len(value) for value in record.input.values() if isinstance(value, str))
    return 200 + len(record.text)


def _fold(change: r.Changed, into: r.Changed) -> None:
    into.what = change.what
    into.edits += change.edits
    into.added += change.added
    into.removed += change.removed
