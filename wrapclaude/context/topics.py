"""Noticing that the user has turned to another topic. A wrong offer costs more than a missed one."""

import re
from collections import Counter
from typing import NamedTuple

from wrapclaude.context import records as r
from wrapclaude.text import one_line

_ANNOUNCES = re.compile(
    r"\b(?:(?:now|next),? let'?s (?:work on|move|switch|turn to|tackle|look at something|do something|focus on|start on)"
    r"|let'?s (?:now )?(?:switch (?:to|gears|over|topics?)|move (?:on|over) to|turn to|work on)|let'?s now (?:tackle|start)"
    r"|(?:now|next),? (?:i (?:want|need|would like|'d like) to |please |we )?(?:work on|switch to|move on to|turn to)"
    r"|switching (?:to|gears|over|topics?)|moving on|(?:new|different|another|separate|next) (?:topic|task|subject)"
    r"|something (?:else|(?:completely |totally )?different)|(?<!is )(?<!are )unrelated\b|on (?:a different|another) note"
    r"|chang(?:e|ing) (?:of |the )?(?:topic|subject)s?)"
)
_SAYS_OUTRIGHT = re.compile(r"topic|subject|something|unrelated|gears|note|(?:new|different|separate) task")
_FOLLOWS_ON = re.compile(
    r"^(?:yes|yeah|yep|no|nope|sure|wait|actually|but|and|also|oh|ah|hm+|huh|why|so|still|again|continue|go|try|that|this"
    r"|these|those|it|it's|they|sorry|undo|revert|\d+)\b"
    r"|\b(?:the same|same (?:for|thing|with)|as well|again|still|instead|you (?:just|said|did|made|broke|missed|forgot)"
    r"|i meant|as before|the above|those|feedback|this (?:error|branch|pr|change))\b"
)
_PATH = re.compile(r"(?<![\w/:.-])/?(?:[\w.-]+[/\\])+[\w.-]*|\b[\w-]+\.(?:py|[jt]sx?|go|rs|rb|java|ya?ml|toml|json|md|css|html|sh|sql|tf|c|h|cpp)\b")
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]{2,}|[^\W\d_a-zA-Z]{3,}")
_COMMON = frozenset(
    """about add added after again all already also and another any are around back based because been before being better
    both but can cannot change changes check code come could create current currently did different does doing done don
    each else even every file files find first fix following for from gears get getting give going good got had has have
    help here how improve implement instead into its just keep know last let lets like look looking make many maybe more
    most move moving much need needs new next not now off okay one only other our out over own part please put question
    really right run same see seems set should show since some something start still such sure switch switching take
    task tell than thanks that the their them then there these they thing things think this those through time too topic
    try trying turn two unrelated update use used uses using very want was way well were what when where whether which
    while who why will with without work working works would write yes yet you your""".split()  # noqa: SIM905
)
_GENERIC_FOLDERS = frozenset(("", ".", "src", "lib", "app", "pkg", "internal", "cmd", "test", "tests", "docs", "tmp"))
_SUSTAINED_TURNS, _SUSTAINED_PROMPTS, _LONG_TURN = 12, 3, 30
_CALLS_TO_JUDGE = 6
_QUIET_PROMPTS = 10


class Shift(NamedTuple):
    prompt: r.Said
    old: str
    new: str
    turns: int


class _Topic:
    def __init__(self) -> None:
        self.prompts = self.first_turn = 0
        self.words: set[str] = set()  # from everyone
        self.asked: Counter[str] = Counter()  # from the user
        self.files: Counter[str] = Counter()
        self.opening = ""

    def absorb(self, other: "_Topic") -> None:
        self.first_turn, self.opening = self.first_turn or other.first_turn, self.opening or other.opening
        self.prompts += other.prompts
        self.words |= other.words
        self.asked += other.asked
        self.files += other.files

    def knows(self, path: str) -> bool:
        """Whether the path is among the topic's files, or in a folder with some."""
        folder = path.rpartition("/")[0]
        for known in self.files:
            if f"/{known}".endswith(f"/{path}") or f"/{path}".endswith(f"/{known}"):
                return True
            if folder.rpartition("/")[2] not in _GENERIC_FOLDERS and f"/{folder}/" in f"/{known}":
                return True
        return False


class Topics:
    """Judges each prompt as it comes, and once more when the first files of its turn have been touched."""

    def __init__(self) -> None:
        self._topic, self._turn = _Topic(), _Topic()  # the work so far, and the work on the latest prompt
        self._undecided: r.Said | None = None
        self._calls = 0
        self._root = ""
        self._asked_a_question = self._just_finished = False
        self._quiet_for, self._dismissals = 0, 0

    def dismiss(self) -> None:
        self._dismissals += 1
        self._quiet_for = _QUIET_PROMPTS * self._dismissals**2

    def peek(self, prompt: r.Said) -> Shift | None:
        """What `add` will say of this prompt once it is in the transcript."""
        topic = _Topic()
        topic.absorb(self._topic)
        topic.absorb(self._turn)
        return self._shift(topic, prompt) if self._evidence(topic, prompt, []) >= 3 else None

    def add(self, record: r.Record) -> Shift | None:
        match record:
            case r.Said(how="prompt" | "queued" | "command"):
                return self._hear(record)
            case r.Place():
                self._root = self._root or record.cwd.replace("\\", "/").rstrip("/") + "/"
            case r.Reply():
                self._turn.words |= _stems(record.text[:4000])
                self._asked_a_question = record.text.rstrip("*_ \n").endswith("?")
            case r.Call():
                return self._watch(record)
            case r.Result():
                self._turn.words |= _stems(record.text[:600])
            case r.Committed() | r.JobEnded():
                self._just_finished = True
            case r.Cleared():
                self._topic, self._turn = _Topic(), _Topic()
        return None

    def _hear(self, prompt: r.Said) -> Shift | None:
        self._topic.absorb(self._turn)
        self._turn, self._calls, self._undecided = _Topic(), 0, prompt
        self._turn.prompts, self._turn.first_turn, self._turn.opening = 1, prompt.turn, prompt.text
        self._turn.words = _stems(prompt.text[:4000])
        self._turn.asked.update({word.lower() for word in _WORD.findall(prompt.text[:600])} - _COMMON)
        shift = self._judge([])
        self._quiet_for -= 1
        return shift

    def _watch(self, call: r.Call) -> Shift | None:
        self._turn.words |= _stems(call.subject[:300])
        self._asked_a_question = False
        if call.path:
            self._turn.files[call.path.replace("\\", "/").removeprefix(self._root)] += 1
        self._calls += 1
        if self._calls > _CALLS_TO_JUDGE:
            self._undecided, self._just_finished = None, self._just_finished and self._calls > _CALLS_TO_JUDGE + 1
        return self._judge(list(self._turn.files)) if call.path else None

    def _judge(self, touched: list[str]) -> Shift | None:
        prompt = self._undecided
        if not prompt or self._evidence(self._topic, prompt, touched) < 3:
            return None
        shift = self._shift(self._topic, prompt)
        self._topic, self._undecided = _Topic(), None
        return shift

    def _evidence(self, topic: _Topic, prompt: r.Said, touched: list[str]) -> float:
        turns = prompt.turn - topic.first_turn
        sustained = turns >= _LONG_TURN or (turns >= _SUSTAINED_TURNS and topic.prompts >= _SUSTAINED_PROMPTS)
        if not topic.prompts or not sustained or self._quiet_for > 0:
            return 0
        text = prompt.text[:1500].replace("’", "'")
        opening = text[:200].lower()
        words = _stems(text)
        novelty = len(words - topic.words) / len(words) if len(words) >= 3 else 0
        named = [path.replace("\\", "/").removeprefix(self._root).removeprefix("./") for path in _PATH.findall(text)]
        elsewhere = [not topic.knows(path) for path in (*named, *touched)]
        moved = bool(elsewhere) and all(elsewhere)
        if (announced := _ANNOUNCES.search(opening)) and "same" not in opening:
            outright = _SAYS_OUTRIGHT.search(announced[0]) and (moved or not elsewhere)
            return 2 + bool(moved or outright or (novelty >= 0.5 and not elsewhere))
        if _FOLLOWS_ON.search(opening) or (elsewhere and not moved):
            return 0
        fresh = len(words - topic.words)
        evidence = (novelty >= 0.3) + (novelty >= 0.5) + (novelty >= 0.5 and fresh >= 6) * 1.0
        evidence += moved * (1 if len(elsewhere) > 1 or named else 0.5) + 0.5 * self._just_finished
        return evidence - 0.5 * self._asked_a_question

    def _shift(self, topic: _Topic, prompt: r.Said) -> Shift:
        return Shift(prompt, _name_of_work(topic), _name_of_request(prompt.text), prompt.turn - topic.first_turn)


def _stems(text: str) -> set[str]:
    return {word[:6].rstrip("s") for word in set(map(str.lower, _WORD.findall(text))) - _COMMON}


def _name_of_work(topic: _Topic) -> str:
    """The words that the user kept using, or else their opening request; and the folder where most was done."""
    repeated = [word for word, count in topic.asked.most_common(3) if count >= max(3, topic.prompts / 4)]
    name = " ".join(sorted(repeated, key=topic.opening.lower().find)) or _name_of_request(topic.opening)
    folders: Counter[str] = Counter()
    for path, count in topic.files.items():
        folders[path.rpartition("/")[0].rpartition("/")[2]] += count
    folder = next((folder for folder, _ in folders.most_common(2) if folder not in _GENERIC_FOLDERS), "")
    return f"{name} in {one_line(folder, 30)}/" if folder and folder.lower() not in name.lower() else name


def _name_of_request(text: str) -> str:
    """The request's own first words, less the announcement and the courtesies."""
    line = one_line(text.replace("’", "'"), 400)
    while found := _ANNOUNCES.search(line[:120].lower()):
        rest = re.sub(r"^(?: to| question| now)?[\s:,.;!—–-]*", "", line[found.end() :])
        if len(rest) < 4:
            break
        line = rest
    line = re.sub(r"(?i)^(?:(?:ok|okay|now|hi|hey|please|(?:can|could) (?:you|we)|i (?:want|need) (?:you )?to|let'?s)\b[\s,]*)+", "", line)
    clause = re.split(r"[.?!:;](?:\s|$)", line)[0] or line
    return '"' + (clause if len(clause) <= 60 else clause[:60].rpartition(" ")[0] + "…") + '"'
