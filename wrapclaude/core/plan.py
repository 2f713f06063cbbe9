"""Plan-and-continue: ask for a plan of the remaining work, save it, and offer a new session that starts on it."""

import re
import textwrap
from typing import Literal

from wrapclaude.core.job import Job
from wrapclaude.model import entries as en
from wrapclaude.model.actions import Offer, Outputs, Tell
from wrapclaude.model.effects import WriteOverflow
from wrapclaude.model.marker import MARK
from wrapclaude.model.policy import Policy
from wrapclaude.model.wording import Wording
from wrapclaude.text.quote import inert, inline
from wrapclaude.text.shorten import ends

_TAGGED = re.compile(r"<remaining-plan>(.*?)</remaining-plan>", re.S)
_MOST_CHARS = 20_000


class PlanAndContinue:
    """One window's plan, from the request to the offer."""

    def __init__(self, policy: Policy, wording: Wording) -> None:
        self.policy, self._wording = policy, wording
        self._stage: Literal["idle", "due", "asked", "counting_down", "offered"] = "idle"
        self._asked_at = 0  # the turn
        self._plan = ""
        self._path = ""

    @property
    def is_awaited(self) -> bool:
        return self._stage == "asked"

    @property
    def is_counting_down(self) -> bool:
        return self._stage == "counting_down"

    @property
    def offer(self) -> Offer | None:
        if self._stage not in ("counting_down", "offered"):
            return None
        wait = self.policy.plan_wait
        question = f"A new session starts on it in {wait} s, unless you press a key."
        choices = [("Start now", "plan"), ("Stay here", "stay")]
        return Offer("plan", f"The plan for the remaining work is saved. {question}", choices)

    def make_due(self) -> None:
        self._stage = "due"

    def take_request(self, turn: int) -> Outputs:
        """For the model's next step."""
        if self._stage != "due":
            return []
        self._stage, self._asked_at = "asked", turn
        return [Tell(f"{MARK} {self.policy.wording['plan']} {self._wording.plan_format}", urgent=True)]

    def listen(self, entry: en.Entry) -> None:
        """Only the tag makes a text the plan, or its coming from the planning agent."""
        if self._stage != "asked" or entry.turn <= self._asked_at or not isinstance(entry, en.Reply | en.Report):
            return
        if tagged := _TAGGED.search(entry.text):
            self._plan = tagged[1].strip()
        elif isinstance(entry, en.Report) and entry.is_plan:
            self._plan = entry.text

    def save_if_found(self) -> WriteOverflow | None:
        if self._stage != "asked" or not self._plan:
            return None
        self._stage = "idle"
        return WriteOverflow("plan", self._plan)

    def saved(self, plan: str, path: str) -> None:
        self._stage, self._plan, self._path = "counting_down", plan, path

    def stop_countdown(self) -> None:
        if self._stage == "counting_down":
            self._stage = "offered"

    def withdraw(self) -> None:
        if self.offer:
            self._stage = "idle"

    def start(self) -> Job:
        self._stage = "idle"
        # It is work to do, so it is not quoted as data. Moved in, no line of it can pass for the user's or for ours.
        plan = textwrap.indent(inert(ends(self._plan, _MOST_CHARS, self._path)), "  ")
        section = self._wording.plan.format(path=inline(self._path, 600), plan=plan)
        return Job("plan", f"{MARK} {self._wording.carry_out_plan}", plan=section)
