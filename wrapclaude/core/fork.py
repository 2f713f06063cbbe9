"""The offer of a new session when the topic changes. A wrong offer costs more than a missed one."""

from collections import deque

from wrapclaude.core.topics import NEW_TASK, Question, Shift, Topics
from wrapclaude.model import entries as en
from wrapclaude.model.actions import Offer
from wrapclaude.model.history import History
from wrapclaude.text.numbers import plural

_PROMPTS_SHOWN = 2  # an offer that is passed over this many times goes away, and so does a question
_CHOICES = [("Fork to new session", "fork"), ("Continue here", "continue"), ("Dismiss", "dismiss")]
_SHARE_ASKED = 0.15  # of a conversation's prompts
_ASKED_IN_ADVANCE = 2  # of that share, so that an early change of topic can be asked about
_MOST_QUEUED = 8


class ForkOffer:
    """Follows one conversation's topics, and has an offer open when the user's latest prompt left one."""

    def __init__(self, topics: Topics | None = None) -> None:
        self.offer: Offer | None = None
        self.can_ask = False  # whether questions are sent; if not, the strict local score decides
        self._topics = topics or Topics()
        self._prompts = self._questions = 0
        self._typed: deque[tuple[str, int]] = deque(maxlen=_MOST_QUEUED)  # text and number, until the entry comes
        self._live: deque[tuple[str, int]] = deque(maxlen=_MOST_QUEUED)  # id and number, once it has come
        self._question: Question | None = None  # until it is taken
        self._awaited: dict[str, Shift] = {}  # by their prompts' ids, until they are answered
        self._offered_id, self._offered_at = "", 0

    def prompted(self, text: str, turn: int) -> None:
        self._prompts += 1
        self._typed.append((text, self._prompts))
        self._awaited = {key: shift for key, shift in self._awaited.items() if self._is_current(shift)}
        if self._prompts - self._offered_at >= _PROMPTS_SHOWN:
            self.offer = None
        # The transcript trails, and a short turn may be over before it has the prompt.
        if not text.startswith("/") and (shift := self._topics.peek(en.Prompt(turn, text.strip()))):
            self._show(shift)

    def listen(self, entry: en.Entry) -> None:
        if isinstance(entry, en.Prompt):
            self._match_with_typed(entry)
        for shift in self._topics.add(entry):
            self._consider(shift)

    def turn_ended(self) -> None:
        for shift in self._topics.conclude():
            self._consider(shift)

    def take_question(self) -> Question | None:
        """Each is given once. It is given without `can_ask` too, so that a replay can show what the filter keeps."""
        question, self._question = self._question, None
        return question

    def answered(self, prompt_id: str, label: str) -> None:
        """With no label the question has failed, and the strict local score decides."""
        shift = self._awaited.pop(prompt_id, None)
        if shift and (label == NEW_TASK if label else shift.is_sure):
            self._open(shift)

    def dismiss(self) -> None:
        self.offer, self._question, self._awaited = None, None, {}
        self._topics.dismiss()

    def take(self, history: History) -> en.Prompt | None:
        """Close the offer, and find the prompt that began the new topic."""
        self.offer = None
        if not self._offered_id:
            return None
        return next((prompt for prompt in reversed(history.prompts()) if prompt.id == self._offered_id), None)

    def _match_with_typed(self, prompt: en.Prompt) -> None:
        """A prompt that was not typed in this launch is the past of a resumed conversation."""
        start = prompt.text.strip().partition("\n")[0][:200]  # an image's placeholder is added on a line of its own
        if typed := next((each for each in reversed(self._typed) if start in each[0]), None):
            self._typed.remove(typed)
            self._live.append((prompt.id, typed[1]))
            if typed[1] == self._offered_at and not self._offered_id:
                self._identify(prompt)

    def _is_current(self, shift: Shift) -> bool:
        number = dict(self._live).get(shift.prompt.id)
        return number is not None and number >= self._offered_at and self._prompts - number < _PROMPTS_SHOWN

    def _consider(self, shift: Shift) -> None:
        if not self._is_current(shift):
            if shift.is_sure:
                self._topics.accept(shift)  # so that the next offer names the right topic
            return
        is_settled = shift.is_announced and self.can_ask  # a question would be paid for, and tell nothing
        asks = not is_settled and self._questions + 1 <= _SHARE_ASKED * self._prompts + _ASKED_IN_ADVANCE
        if asks:
            self._question, self._questions = shift.question, self._questions + 1
        if asks and self.can_ask:
            self._awaited[shift.prompt.id] = shift
        elif shift.is_sure:
            self._open(shift)

    def _open(self, shift: Shift) -> None:
        self._topics.accept(shift)
        if not self._offered_id or shift.prompt.id != self._offered_id:
            self._show(shift)
            self._identify(shift.prompt)

    def _show(self, shift: Shift) -> None:
        self._offered_id, self._offered_at, self._awaited = "", self._prompts, {}
        text = f"You've been working on {shift.old} for ~{plural(shift.prompts, 'turn')}. Starting {shift.new}?"
        self.offer = Offer("fork", text, _CHOICES, {"from": shift.old, "to": shift.new, "turn": shift.prompt.turn})

    def _identify(self, prompt: en.Prompt) -> None:
        """A prompt has no id until its entry comes. The offer is changed in place, so that it is not shown twice."""
        self._offered_id = prompt.id
        if self.offer:
            self.offer.details |= {"uuid": prompt.id, "turn": prompt.turn}
