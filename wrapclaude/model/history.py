"""The one model of a conversation."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator
from itertools import chain, count

from msgspec.structs import replace

from wrapclaude.model import entries as en
from wrapclaude.model.briefing import Reminders
from wrapclaude.model.positions import Positions
from wrapclaude.text.sentences import rules_in
from wrapclaude.text.shorten import head_and_tail

# What the story and the tail are made of.
Spoken = en.Prompt | en.Reply | en.Call | en.Result | en.Report | en.Instructions | en.HookFeedback | en.MentionedFile

RECENT_CHARS = 700_000
# Of a message that is no longer recent, so much is held; and of each kind, so many. The user's words are all held.
_EARLIER_CHARS: dict[type, int] = {
    en.Prompt: 12_000, en.Reply: 6000, en.Report: 6000, en.Result: 1200, en.Call: 600, en.HookFeedback: 400,
}  # fmt: skip
_EARLIER_COUNT: dict[type, int] = {
    en.Reply: 800, en.Report: 100, en.Result: 600, en.Call: 600, en.HookFeedback: 50, en.MentionedFile: 100,
    en.Instructions: 100,
}  # fmt: skip
_THINNED_EVERY = 300  # messages
# At a compaction or a handoff, the older facts of these kinds are let go.
_KEPT_COUNT: dict[type, int] = {
    en.Ran: 300, en.Committed: 100, en.TaskList: 1, en.Plan: 5, en.Note: 6, en.Interrupted: 50, en.Compacted: 2,
    en.JobEnded: 500, en.JobStarted: 200, en.Instructions: 40, en.Outward: 2000,
}  # fmt: skip
_KEPT_CHANGES = 4  # to one file; earlier ones are only counted
_KEPT_ADDITIONS = 8  # to one reminder
_NOT_KEPT = (en.Aside, en.Refused)
# Every entry is tested against these, and a union that is written in place is built again each time.
_BOUNDARY = en.Rewound | en.Cleared | en.Compacted | en.Seed
_THE_MODELS = en.Reply | en.Call


class _Earlier:
    """The messages that are no longer recent, in order. Thinning costs only what it drops, however many stay."""

    def __init__(self, messages: Iterable[Spoken] = ()) -> None:
        self._numbers = count()
        self._messages: dict[int, Spoken] = {}
        self._by_kind: defaultdict[type, deque[int]] = defaultdict(deque)
        for message in messages:
            self.append(message)

    def __iter__(self) -> Iterator[Spoken]:
        return iter(self._messages.values())

    def append(self, message: Spoken) -> None:
        number = next(self._numbers)
        self._messages[number] = message
        self._by_kind[type(message)].append(number)

    def thin(self) -> None:
        for kind, most in _EARLIER_COUNT.items():
            numbers = self._by_kind[kind]
            while len(numbers) > most:
                del self._messages[numbers.popleft()]


class History:
    """A whole chain of sessions: its facts, its latest messages in full, the ends of earlier ones, and where on disk
    each turn is."""

    def __init__(self) -> None:
        self.turn = 0
        self.recent: deque[Spoken] = deque()
        self.positions = Positions()
        self.replied_at = 0  # the turn of the model's latest reply
        self.over_at = -1  # the turn at which the work on a prompt was last recorded as ended
        self.freed_at = 0  # no later turn has left the context
        self.set_aside_before = 0  # turns below this belong to a topic that the user has left
        self.project = ""  # the directory that the work began in
        self.began = ""  # when it did
        self.place: en.Place | None = None  # where it is now
        # Of the session in hand
        self.title: en.Title | None = None
        self.queued = 0
        self.ties: dict[tuple[str, str], en.Tie] = {}
        self.reminders: dict[str, list[en.Reminder]] = {}
        self._reminded: set[str] = set()  # since the context was last freed

        self._earlier = _Earlier()
        self._facts: list[en.Entry] = []
        self._recent_chars = self._since_thinned = 0
        self._undone_jobs: set[str] = set()

    def add(self, entry: en.Entry) -> None:
        if entry.turn > self.turn:
            self.turn = entry.turn
        if isinstance(entry, en.Position):  # these two are half of all entries, so they come first
            self.positions.add(entry)
        elif isinstance(entry, en.Ran):
            self._facts.append(entry)
        elif isinstance(entry, Spoken):
            self._add_spoken(_without_media_data(entry))
        elif isinstance(entry, _BOUNDARY):
            self._add_boundary(entry)
        elif isinstance(entry, en.Changed) and entry.agent:
            self._add_agents_change(entry)
        elif not (self._note(entry) or isinstance(entry, _NOT_KEPT)):
            self._facts.append(entry)

    def facts[Fact: en.Entry](self, *kinds: type[Fact]) -> list[Fact]:
        return [fact for fact in self._facts if isinstance(fact, kinds)]

    def messages(self) -> Iterator[Spoken]:
        return chain(self._earlier, self.recent)

    def prompts(self) -> list[en.Prompt]:
        return [message for message in self.messages() if isinstance(message, en.Prompt)]

    def unread(self) -> list[Spoken]:
        """What has arrived since the model last began to reply."""
        latest = (entry for entry in self.recent if entry.turn >= self.replied_at)
        return [entry for entry in latest if not isinstance(entry, en.Reply | en.Call)]

    def reminders_but(self, turns: Container[int] = ()) -> Reminders:
        """Other than those that were first given in these turns."""
        kinds = self.reminders.items()
        return {kind: [each.text for each in given] for kind, given in kinds if given[0].turn not in turns}

    def forked(self, prompt_id: str) -> History:
        """As it would be after a fork. This one stays whole, since the fork may not take."""
        fork = History()
        fork.__dict__.update(self.__dict__)
        fork._fork(prompt_id)
        return fork

    def _note(self, entry: en.Entry) -> bool:
        """Take in an entry that only says how things stand now. False if it is of another kind."""
        match entry:
            case en.Place():
                self.place = entry
                self.project, self.began = self.project or entry.cwd, self.began or entry.time
            case en.TurnOver():
                self.over_at = entry.turn
            case en.Queued():
                self.queued = entry.waiting
            case en.Title():
                self.title = entry if entry.is_users or not (self.title and self.title.is_users) else self.title
            case en.Tie():
                self.ties[entry.kind, "" if entry.kind == "goal" else entry.name] = entry
            case en.Reminder():
                self._add_reminder(entry)
            case en.ModeEnded():
                self.reminders.pop(entry.kind, None)
            case _:
                return False
        return True

    def _add_reminder(self, reminder: en.Reminder) -> None:
        """After a compaction Claude Code starts afresh, so the first of a kind is whole."""
        earlier = self.reminders.get(reminder.kind, [])
        is_addition = reminder.adds and reminder.kind in self._reminded
        self._reminded.add(reminder.kind)
        if reminder.text and is_addition:
            self.reminders[reminder.kind] = [*earlier[:1], *earlier[1:][-_KEPT_ADDITIONS:], reminder]
        elif reminder.text:
            self.reminders[reminder.kind] = [reminder]

    def _add_spoken(self, entry: Spoken) -> None:
        if isinstance(entry, _THE_MODELS):
            self.replied_at = entry.turn
        elif isinstance(entry, en.Instructions):
            self._facts.append(entry)
        elif isinstance(entry, en.Prompt):
            self.began = self.began or entry.time
        self.recent.append(entry)
        self._recent_chars += _size(entry)
        while self._recent_chars > RECENT_CHARS and self.recent[0].turn < self.replied_at:
            oldest = self.recent.popleft()
            self._recent_chars -= _size(oldest)
            self._earlier.append(_abridged(oldest))
            self._since_thinned += 1
        if self._since_thinned >= _THINNED_EVERY:
            self._earlier.thin()
            self._since_thinned = 0

    def _add_agents_change(self, change: en.Changed) -> None:
        """It belongs to the turn that started the agent, and so is undone with that turn."""
        if change.agent not in self._undone_jobs:
            started = (job for job in reversed(self._facts) if isinstance(job, en.JobStarted))
            turn = next((job.turn for job in started if job.id == change.agent), change.turn)
            self._facts.append(replace(change, turn=turn))

    def _add_boundary(self, entry: en.Rewound | en.Cleared | en.Compacted | en.Seed) -> None:
        if isinstance(entry, en.Rewound):
            self._keep(0, entry.to)
            self.positions.undo(entry.to, entry.turn)
            self.freed_at = min(self.freed_at, entry.to - 1)
            return
        if isinstance(entry, en.Cleared):
            self._keep(0, 0)
            self.positions.undo(0, entry.turn + 1)
            self.began = ""
        elif isinstance(entry, en.Seed):
            self._start_session(entry)
        elif entry.summary and not any(isinstance(message, en.Prompt) for message in self.messages()):
            # Claude Code's summary matters only when the entries that it was made from are not here.
            self._facts.append(entry)
        self.freed_at, self._reminded = entry.turn, set()
        self._let_go()

    def _start_session(self, seed: en.Seed) -> None:
        self._keep(0, seed.turn + 1)  # its predecessor may have been resumed since, which is another branch
        self.turn, self.queued, self.ties = seed.turn, 0, {}
        # Nothing would record that a mode has ended since.
        self.reminders = {kind: each for kind, each in self.reminders.items() if not kind.endswith("_mode")}
        if seed.fork_at:
            self.positions.undo(0, self._fork(seed.fork_at))
            self.title = None

    def _fork(self, prompt_id: str) -> int:
        """Keep this prompt and what followed it, with the rules that were given before. Returns its turn."""
        prompts, standing = self.prompts(), self.facts(en.Instructions)
        first = next((prompt for prompt in prompts if prompt.id == prompt_id), en.Prompt(self.turn + 1, ""))
        self._keep(first.turn, self.turn + 1)
        self.began = first.time
        earlier = (prompt for prompt in prompts if prompt.turn < first.turn and prompt.how in ("prompt", "queued"))
        stated = ((each.turn, rules_in(each.text[: en.WHOLE_PROMPT])) for each in earlier)
        rules = [en.Prompt(turn, " ".join(found)) for turn, found in stated if found]
        self._earlier = _Earlier([*rules, *self._earlier])
        self._facts = [*(each for each in standing if each.turn < first.turn and each.kind != "command"), *self._facts]
        return first.turn

    def _keep(self, start: int, end: int) -> None:
        """Forget all but the turns from `start` up to `end`."""
        undone = {job.id for job in self.facts(en.JobStarted) if not start <= job.turn < end}
        self._undone_jobs = self._undone_jobs | undone
        self._facts = [fact for fact in self._facts if start <= fact.turn < end]
        self._earlier = _Earlier(entry for entry in self._earlier if start <= entry.turn < end)
        self.recent = deque(entry for entry in self.recent if start <= entry.turn < end)
        self._recent_chars = sum(map(_size, self.recent))
        replies = (entry.turn for entry in self.messages() if isinstance(entry, en.Reply | en.Call))
        self.replied_at = max(replies, default=0)

    def _let_go(self) -> None:
        """Drop what no summary could show any more, so that memory stays flat over a long chain."""
        seen: dict[type | str, int] = defaultdict(int)  # of each kind, and of the changes to each file
        oldest_kept: dict[str, en.Changed] = {}
        kept: list[en.Entry] = []
        for fact in reversed(self._facts):
            if isinstance(fact, en.Changed):
                seen[fact.path] += 1
                if seen[fact.path] > _KEPT_CHANGES:
                    _fold(fact, into=oldest_kept[fact.path])
                    continue
                oldest_kept[fact.path] = fact
            elif (kind := type(fact)) in _KEPT_COUNT:
                seen[kind] += 1
                if seen[kind] > _KEPT_COUNT[kind]:
                    continue
            kept.append(fact)
        self._facts = kept[::-1]


def clipped(message: Spoken, most: int, head_share: float = 2 / 3) -> tuple[str, int, str]:
    """The head and the tail of a message's text, and how many of its characters lie between them."""
    text = message.text
    if len(text) <= most:
        at = message.omitted_at if message.omitted else len(text)
        return text[:at], message.omitted, text[at:]
    head, tail = head_and_tail(text, most, head_share)
    if message.omitted:  # neither may reach across what is already missing
        head, tail = head[: message.omitted_at], tail[max(0, len(tail) - len(text) + message.omitted_at) :]
    return head, len(text) + message.omitted - len(head) - len(tail), tail


def _abridged(message: Spoken) -> Spoken:
    head, omitted, tail = clipped(message, _EARLIER_CHARS.get(type(message), 0), head_share=0.5)
    short = replace(message, text=head + tail, omitted=omitted, omitted_at=len(head))
    if isinstance(short, en.Call):
        short.subject, short.input = short.subject[:300], {}
    elif isinstance(short, en.Result):
        short.call = replace(short.call, subject=short.call.subject[:300], input={}, text="")
    return short


def _without_media_data[Fact: en.Entry](entry: Fact) -> Fact:
    if isinstance(entry, en.WithMedia) and entry.media:
        return replace(entry, media=tuple(replace(each, data="") for each in entry.media))
    return entry


def _size(entry: Spoken) -> int:
    if isinstance(entry, en.Call):
        return 200 + sum([len(value) for value in entry.input.values() if isinstance(value, str)])
    return 200 + len(entry.text)


def _fold(change: en.Changed, into: en.Changed) -> None:
    into.what = change.what
    into.edits += change.edits
    into.added += change.added
    into.removed += change.removed
