"""Following a conversation, and picking out the prompts that may change its topic."""

from collections import deque
from copy import deepcopy
from typing import NamedTuple

from wrapclaude.core.topics.features import CALLS_TO_JUDGE, TURNS_COMPARED, Features, Model, measure
from wrapclaude.core.topics.naming import name_of_request, name_of_work
from wrapclaude.core.topics.question import Question, question_about
from wrapclaude.core.topics.topic import Topic
from wrapclaude.core.topics.turn import Turn
from wrapclaude.core.topics.weights import FITTED
from wrapclaude.core.topics.words import announcement
from wrapclaude.model import entries as en

_QUIET_PROMPTS = 10


class Shift(NamedTuple):
    """A prompt that has passed the filter, with a name for each topic, and how many prompts the old one had."""

    prompt: en.Prompt
    old: str
    new: str
    prompts: int
    question: Question
    features: Features  # that it was scored by; none if it was announced
    is_sure: bool  # enough for an offer with no question

    @property
    def is_announced(self) -> bool:
        return not self.features


class Topics:
    """An announced change is told from the prompt. Any other is scored by the first steps that Claude takes on it."""

    def __init__(self, model: Model = FITTED) -> None:
        self._model = model
        self._topic = Topic()  # without the current turn
        self._earlier: deque[Turn] = deque(maxlen=TURNS_COMPARED)
        self._turn: Turn | None = None
        self._undecided = False
        self._root = ""
        self._quiet_for = self._dismissals = 0

    def peek(self, prompt: en.Prompt) -> Shift | None:
        """What `add` will say of an announced change once its prompt is in the transcript."""
        if not announcement(prompt.text):  # which is rare, so the copy costs little
            return None
        return next(iter(deepcopy(self)._begin(prompt)), None)

    def add(self, entry: en.Entry) -> list[Shift]:
        match entry:
            case en.Prompt(how="prompt" | "queued" | "command"):
                return self.conclude() + self._begin(entry)
            case en.Place():
                folder = entry.cwd.replace("\\", "/").rstrip("/") + "/"
                if not (self._root and folder.startswith(self._root)):
                    self._root = folder
            case en.Cleared():
                self._topic, self._turn, self._undecided = Topic(), None, False
                self._earlier.clear()
            case _ if self._turn:
                self._turn.add(entry)
                if self._turn.calls >= CALLS_TO_JUDGE:
                    return self.conclude()
        return []

    def conclude(self) -> list[Shift]:
        """Judge the latest prompt on what has been seen so far, as when its turn has ended."""
        turn = self._turn
        if not (turn and self._undecided):
            return []
        self._undecided = False
        if self._topic.is_left_openly_by(turn):
            return [self._shift(turn, {}, is_sure=True)]
        if turn.prompt.how != "prompt":  # the model was fitted to no commands, and to nothing typed in mid-turn
            return []
        features = measure(turn, list(self._earlier))
        score = self._model.score(features)
        if score < self._model.ask_from:
            return []
        return [self._shift(turn, features, is_sure=score >= self._model.offer_from)]

    def accept(self, shift: Shift) -> None:
        """Start a new topic at this prompt. An answer may come late, when further turns have followed it."""
        self._topic = Topic()
        for turn in self._earlier:
            if self._topic.prompts or turn.prompt is shift.prompt:
                self._topic.absorb(turn)
        if self._turn and not self._topic.is_sustained_at(self._turn):
            self._undecided = False

    def dismiss(self) -> None:
        self._dismissals += 1
        self._quiet_for, self._undecided = _QUIET_PROMPTS * self._dismissals**2, False

    def _begin(self, prompt: en.Prompt) -> list[Shift]:
        if self._turn:
            self._topic.absorb(self._turn)
            self._earlier.append(self._turn)
        turn = self._turn = Turn(prompt, self._root)
        self._quiet_for -= 1
        self._undecided = self._quiet_for <= 0 and self._topic.is_sustained_at(turn)
        return self.conclude() if self._undecided and self._topic.is_left_openly_by(turn) else []

    def _shift(self, turn: Turn, features: Features, is_sure: bool) -> Shift:
        topic = self._topic
        old, new = name_of_work(topic), name_of_request(turn.prompt.text)
        question = question_about(turn, topic.opening, self._earlier)
        return Shift(turn.prompt, old, new, topic.prompts, question, features, is_sure)
