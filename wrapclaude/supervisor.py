"""The supervisor: every event of either link comes here, and every action leaves from here."""

import time
import traceback
from pathlib import Path

from wrapclaude.config.layers import Loaded
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.marker import MARK
from wrapclaude.context.meter import Meter
from wrapclaude.errors import cause
from wrapclaude.handoff.desk import Desk
from wrapclaude.handoff.machine import Handoff
from wrapclaude.session.display import Display
from wrapclaude.session.journal import Journal
from wrapclaude.session.marks import Marks
from wrapclaude.session.offers import CHOICES, Offers
from wrapclaude.terminal.keys import Keys
from wrapclaude.text import one_line

_LOGGED = (e.Stop, e.Squeeze, e.Restart, e.Compact, e.Summarise, e.Submit, e.AskNote, e.Offer, e.Replace, e.Brief)


class Supervisor:
    def __init__(self, loaded: Loaded, link: e.Link, keys: Keys | None, journal: Journal) -> None:
        self.policy = policy = loaded.policy
        self.journal = journal
        self.meter = Meter(policy)
        self.display = Display(link, self.meter, journal.status)
        self.desk = Desk(policy.redact, self.meter, self.display.say, journal)
        resume = f"{MARK} {policy.wording['resume']}"
        self.handoff = Handoff(policy.strategy, resume, self.desk, link, self.display.say)
        self.offers = Offers(policy, self.desk, self.handoff, link, keys)
        self.marks = Marks(loaded, link, self.meter, self.desk, self.handoff, self.offers, self.display, journal)
        self._link, self._keys = link, keys
        self._stopped_at: float | None = None  # when the handoff in progress began
        self._had_a_turn = False
        for notice in loaded.notices:
            self.display.say(notice)

    def handle(self, event: e.Event) -> list[e.Action]:
        """Never raises. After a fault, work that we had stopped goes on."""
        try:
            actions = self._dispatch(event) + self.offers.ask_at_red()
        except Exception as error:
            self.fault(error)
            actions = self.handoff.abandon()
        if isinstance(event, r.Record | e.Row) and not actions:
            return []  # these come in numbers, and always before an event that is answered
        in_progress = self.handoff.state in ("stopping", "restarting", "compacting")
        self._stopped_at = (self._stopped_at or time.monotonic()) if in_progress else None
        try:
            self.display.refresh()
        except Exception as error:
            self.fault(error)
        for action in actions:
            if isinstance(action, _LOGGED):
                self.journal.log(type(action).__name__.lower(), why=self.handoff.wish and self.handoff.wish.why)
        return self.display.take() + actions

    def settle(self) -> None:
        """Work that no event waits for, done once the link has had its answer."""
        try:
            if self.desk.conversation:
                self.desk.conversation.catch_up()
            self.journal.publish()
        except Exception as error:
            self.fault(error)

    def wants_exact_figures(self, unseen_steps: int) -> bool:
        """Whether it is worth a link's while to wait for steps that it cannot count yet."""
        near_red = self.handoff.willing and self.meter.could_be_red(unseen_steps)
        return near_red or self.handoff.wish is not None or self.offers.awaits_plan

    def continuation(self) -> str:
        """The prompt that follows the handoff in progress. Esc, pressed at any time since it began, cancels it."""
        if self._keys and self._stopped_at and self._keys.escaped_at > self._stopped_at:
            self.handoff.user_took_over()
        return self.handoff.continuation

    def finish(self, status: int, died: bool) -> str:
        """Claude has ended. If it died, save the conversation and return the line that says how to go on."""
        self.journal.log("exited", status=status)
        try:
            return f"claude died. {self.desk.salvage()}" if died and self._had_a_turn else ""
        except Exception as error:
            return f"claude died, and the conversation could not be saved ({cause(error)})."

    def fault(self, error: Exception) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        self.journal.log("fault", error=type(error).__name__, at=f"{Path(place.filename).name}:{place.lineno}")
        what = one_line(cause(error), 100)
        self.display.say(f"A fault ({what}) stopped a step of ours. Claude Code's own compaction still applies.")

    def _dispatch(self, event: e.Event) -> list[e.Action]:
        handoff, meter, conversation = self.handoff, self.meter, self.desk.conversation
        match event:
            # The size of the context
            case r.Refused():
                self.journal.log("refused", limit=event.limit)
                if window := meter.learn(event.limit):
                    self.display.say(f"The API refused less than was declared: the limit is now {window:,} tokens.")
            case r.Record():
                meter.add(event)
                if isinstance(event, r.Usage):
                    handoff.replied()
            case e.Unwritten():
                meter.gauge.unwritten = sum(map(meter.gauge.estimate, event.texts))
            case e.Limits():
                if not meter.limits or (event.usable, event.model) != (meter.limits.usable, meter.limits.model):
                    self.journal.log("limits", usable=event.usable, window=event.window, model=event.model)
                meter.set_limits(event)
            case e.Holding():
                meter.holding(event.tokens)
            case e.Arriving():
                return self._weigh(event.text)
            # The conversation
            case e.SessionStarted():
                return self._session_started(event)
            case e.Row() if conversation:
                conversation.see(event.row)
            case e.Unrecorded() if conversation:
                conversation.add_words(event.text)
            case e.NoteArrived():
                self.marks.note_arrived(event)
            # A turn
            case e.Prompted(by_user=True):
                handoff.user_took_over()
                return self.offers.prompted(event.text) + self.marks.tell()
            case e.Prompted():
                return self.marks.tell()
            case e.TurnStarted():
                handoff.turn_running = self._had_a_turn = True
            case e.BatchEnded():
                return self._batch_ended()
            case e.Answered():
                actions = self.marks.pass_those_due(turn_is_ending=True)
                return actions + (self.marks.tell() if any(tell.urgent for tell in self.marks.untold) else [])
            case e.TurnEnded():
                return self._turn_ended(event.outcome)
            case e.Activity():
                if self.journal.status.state == "waiting":
                    self._stopped_at = None  # an Esc up to now was for the dialog
                self.journal.status.state, self.journal.status.subagents = event.state, event.agents
            # A handoff
            case e.Compacting():
                self.journal.log("compacting", by_user=event.by_user)
                handoff.given_up |= meter.crowded
                return handoff.compacting(event.by_user, event.replaceable, self.policy.wording["compaction"])
            case e.Exited():
                return [restart] if (restart := self.desk.seed_again()) else []
            case e.Shed():
                self.journal.log("shed", took=event.took, how=handoff.state, why=handoff.wish and handoff.wish.why)
                self.continuation()
                return handoff.shed_done(event.took)
            # The user's commands
            case e.Command():
                self.journal.log("command", name=event.name, choice=event.argument if event.argument in CHOICES else "")
                return self.offers.command(event.name, event.argument, self._report)
            case e.Woken():
                return self.offers.woken()
        return []

    def _session_started(self, event: e.SessionStarted) -> list[e.Action]:
        self.journal.log("session", id=event.id, source=event.source, link=self._link.name)
        status = self.journal.status
        if event.id == status.session and event.source == "resume":  # as when the hooks link resumes it
            self.meter.gauge.restart()
            return []
        handed_off = self.handoff.state == "restarting" and event.source != "compact"
        status.handoffs += handed_off or event.source == "compact"
        status.session, status.project, self.handoff.given_up = event.id, event.cwd, False
        self.meter.new_window()
        self.display.new_window()
        self.marks.new_window()
        actions = self.offers.new_window()
        if event.source == "compact" and self.desk.conversation:
            return actions
        conversation = self.desk.open(Path(event.transcript), Path(event.cwd), handed_off)
        conversation.listeners += [self.offers.listen, self.display.listen]
        if handed_off:
            self.display.say(f"Handed off. The conversation so far is in {self.desk.archive_name}", routine=True)
            return actions
        self.marks.new_conversation()
        self.handoff.new_conversation()
        actions += self.offers.new_conversation()
        if event.source == "resume":
            conversation.catch_up()
            if conversation.lost_its_seed and (briefing := self.desk.briefing()):
                actions.append(e.Brief(briefing))
        return [*actions, e.KeepTasks(conversation.first_session if conversation.memo.seed else "")]

    def _batch_ended(self) -> list[e.Action]:
        meter, marks = self.meter, self.marks
        waiting = len(marks.untold)
        actions = marks.pass_those_due(turn_is_ending=False) + self.offers.review()
        # What a hook has just asked for, such as saving memory, needs this context: it gets one step in it.
        if meter.can_wait and len(marks.untold) > waiting and self.handoff.state == "working":
            return actions + marks.tell()
        actions += self.handoff.batch_ended(self._red(), meter.can_wait, meter.gauge.tokens)
        return actions + (marks.tell() if self.handoff.state == "working" else [])

    def _turn_ended(self, outcome: str) -> list[e.Action]:
        self.journal.log("turn_ended", outcome=outcome)
        if outcome == "too_long" and (self.meter.crowded or not self.handoff.willing):
            if self.policy.strategy != "off":
                holds = self.meter.baseline_parts()
                self.display.say(f"The context is full, and no handoff frees it ({holds}). Try /compact or /clear.")
            return self.handoff.turn_ended("error", red=False)
        return self.offers.review(turn_over=True) + self.handoff.turn_ended(outcome, self._red())

    def _red(self) -> bool:
        if self.meter.at_red and self.meter.crowded and self.policy.strategy != "off":
            holds = self.meter.baseline_parts()
            self.display.say(f"No handoff: it would free no room. An empty session already holds {holds}.")
        return self.meter.at_red and not self.meter.crowded

    def _weigh(self, text: str) -> list[e.Action]:
        can = self._link.abilities()
        handoff_possible = self.handoff.willing and not self.meter.crowded and (can.restart or can.compact)
        kept = self.meter.chars_kept(text, handoff_possible)
        stand_in = self.desk.spill(text, kept) if kept < len(text) else ""
        return [e.Replace(stand_in)] if stand_in else []

    def _report(self) -> str:
        strategy = "snoozed" if self.handoff.given_up else self.policy.strategy
        handoffs = f"Handoffs so far: {self.journal.status.handoffs} ({strategy}, through the {self._link.name} link)."
        return "\n".join([*self.meter.report(), handoffs, self.marks.cost_of_notes()])
