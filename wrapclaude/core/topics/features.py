"""What is measured of a prompt, and how that becomes a score. `benchmarks/fit_topics.py` fits the weights."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wrapclaude.core.topics.turn import Turn
from wrapclaude.core.topics.words import opening, stems

CALLS_TO_JUDGE = 6  # by then the work shows where it is going
TURNS_COMPARED = 4
_USUAL_PAUSE = 100  # seconds, for a prompt whose pause is not known

_ANSWERS = re.compile(
    r"^\W*(?:yes|yeah|yep|yup|no|nope|sure|why|wait|but|so|hm+|oh|ah|agreed?|go|do it|continue|proceed|try|option"
    r"|\d+)\b|\b(?:do the same|same (?:for|thing)|i meant)\b"
)
_ASKS_TO_SHIP = re.compile(r"\b(?:commit|push|merged?|pr|rebase)\b")
_INTRODUCES = re.compile(r"\ban?\b")  # "a benchmark" is new, where "the benchmark" is known
_SAYS_DONE = re.compile(r"\b(?:done|merged|pushed|committed|completed?|created|clean)\b")

type Features = dict[str, float]


class Model(NamedTuple):
    """A logistic model, whose score is the log odds that a prompt changes the topic."""

    weights: Features
    bias: float
    ask_from: float  # the filter: a score that is worth a question
    offer_from: float  # the stricter score, which is enough without one

    def score(self, features: Features) -> float:
        return self.bias + sum(self.weights[name] * value for name, value in features.items())


def measure(turn: Turn, earlier: Sequence[Turn]) -> Features:
    """Only the latest turns are compared: a long session has used every word, and touched every folder."""
    return _of_the_prompt(turn, earlier) | _of_the_work(turn, earlier) | _of_the_last_turn(earlier[-1])


def last_reply(turns: Sequence[Turn]) -> str:
    return next((turn.reply for turn in reversed(turns) if turn.reply), "")


def _of_the_prompt(turn: Turn, earlier: Sequence[Turn]) -> Features:
    start = opening(turn.prompt.text)
    return {
        "words_in_last_reply": _share(turn.asked, stems(last_reply(earlier)), usual=0.6, doubt=2),
        "words_in_prompts": _share(turn.asked, _union(each.asked for each in earlier)),
        "new_words": math.log1p(min(10, len(turn.asked - earlier[-1].words))),
        "pause": math.log(min(1800, max(10, turn.prompt.pause or _USUAL_PAUSE))),
        "answers": bool(_ANSWERS.search(start)),
        "asks_to_ship": bool(_ASKS_TO_SHIP.search(start[:80])),
        "introduces": bool(_INTRODUCES.search(start[:100])),
        "is_paste": turn.prompt.text.count("\n") > 5,
    }


def _of_the_work(turn: Turn, earlier: Sequence[Turn]) -> Features:
    recent = earlier[-3:]
    files, known_files = set(turn.files), _union(each.files for each in recent)
    return {
        "call_words_known": _share(turn.called, earlier[-1].words, usual=0.7, doubt=3),
        "names_known": _share(turn.names, _union(each.names for each in recent)),
        "places_known": (_share(files, known_files) + _share(_folders(files), _folders(known_files))) / 2,
        "explores": turn.looks / CALLS_TO_JUDGE,
        "edits_known_file": bool(turn.edited & known_files),
        "ships": turn.shipped,
    }


def _of_the_last_turn(last: Turn) -> Features:
    return {
        # A job tends to close with a short prompt, such as "yes" or "commit".
        "last_prompt_words": math.log1p(min(15, len(last.asked))),
        "last_shipped": last.shipped,
        "last_said_done": bool(_SAYS_DONE.search(opening(last.reply))),
        "last_left_open": last.ended_on_a_question or not last.reply,
    }


def _share(these: set[str], known: set[str], usual: float = 0.5, doubt: int = 1) -> float:
    """How much of `these` is known. Few items say little, so `doubt` more are counted at the usual share."""
    return (len(these & known) + doubt * usual) / (len(these) + doubt)


def _union(groups: Iterable[Iterable[str]]) -> set[str]:
    return set[str]().union(*groups)


def _folders(files: set[str]) -> set[str]:
    return {path.rpartition("/")[0] for path in files}
