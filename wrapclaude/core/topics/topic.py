"""The topic that is being worked on: enough of it to name it, and to check a change that the user announces."""

import re
from collections import Counter

from wrapclaude.core.topics.turn import Turn
from wrapclaude.core.topics.words import announcement, plain_words

_SAYS_OUTRIGHT = re.compile(r"topic|subject|something|unrelated|gears|note|(?:new|different|separate) task")
_PATH = re.compile(
    r"(?<![\w/:.-])/?(?:[\w.-]+[/\\])+[\w.-]*|\b[\w-]+\.(?:py|[jt]sx?|go|rs|rb|java|ya?ml|toml|json|md|css|html|sh|sql|tf|c|h|cpp)\b"
)
_SUSTAINED_PROMPTS, _SUSTAINED_TURNS = 2, 8
_LONG_WORK = 30  # turns, which make a topic even of one prompt
_MOST_REMEMBERED = 10_000  # of each kind; past that, the commonest fifth are kept


class Topic:
    """The words and files of the turns since the topic last changed."""

    def __init__(self) -> None:
        self.opening = ""  # its first prompt
        self.prompts = 0
        self.asked: Counter[str] = Counter()  # the user's own words
        self.files: Counter[str] = Counter()
        self._words: Counter[str] = Counter()
        self._began = 0

    def absorb(self, turn: Turn) -> None:
        if not self.prompts:
            self.opening, self._began = turn.prompt.text, turn.prompt.turn
        self.prompts += 1
        self.asked.update(plain_words(turn.prompt.text[:600]))
        self.files.update(turn.files)
        self._words.update(turn.words)
        self.asked, self.files, self._words = map(_bounded, (self.asked, self.files, self._words))

    def is_sustained_at(self, turn: Turn) -> bool:
        """Before that, a new session would leave too little behind to be worth an offer."""
        turns = turn.prompt.turn - self._began if self.prompts else 0
        return turns >= _LONG_WORK or (turns >= _SUSTAINED_TURNS and self.prompts >= _SUSTAINED_PROMPTS)

    def is_left_openly_by(self, turn: Turn) -> bool:
        """The prompt announces a change, and its files or its words bear that out."""
        said = announcement(turn.prompt.text)
        if not said:
            return False
        named = [turn.relative(path.rstrip(".")) for path in _PATH.findall(turn.prompt.text[:1500])]
        if files := [*named, *turn.files]:
            return 2 * sum(not self._has_file(path) for path in files) >= len(files)
        words = turn.asked
        are_new = len(words) >= 2 and len(self._words.keys() & words) <= len(words) // 4
        return are_new or bool(_SAYS_OUTRIGHT.search(said))

    def _has_file(self, path: str) -> bool:
        """Also true of a folder that holds one of the files, or of a file's name without its folder."""
        return any(f"/{path.strip('/')}/" in f"/{known}/" for known in self.files)


def _bounded(counts: Counter[str]) -> Counter[str]:
    return counts if len(counts) <= _MOST_REMEMBERED else Counter(dict(counts.most_common(_MOST_REMEMBERED // 5)))
