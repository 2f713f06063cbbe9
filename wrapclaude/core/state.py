"""All that a Session knows, grouped by how long it lasts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from wrapclaude.core import offers, ties
from wrapclaude.core.capacity import Capacity
from wrapclaude.core.fork import ForkOffer
from wrapclaude.core.gauge import Gauge
from wrapclaude.core.handoff import Asking, Handoff, Situation
from wrapclaude.core.meter import Meter
from wrapclaude.core.note import Notes
from wrapclaude.core.plan import PlanAndContinue
from wrapclaude.core.receipt import Receipt
from wrapclaude.core.window import Window
from wrapclaude.model.actions import Notice, Offer, Outputs, Tell
from wrapclaude.model.effects import Log
from wrapclaude.model.entries import Seed
from wrapclaude.model.events import Abilities, Activity, Checkout, Fault, SessionStarted, StorageForbidden
from wrapclaude.model.history import History
from wrapclaude.model.marker import MARK
from wrapclaude.model.policy import Policy, Strategy
from wrapclaude.model.wording import Wording
from wrapclaude.text.shorten import one_line

type Part = Literal["warnings and hooks", "the note", "plan-and-continue", "the fork offer", "the gauge's display"]

_LEAST_COLD_TOKENS = 100_000  # below this, a handoff saves too little


@dataclass
class Conversation:
    """All that outlives a handoff, and ends when the user clears the conversation or resumes another."""

    handoff: Handoff
    history: History = field(default_factory=History)
    fork: ForkOffer = field(default_factory=ForkOffer)
    for_model: list[Tell] = field(default_factory=list)  # given at its next step
    goal: str = ""  # given to /handoff. It is on record only once the user's hooks have let its prompt pass.
    pins: list[str] = field(default_factory=list)
    handoffs: int = 0
    receipt: Receipt | None = None  # of the briefing that is on its way
    last_receipt: Receipt | None = None  # of the one that this window began with
    note_asked: bool = False
    task_list: str = ""  # the id under which Claude Code keeps the chain's tasks
    archive: str = ""  # the latest
    checkout: Checkout | None = None  # as git last gave it
    carried_tokens: int = 0  # on their way into the next window
    carried_messages: bool = False  # the last handoff kept messages as they were
    lost: list[str] = field(default_factory=list)  # to the new session that was last asked for
    seed: Seed | None = None  # of the new session that was last asked for


class State:
    """What lasts for the whole launch, with the conversation and the window of the moment."""

    def __init__(self, policy: Policy, wording: Wording) -> None:
        self.policy, self.wording = policy, wording
        self.capacity = Capacity(policy)
        self.notes = Notes(policy, wording)
        self.handoffs = 0
        self.subagent_handoffs: Counter[str] = Counter()
        self.topic_questions = self.topic_tokens = 0
        self._broken: set[Part] = set()

        self.can = Abilities()
        self.not_stored: StorageForbidden | None = None
        self.session = SessionStarted("", "", "", "new")
        self.activity = Activity("idle", 0)
        self.turn_running = False
        self.reading_past = False  # the gauge is still going through a resumed session's earlier sizes

        self.window = Window(Gauge(), PlanAndContinue(policy, wording))
        self.new_conversation()

    def new_window(self) -> None:
        self.window = Window(self.window.gauge.emptied(), PlanAndContinue(self.policy, self.wording))

    def new_conversation(self) -> None:
        self.conversation = Conversation(Handoff(*self._handoff_settings()))

    def follow(self, policy: Policy) -> None:
        """The user has changed the policy. Each part that holds it is given the new one."""
        self.policy = self.notes.policy = self.window.plan.policy = self.capacity.policy = policy
        self.handoff.configure(*self._handoff_settings())
        if self.capacity.scale:
            self.capacity.declare(self.capacity.limits)

    def _handoff_settings(self) -> tuple[Strategy, str, str]:
        return self.policy.strategy, f"{MARK} {self.policy.wording['resume']}", f"{MARK} {self.wording.after_skill}"

    @property
    def handoff(self) -> Handoff:
        return self.conversation.handoff

    @property
    def history(self) -> History:
        return self.conversation.history

    @property
    def meter(self) -> Meter:
        return Meter(self.capacity, self.window.gauge)

    @property
    def may_hand_off(self) -> bool:
        return self.handoff.is_willing(self.window) and not self.meter.crowded and self.is_on_disk

    @property
    def quiet_below(self) -> int:
        """Where the next threshold lies, or 0 while something else waits for the end of a step."""
        scale = self.capacity.scale
        is_awaited = self.handoff.state.job or self.window.plan.is_awaited or self.conversation.for_model
        return 0 if not scale or self.reading_past or is_awaited else self.window.passed.next_at(scale)

    @property
    def is_on_disk(self) -> bool:
        """Whether there is any record of the conversation, ours or Claude Code's. Nothing is shed without one."""
        return not self.not_stored or self.not_stored.has_transcript

    @property
    def offers_forks(self) -> bool:
        return self.policy.fork_offer != "off" and not self.can.headless and self.is_on_disk

    @property
    def open_offer(self) -> Offer | None:
        if isinstance(self.handoff.state, Asking):
            return offers.at_red(self.can.compact)
        if offer := self.window.plan.offer:
            return offer
        may_offer = self.may_hand_off and not (self.can.headless or self.handoff.state.job)
        if may_offer and self.is_cold and not self.hands_off_when_cold:
            return offers.at_cold_cache(self.window.gauge.tokens, self.prefers_in_place)
        if self.offers_forks and (offer := self.conversation.fork.offer):
            return offer
        return offers.at_orange(self.prefers_in_place) if may_offer and self.window.offers_at_orange else None

    @property
    def prefers_in_place(self) -> bool:
        return self.can.compact and self.policy.strategy != "restart"

    @property
    def is_cold(self) -> bool:
        """Whether the next request would pay to write a large context to the cache again."""
        is_large = self.window.gauge.tokens >= _LEAST_COLD_TOKENS
        return self.window.has_lapsed and is_large and self.policy.cold_cache != "off"

    @property
    def hands_off_when_cold(self) -> bool:
        return self.policy.cold_cache == "auto" and self.can.compact_mid_turn

    @property
    def archive_name(self) -> str:
        """The latest archive, as the user would look for it."""
        archive, project = self.conversation.archive, self.session.project
        is_inside = archive.startswith((f"{project}/", f"{project}\\"))
        return archive[len(project) + 1 :] if is_inside else archive

    def situation(self) -> Situation:
        meter = self.meter
        at_red = meter.at_red and not meter.crowded and not self.reading_past and self.is_on_disk
        return Situation(self.window, self.can, self.turn_running, at_red, meter.can_wait, self.ties)

    def ties(self) -> list[str]:
        return ties.of(self.history, self.can)

    def optional(self, part: Part, work: Callable[[], Outputs | None]) -> Outputs:
        """Do the work of a part that a handoff can do without. A fault turns off that part alone."""
        if part in self._broken:
            return []
        try:
            return work() or []
        except Exception as error:
            self._broken.add(part)
            return reported(Fault.of(error), f"turned off {part}")


def reported(fault: Fault, outcome: str = "stopped a step of ours") -> Outputs:
    what = one_line(f"{fault.kind}: {fault.message}", 100)
    notice = Notice("fault", f"A fault ({what}) {outcome}. The session goes on.")
    return [Log("fault", {"error": fault.kind, "at": fault.place}), notice]
