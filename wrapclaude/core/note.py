"""The note: the model's own reasons, asked for on the side shortly before red. Nothing waits for it."""

import re

from wrapclaude.model.actions import AskNote, Tell
from wrapclaude.model.events import NoteArrived
from wrapclaude.model.marker import MARK
from wrapclaude.model.policy import Policy
from wrapclaude.model.wording import Wording
from wrapclaude.text.numbers import plural, thousands
from wrapclaude.text.quote import quoted

_NOTE = re.compile(r"<handoff-note>(.*?)(?:</handoff-note>|\Z)", re.S)
_MOST_LATE_CHARS = 4000


class Notes:
    """Words the question, finds the answer, and counts what notes have cost in this launch."""

    def __init__(self, policy: Policy, wording: Wording) -> None:
        self.policy, self._wording = policy, wording
        self._requests = self._tokens = 0

    def question(self) -> AskNote:
        return AskNote(f"{self.policy.wording['note']} {self._wording.note_format}")

    def read(self, arrived: NoteArrived) -> str:
        self._requests += 1
        self._tokens += arrived.tokens
        found = _NOTE.search(arrived.text)
        return found[1].strip() if found else ""

    def passed_on(self, note: str) -> Tell:
        """For a note that came after the summary was built."""
        return Tell(f"{MARK} {self._wording.late_note.format(note=quoted(note, _MOST_LATE_CHARS))}")

    def cost(self) -> str:
        spent = f", {thousands(self._tokens)} tokens" if self._requests else ""
        return f"Notes: {plural(self._requests, 'request')}{spent}."
