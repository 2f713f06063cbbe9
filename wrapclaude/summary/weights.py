"""What each message is worth to the story: by its kind, its age in turns, and how much of it is prose."""

import re
from typing import NamedTuple

from wrapclaude.model import entries as en
from wrapclaude.model.history import Spoken


class Worth(NamedTuple):
    weight: float
    fading: float = 1  # how many times it has halved by _HALF_AGE

    def at(self, age: int) -> float:
        """The last few turns count several times over, since the next step builds on them."""
        freshness = 1 + 6 / (1 + (age / 4) ** 2) if age else 20
        return float(self.weight * freshness / (1 + age / _HALF_AGE) ** self.fading)


_HALF_AGE = 60
_ANSWER = Worth(14, 0.3)  # the reply that ends the work on a prompt
_REMARK = Worth(6, 0.7)  # a reply on the way
_REPORT = Worth(5, 0.6)  # also a plan
_FAILURE = Worth(3)
_CHECK = Worth(1.5)
_OUTPUT = _WRITTEN = Worth(1)
_ANNOUNCEMENT = Worth(0.8)  # one short sentence before a call, which the call itself says better
_FILE = Worth(0.6)  # it can be read again
_CHORE = Worth(0.1)
LABEL = Worth(1.2)  # the line that names a call
REDONE = 0.3  # of its weight, for a call that was made again later

_SECOND_SENTENCE = re.compile(r"[.!:—] |[。！\n].")
# The space comes first, since a pattern that starts with one character is many times faster to search for.
_BETWEEN_WORDS = re.compile(r" (?=[^\W\d_])(?:(?<=[^\W\d_]{2} )|(?<=[^\W\d_]{2}[,.] ))")
_UNSPACED_WORD = re.compile(r"[\u3040-\u9fff][\u3040-\u9fff]")


def of(message: Spoken, age: int, ends_the_work: bool = False) -> float:
    match message:
        case en.Prompt():
            return _ANSWER.at(age)
        case en.Reply() if ends_the_work:
            return _ANSWER.at(age)
        case en.Reply():
            says_more = len(message.text) >= 200 or _SECOND_SENTENCE.search(message.text)
            return (_REMARK if says_more else _ANNOUNCEMENT).at(age)
        case en.Report(from_agent=True) | en.Call(kind="plan"):
            return _REPORT.at(age)
    return _of_tool_text(message).at(age) * _prose(message.text)


def _of_tool_text(message: Spoken) -> Worth:
    match message:
        case en.Result(failed=True):
            return _FAILURE
        case en.Call(kind="chore") | en.Result(call=en.Call(kind="chore")):
            return _CHORE
        case en.Result(call=en.Call(is_check=True)):
            return _CHECK
        case en.Result(call=en.Call(kind="read")) if message.call.path:
            return _FILE
        case en.Call():
            return _WRITTEN
    return _OUTPUT


def _prose(text: str) -> float:
    """From 0.4 for code or a log to 2 for sentences, in which the reasons and the findings are."""
    sample = text[:1000] + text[-500:]
    words = len(_BETWEEN_WORDS.findall(sample)) + (0 if sample.isascii() else len(_UNSPACED_WORD.findall(sample)))
    return 0.4 + 1.6 * min(1, 7 * words / max(200, len(sample)))
