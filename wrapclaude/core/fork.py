"""The offer of a new session when the topic changes."""

from wrapclaude.core.topics import Shift, Topics
from wrapclaude.model import entries as en
from wrapclaude.model.actions import Offer
from wrapclaude.model.history import History
from wrapclaude.text.numbers import plural

_PROMPTS_SHOWN = 2  # an offer that is passed over this many times goes away
_CHOICES = [("Fork to new session", "fork"), ("Continue here", "continue"), ("Dismiss", "dismiss")]


class ForkOffer:
    """Follows one conversation's topics, and has an offer open when the user's latest prompt left one."""

    def __init__(self) -> None:
        self.offer: Offer | None = None
        self._topics = Topics()
        self._shift: Shift | None = None  # the last that was offered
        self._latest_prompt = ""
        self._prompts_since = 0

    def prompted(self, text: str, turn: int) -> None:
        self._latest_prompt = text.strip()
        self._prompts_since += 1
        if self._prompts_since >= _PROMPTS_SHOWN:
            self.offer = None
        if not text.startswith("/") and (shift := self._topics.peek(en.Prompt(turn, self._latest_prompt))):
            self._consider(shift)

    def listen(self, entry: en.Entry) -> None:
        for shift in self._topics.add(entry):
            self._consider(shift)

    def turn_ended(self) -> None:
        for shift in self._topics.conclude():
            self._consider(shift)

    def dismiss(self) -> None:
        self.offer = None
        self._topics.dismiss()

    def take(self, history: History) -> en.Prompt | None:
        """Close the offer, and find the prompt that began the new topic."""
        self.offer = None
        start = self._shift.prompt.text[:500] if self._shift else None
        return next((prompt for prompt in reversed(history.prompts()) if prompt.text[:500] == start), None)

    def _consider(self, shift: Shift) -> None:
        is_old = shift.prompt.text[:200] not in self._latest_prompt  # as in a conversation that is resumed
        if is_old or (self._shift and self._shift.prompt.text == shift.prompt.text):
            return
        self._shift, self._prompts_since = shift, 0
        question = f"You've been working on {shift.old} for ~{plural(shift.prompts, 'turn')}. Starting {shift.new}?"
        self.offer = Offer("fork", question, _CHOICES, {"from": shift.old, "to": shift.new})
