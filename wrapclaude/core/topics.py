"""Noticing that the user has turned to another topic. A wrong offer costs more than a missed one."""

import math
import re
from collections import Counter
from typing import NamedTuple

from wrapclaude.model import entries as en
from wrapclaude.text.names import names
from wrapclaude.text.shorten import one_line

_ANNOUNCES = re.compile(
    r"\b(?:(?:now|next),? let'?s (?:work on|move|switch|turn to|tackle|look at something|do something|focus on"
    r"|start on)"
    r"|let'?s (?:now )?(?:switch (?:to|gears|over|topics?)|move (?:on|over) to|turn to|work on)"
    r"|let'?s now (?:tackle|start)"
    r"|(?:now|next),? (?:i (?:want|need|would like|'d like) to |please |we )?(?:work on|switch to|move on to|turn to)"
    r"|switching (?:to|gears|over|topics?)|moving on|(?:new|different|another|separate|next) (?:topic|task|subject)"
    r"|something (?:else|(?:completely |totally )?different)|(?<!is )(?<!are )unrelated\b|on (?:a different"
    r"|another) note"
    r"|chang(?:e|ing) (?:of |the )?(?:topic|subject)s?)"
)
_MORE_OF_THE_SAME = re.compile(r"\b(?:the same|same (?:for|thing)|instead|try something)\b")
_SAYS_OUTRIGHT = re.compile(r"topic|subject|something|unrelated|gears|note|(?:new|different|separate) task")
_FOLLOWS_ON = re.compile(
    r"^(?:yes|yeah|yep|no|nope|sure|wait|actually|but|and|also|oh|ah|hm+|huh|why|so|still|again|continue|go|try|that|this"
    r"|these|those|it|it's|they|sorry|undo|revert|\d+)\b"
    r"|\b(?:the same|same (?:for|thing|with)|as well|again|still|instead|you (?:just|said|did|made|broke|missed|forgot)"
    r"|i meant|as before|the above|those|feedback|this (?:error|branch|pr|change))\b"
)
_PATH = re.compile(
    r"(?<![\w/:.-])/?(?:[\w.-]+[/\\])+[\w.-]*|\b[\w-]+\.(?:py|[jt]sx?|go|rs|rb|java|ya?ml|toml|json|md|css|html|sh|sql|tf|c|h|cpp)\b"
)
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]{2,}|[^\W\d_a-zA-Z]{3,}")
_COMMON = frozenset(
    """
    about add added after again all already also and another any are around back based because been before being
    better both but can cannot change changes check code come could create current currently did different does doing
    done don each else even every file files find first fix following for from gears get getting give going good got
    had has have help here how improve implement instead into its just keep know last let lets like look looking make
    many maybe more most move moving much need needs new next not now off okay one only other our out over own part
    please put question really right run same see seems set should show since some something start still such sure
    switch switching take task tell than thanks that the their them then there these they thing things think this
    those through time too topic try trying turn two unrelated update use used uses using very want was way well were
    what when where whether which while who why will with without work working works would write yes yet you your
    """.split()  # noqa: SIM905
)
_GENERIC_FOLDERS = frozenset(("", ".", "src", "lib", "app", "pkg", "internal", "cmd", "test", "tests", "docs", "tmp"))
_SUSTAINED_TURNS, _SUSTAINED_PROMPTS, _LONG_TURN = 10, 3, 30
_CALLS_TO_JUDGE = 6
_MOVE_TURNS = 3
_CORE_WORDS = 60
_MOST_REMEMBERED = 20_000  # words or names; past that, a topic starts again from its commonest
_QUIET_PROMPTS = 10
_ENOUGH = 2.2


class Shift(NamedTuple):
    """A prompt that changes the topic, with a name for each, and how many prompts the old one had."""

    prompt: en.Prompt
    old: str
    new: str
    prompts: int


class _Work:
    """What was said and touched, in a whole topic or in answer to one prompt."""

    def __init__(self, prompt: en.Prompt | None = None) -> None:
        self.opening = prompt
        self.prompts = int(prompt is not None)
        self.words = Counter(_stems(prompt.text[:1500]) if prompt else ())
        self.asked = Counter(_plain_words(prompt.text[:600]) if prompt else ())
        self.names = names(prompt.text[:4000]) if prompt else set()
        self.files: Counter[str] = Counter()
        self.calls = 0
        self.ended_on_a_question = self.finished_something = False

    def absorb(self, later: "_Work") -> None:
        self.opening = self.opening or later.opening
        self.prompts += later.prompts
        self.words.update(later.words)
        self.asked.update(later.asked)
        self.names |= later.names
        self.files.update(later.files)
        self.ended_on_a_question, self.finished_something = later.ended_on_a_question, later.finished_something
        if len(self.words) + len(self.names) > _MOST_REMEMBERED:
            self.words, self.names = Counter(dict(self.words.most_common(2000))), set(later.names)

    def has_file(self, path: str) -> bool:
        """Also true of a folder that holds one of the files, or of a file's name without its folder."""
        return any(f"/{path.strip('/')}/" in f"/{known}/" for known in self.files)


class Topics:
    """An announced switch is told from the prompt. Any other is told from the first steps that Claude takes on it."""

    def __init__(self) -> None:
        self._topic, self._turn = _Work(), _Work()
        self._undecided = False
        self._root = ""
        self._moved_at = -_MOVE_TURNS  # when the work left the directory that it was in
        self._quiet_for = self._dismissals = 0

    def dismiss(self) -> None:
        self._dismissals += 1
        self._quiet_for = _QUIET_PROMPTS * self._dismissals**2

    def peek(self, prompt: en.Prompt) -> Shift | None:
        """What `add` will say of this prompt once it is in the transcript."""
        if not _announcement(prompt.text):
            return None
        topic = _Work()
        topic.absorb(self._topic)
        topic.absorb(self._turn)
        return _shift(topic, prompt) if self._is_announced(topic, _Work(prompt)) else None

    def add(self, entry: en.Entry) -> list[Shift]:
        turn = self._turn
        match entry:
            case en.Prompt(how="prompt" | "queued" | "command"):
                earlier = self.conclude()
                self._topic.absorb(turn)
                self._turn, self._undecided, self._quiet_for = _Work(entry), True, self._quiet_for - 1
                return earlier + self._decide(self._is_announced(self._topic, self._turn))
            case en.Place():
                self._move(entry)
            case en.Reply():
                self._note(entry.text[: 600 if self._undecided else 4000])
                turn.ended_on_a_question = entry.text.rstrip("*_ \n").endswith("?")
            case en.Call():
                return self._add_call(entry)
            case en.Result() | en.Report() if not self._undecided:
                turn.names |= names(entry.text[:1500])
            case en.Committed() | en.JobEnded():
                turn.finished_something = True
            case en.Cleared():
                self._topic, self._turn, self._undecided = _Work(), _Work(), False
        return []

    def _move(self, place: en.Place) -> None:
        folder = place.cwd.replace("\\", "/").rstrip("/") + "/"
        if not self._root:
            self._root = folder
        elif not folder.startswith(self._root):
            self._root, self._moved_at = folder, place.turn

    def _add_call(self, call: en.Call) -> list[Shift]:
        turn = self._turn
        self._note(call.subject[:400])
        if call.path:
            turn.files[self._relative(call.path)] += 1
        turn.calls, turn.ended_on_a_question = turn.calls + 1, False
        return self.conclude() if turn.calls == _CALLS_TO_JUDGE else []

    def conclude(self) -> list[Shift]:
        """Judge the latest prompt on what has been seen so far, as when its turn has ended."""
        if not self._undecided:
            return []
        topic, turn = self._topic, self._turn
        found = self._decide(self._is_announced(topic, turn) or self._evidence(topic, turn) >= _ENOUGH)
        self._undecided = False
        return found

    def _decide(self, shifted: bool) -> list[Shift]:
        if not (shifted and self._turn.opening):
            return []
        shift = _shift(self._topic, self._turn.opening)
        self._topic, self._undecided = _Work(), False
        return [shift]

    def _note(self, text: str) -> None:
        text = text.replace("\\", "/").replace(self._root, "")
        self._turn.words.update(_stems(text))
        self._turn.names |= names(text)

    def _relative(self, path: str) -> str:
        return path.replace("\\", "/").removeprefix(self._root).removeprefix("./")

    def _is_sustained(self, topic: _Work, turn: _Work) -> bool:
        turns = turn.opening.turn - topic.opening.turn if turn.opening and topic.opening else 0
        enough = turns >= _LONG_TURN or (turns >= _SUSTAINED_TURNS and topic.prompts >= _SUSTAINED_PROMPTS)
        return enough and self._quiet_for <= 0

    def _is_announced(self, topic: _Work, turn: _Work) -> bool:
        said = turn.opening and _announcement(turn.opening.text)
        if not (said and turn.opening and self._is_sustained(topic, turn)):
            return False
        paths = [self._relative(path.rstrip(".")) for path in _PATH.findall(turn.opening.text[:1500])]
        if files := [*paths, *turn.files]:
            return 2 * sum(not topic.has_file(path) for path in files) >= len(files)
        words = _stems(turn.opening.text[:1500])
        return bool(_SAYS_OUTRIGHT.search(said)) or (
            len(words) >= 2 and len(topic.words.keys() & words) <= len(words) // 4
        )

    def _evidence(self, topic: _Work, turn: _Work) -> float:
        """Log odds, with weights from a logistic fit on public sessions, rounded: see docs/benchmarks.md."""
        if not (turn.opening and self._is_sustained(topic, turn)):
            return 0
        if _FOLLOWS_ON.search(turn.opening.text[:200].lower()):
            return 0
        if len(turn.words) < 8:  # too little to tell anything from
            return 0
        core = {word for word, _ in topic.words.most_common(_CORE_WORDS)}
        on_topic = (len(core & turn.words.keys()) + 1) / (len(turn.words) + 5)
        known_names = (len(turn.names & topic.names) + 0.5) / (len(turn.names) + 1)
        same_files = any(path in topic.files for path in turn.files)
        # A word is new more easily to a topic that has few.
        well_known = math.log(min(1100, max(100, len(topic.words))))
        return (
            0.5 + 0.6 * well_known - 11 * on_topic - 3.7 * known_names - 1.2 * same_files
            + 1.0 * (turn.opening.turn - self._moved_at < _MOVE_TURNS)
            + 0.4 * topic.finished_something - 1.5 * topic.ended_on_a_question
        )  # fmt: skip


def _announcement(text: str) -> str:
    opening = text[:200].lower().replace("’", "'")
    found = _ANNOUNCES.search(opening)
    return found[0] if found and not _MORE_OF_THE_SAME.search(opening) else ""


def _shift(topic: _Work, prompt: en.Prompt) -> Shift:
    assert topic.opening
    return Shift(
        prompt,
        _name_of_work(topic, topic.opening.text),
        _name_of_request(prompt.text),
        topic.prompts,
    )


def _plain_words(text: str) -> list[str]:
    """Each once, in order, so that equal counts always rank the same way."""
    return [word for word in dict.fromkeys(map(str.lower, _WORD.findall(text))) if word not in _COMMON]


def _stems(text: str) -> list[str]:
    return list(dict.fromkeys(word[:6].rstrip("s") for word in _plain_words(text)))


def _name_of_work(topic: _Work, opening: str) -> str:
    """Words that the user kept using and the files bear out, or else the opening request; and the busiest folder."""
    paths = " ".join(topic.files).lower()
    repeated = [
        word for word, count in topic.asked.most_common(8) if count >= max(3, topic.prompts / 5) and word in paths
    ][:3]
    name = " ".join(sorted(repeated, key=opening.lower().find)) or _name_of_request(opening)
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
    line = re.sub(
        r"(?i)^(?:(?:ok|okay|now|hi|hey|please|(?:can|could) (?:you|we)|i (?:want|need) (?:you )?to|let'?s)\b[\s,]*)+",
        "",
        line,
    )
    clause = next((part for part in re.split(r"[.?!:;](?:\s|$)", line) if len(part) > 14), line).strip()
    return '"' + (clause if len(clause) <= 60 else clause[:60].rpartition(" ")[0] + "…") + '"'
