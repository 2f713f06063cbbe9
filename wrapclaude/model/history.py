"""The one model of a conversation."""

from array import array
from collections import Counter, deque
from typing import TypeVar

from msgspec.structs import replace

from wrapclaude.model import entries as en
from wrapclaude.text.sentences import statements
from wrapclaude.text.shorten import ends

Spoken = en.Prompt | en.Reply | en.Call | en.Result | en.Report
Fact = TypeVar("Fact", bound=en.Entry)

RECENT_CHARS = 700_000
_KEPT_CHARS: dict[type, int] = {en.Prompt: 6000, en.Report: 4000, en.HookFeedback: 4000, en.MentionedFile: 1000}
# A rewind cannot pass a compaction or a handoff, so there the older facts of these kinds are let go.
_KEPT_COUNT = {
    en.Ran: 300, en.Report: 30, en.Statement: 100, en.Committed: 100, en.TaskList: 1, en.Plan: 5, en.Note: 6,
    en.Interrupted: 1, en.Compacted: 2, en.JobEnded: 500, en.JobStarted: 200, en.Instructions: 40,
    en.HookFeedback: 20, en.MentionedFile: 50,
}  # fmt: skip
_KEPT_CHANGES = 4  # to one file; earlier ones are only counted
_NOT_KEPT = (en.Aside, en.Queued, en.Refused)


class History:
    """A whole chain of sessions: its facts, its latest messages in full, and where on disk each turn is."""

    def __init__(self) -> None:
        self.turn = 0
        self.recent: deque[Spoken] = deque()
        self.project = ""  # the directory that the work began in
        self.began = ""  # when it did
        self.place: en.Place | None = None  # where it is now
        self.set_aside_before = 0  # turns below this belong to a topic that the user has left
        self._facts: list[en.Entry] = []
        self._recent_chars = 0
        self._replied_at = 0
        self._undone_jobs: set[str] = set()
        self._positions: dict[str, tuple[array[int], array[int]]] = {}  # by transcript: turns, and their offsets

    def add(self, entry: en.Entry) -> None:
        self.turn = max(self.turn, entry.turn)
        if isinstance(entry, Spoken):
            self._add_spoken(_without_media_data(entry))
        elif isinstance(entry, en.Position):
            turns, offsets = self._positions.setdefault(entry.transcript, (array("q"), array("q")))
            turns.append(entry.turn)
            offsets.append(entry.offset)
        elif isinstance(entry, en.Place):
            self.place = entry
            self.project, self.began = self.project or entry.cwd, self.began or entry.time
        elif isinstance(entry, en.Rewound | en.Cleared | en.Compacted | en.Seed):
            self._add_boundary(entry)
        elif isinstance(entry, en.Changed) and entry.agent:
            self._add_agents_change(entry)
        elif not isinstance(entry, _NOT_KEPT):
            self._facts.append(_shortened(_without_media_data(entry)))

    def facts(self, *kinds: type[Fact]) -> list[Fact]:
        return [fact for fact in self._facts if isinstance(fact, kinds)]

    def unread(self) -> list[en.Prompt | en.Result | en.Report]:
        """What has arrived since the model last began to reply."""
        return [
            entry
            for entry in self.recent
            if entry.turn >= self._replied_at and isinstance(entry, en.Prompt | en.Result | en.Report)
        ]

    def position_of(self, turn: int) -> en.Position | None:
        for transcript, (turns, offsets) in reversed(self._positions.items()):
            if turn in turns:
                return en.Position(turn, transcript, offsets[turns.index(turn)])
        return None

    def forked(self, prompt_id: str) -> "History":
        """As it would be after a fork. This one stays whole, since the fork may not take."""
        fork = History()
        fork.__dict__.update(self.__dict__)
        fork._fork(prompt_id)
        return fork

    def _add_spoken(self, entry: Spoken) -> None:
        if isinstance(entry, en.Reply | en.Call):
            self._replied_at = entry.turn
        if isinstance(entry, en.Reply):
            self._facts += [en.Statement(entry.turn, text, strong) for text, strong in statements(entry.text)]
        elif isinstance(entry, en.Prompt | en.Report):
            self._facts.append(_shortened(entry))
        if isinstance(entry, en.Prompt):
            self.began = self.began or entry.time
        self.recent.append(entry)
        self._recent_chars += _size(entry)
        while self._recent_chars > RECENT_CHARS and self.recent[0].turn < self._replied_at:
            self._recent_chars -= _size(self.recent.popleft())

    def _add_agents_change(self, change: en.Changed) -> None:
        """It belongs to the turn that started the agent, and so is undone with that turn."""
        if change.agent not in self._undone_jobs:
            started = (job for job in reversed(self._facts) if isinstance(job, en.JobStarted))
            turn = next((job.turn for job in started if job.id == change.agent), change.turn)
            self._facts.append(replace(change, turn=turn))

    def _add_boundary(self, entry: en.Rewound | en.Cleared | en.Compacted | en.Seed) -> None:
        match entry:
            case en.Rewound():
                self._keep(0, entry.to)
            case en.Cleared():
                self._keep(0, 0)
                self.began = ""
            case en.Compacted():
                # Claude Code's summary matters only when the entries that it was made from are not here.
                if entry.summary and not self.facts(en.Prompt):
                    self._facts.append(entry)
                self._let_go()
            case en.Seed():
                self._keep(0, entry.turn + 1)  # its predecessor may have been resumed since, which is another branch
                self.turn = entry.turn
                if entry.fork_at:
                    self._fork(entry.fork_at)
                self._let_go()

    def _fork(self, prompt_id: str) -> None:
        """Keep only this prompt and what followed it. The work now dates from then."""
        prompt = next((prompt for prompt in self.facts(en.Prompt) if prompt.id == prompt_id), None)
        self._keep(prompt.turn if prompt else self.turn + 1, self.turn + 1)
        self.began = prompt.time if prompt else ""

    def _keep(self, start: int, end: int) -> None:
        """Forget all but the turns from `start` up to `end`."""
        undone = {job.id for job in self.facts(en.JobStarted) if not start <= job.turn < end}
        self._undone_jobs = self._undone_jobs | undone
        self._facts = [fact for fact in self._facts if start <= fact.turn < end]
        self.recent = deque(entry for entry in self.recent if start <= entry.turn < end)
        self._recent_chars = sum(map(_size, self.recent))
        replies = (entry.turn for entry in self.recent if isinstance(entry, en.Reply | en.Call))
        self._replied_at = max(replies, default=0)

    def _let_go(self) -> None:
        """Drop what no summary could show any more, so that memory stays flat over a long chain."""
        seen: Counter[object] = Counter()
        oldest_change: dict[str, en.Changed] = {}
        kept = []
        for fact in reversed(self._facts):
            kind = fact.path if isinstance(fact, en.Changed) else type(fact)
            seen[kind] += 1
            if isinstance(fact, en.Changed):
                if seen[kind] > _KEPT_CHANGES:
                    _fold(fact, into=oldest_change[fact.path])
                    continue
                oldest_change[fact.path] = fact
            if seen[kind] <= _KEPT_COUNT.get(type(fact), len(self._facts)):
                kept.append(fact)
        self._facts = kept[::-1]


def _shortened(entry: Fact) -> Fact:
    if isinstance(entry, en.Prompt | en.Report | en.HookFeedback | en.MentionedFile):
        return replace(entry, text=ends(entry.text, _KEPT_CHARS[type(entry)], f"turn {entry.turn}"))
    return entry


def _without_media_data(entry: Fact) -> Fact:
    if isinstance(entry, en.Prompt | en.Result | en.MentionedFile) and entry.media:
        return replace(entry, media=tuple(replace(each, data="") for each in entry.media))
    return entry


def _size(entry: Spoken) -> int:
    if isinstance(entry, en.Call):
        return 200 + sum(len(value) for value in entry.input.values() if isinstance(value, str))
    return 200 + len(entry.text)


def _fold(change: en.Changed, into: en.Changed) -> None:
    into.what = change.what
    into.edits += change.edits
    into.added += change.added
    into.removed += change.removed
