"""The supervisor: every event of either link comes here, and every action leaves from here."""

import re
import time
import traceback
from pathlib import Path

from wrapclaude import threshold_hooks
from wrapclaude.config.layers import Loaded
from wrapclaude.config.schema import Hook, Threshold
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.marker import MARK
from wrapclaude.context.meter import Meter
from wrapclaude.errors import cause
from wrapclaude.handoff.desk import Desk, Sizes
from wrapclaude.handoff.machine import Handoff
from wrapclaude.handoff.quoting import inert, quoted
from wrapclaude.handoff.summary import TEMPLATES
from wrapclaude.journal import Journal
from wrapclaude.offers import CHOICES, Offers
from wrapclaude.terminal.keys import Keys
from wrapclaude.text import one_line, plural, thousands

_NOTE = re.compile(r"<handoff-note>(.*?)(?:</handoff-note>|\Z)", re.S)
_STAND_IN_CHARS = (900, 3000)  # the least and the most of a spilled text that the model is given
_LOGGED = (e.Stop, e.Squeeze, e.Restart, e.Compact, e.Summarise, e.Submit, e.AskNote, e.Offer, e.Replace, e.Brief)


class Supervisor:
    def __init__(self, loaded: Loaded, link: e.Link, keys: Keys | None, journal: Journal) -> None:
        self.policy, self._claims, self._link, self._keys, self.journal = (
            loaded.policy,
            loaded.claims,
            link,
            keys,
            journal,
        )
        self.meter = Meter(self.policy)
        self.desk = Desk(self.policy.redact, self._sizes, self._say, journal)
        self.handoff = Handoff(
            self.policy.strategy, f"{MARK} {self.policy.wording['resume']}", self.desk, link.abilities
        )
        self.offers = Offers(self.policy, self.desk, self.handoff, link, keys)
        self._notices = list(loaded.notices)
        self._said: set[str] = set()
        self._untold: list[e.Tell] = []
        self._shown = self._gauge_line = e.Show("", "")
        self._stopped_at = float("inf")
        self._windows = 0
        self._had_a_turn = False
        self._note_window = self._notes = self._note_tokens = 0

    def handle(self, event: e.Event) -> list[e.Action]:
        try:
            actions = self._dispatch(event) + self.offers.ask_at_red()
        except Exception as error:
            self.fault(error)
            actions = self.handoff.abandon()
        if isinstance(event, r.Record | e.Row) and not actions:
            return []  # these come in numbers, and always before an event that is answered
        try:
            self._display(actions)
        except Exception as error:
            self.fault(error)
        notices, self._notices = [e.Notice(one_line(line, 400)) for line in self._notices], []
        shown, self._shown = self._shown, self._gauge_line
        return [*notices, *[self._shown] * (shown != self._shown), *(a for a in actions if not isinstance(a, e.Notice))]

    def settle(self) -> None:
        """Work that no event waits for, done once the link has had its answer."""
        try:
            if conversation := self.desk.conversation:
                conversation.catch_up()
            self.journal.publish()
        except Exception as error:
            self.fault(error)

    def wants_exact_figures(self, unseen_steps: int) -> bool:
        """Whether it is worth a link's while to wait for steps that it cannot count yet."""
        scale, gauge = self.meter.scale, self.meter.gauge
        near_red = bool(
            scale and gauge.tokens + unseen_steps * gauge.largest_step >= scale.red and self.handoff.willing
        )
        return near_red or self.handoff.wish is not None or self.offers.awaits_plan

    def continuation(self) -> str:
        if self._keys and self._keys.escaped_at > self._stopped_at:
            self.handoff.user_took_over()
        return self.handoff.continuation

    def finish(self, status: int, died: bool) -> str:
        """Claude has ended. If it died, save the conversation and return the line that says how to go on."""
        self.journal.log("exited", status=status)
        conversation = self.desk.conversation
        try:
            if not (died and conversation and self._had_a_turn):
                return ""
            conversation.catch_up(to_the_end=True)
            seed = conversation.memo.seed
            # A session that was only just handed to may have nothing to resume, and its predecessor is saved.
            is_new = seed is not None and not (conversation.reader.has_replies and conversation.transcript.exists())
            path = self.desk.archive if is_new else self.desk.save()
            saved = f" The conversation is saved in {self._short(path)}." if path else ""
            return f"claude died.{saved} Resume it with: wrapclaude --resume {seed.previous if seed and is_new else conversation.session}"
        except Exception as error:
            return f"claude died, and the conversation could not be saved ({cause(error)})."

    def fault(self, error: Exception) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        self.journal.log("fault", error=type(error).__name__, at=f"{Path(place.filename).name}:{place.lineno}")
        self._say(
            f"A fault ({one_line(cause(error), 100)}) stopped a step of ours. Claude Code's own compaction still applies."
        )

    def _dispatch(self, event: e.Event) -> list[e.Action]:
        handoff, meter = self.handoff, self.meter
        match event:
            case r.Refused():
                self.journal.log("refused", limit=event.limit)
                if window := meter.learn(event.limit):
                    self._say(
                        f"The window is smaller than declared: the limit is taken as {window:,} tokens from now on."
                    )
            case r.Record():
                meter.add(event)
                if isinstance(event, r.Usage):
                    handoff.replied()
            case e.Row():
                if self.desk.conversation:
                    self.desk.conversation.see(event.row)
            case e.Arriving():
                return self._weigh(event)
            case e.Unwritten():
                meter.gauge.unwritten = sum(map(meter.gauge.estimate, event.texts))
            case e.Limits():
                if not meter.limits or (event.usable, event.model) != (meter.limits.usable, meter.limits.model):
                    self.journal.log("limits", usable=event.usable, window=event.window, model=event.model)
                meter.set_limits(event)
            case e.Holding():
                meter.holding(event.tokens)
            case e.BatchEnded():
                return self._batch_ended()
            case e.Answered():
                actions = self._pass_marks(turn_is_ending=True)
                return actions + (self._tell() if any(tell.urgent for tell in self._untold) else [])
            case e.TurnEnded():
                self.journal.log("turn_ended", outcome=event.outcome)
                if event.outcome == "too_long" and not (handoff.willing and not meter.crowded):
                    return self._stuck()
                return self.offers.review(turn_over=True) + handoff.turn_ended(event.outcome, self._red())
            case e.TurnStarted():
                handoff.turn_running = self._had_a_turn = True
            case e.Prompted(by_user=True):
                handoff.user_took_over()
                return self.offers.prompted(event.text) + self._tell()
            case e.Prompted():
                return self._tell()
            case e.SessionStarted():
                return self._session_started(event)
            case e.Compacting():
                self.journal.log("compacting", by_user=event.by_user)
                handoff.given_up |= meter.crowded
                return handoff.compacting(event.by_user, event.replaceable, self.policy.wording["compaction"])
            case e.Exited():
                return [restart] if (restart := self.desk.seed_again()) else []
            case e.Shed():
                self.journal.log("shed", took=event.took, how=handoff.state, why=handoff.wish and handoff.wish.why)
                self.continuation()  # which Esc may have cancelled
                self._stopped_at = float("inf")
                return handoff.shed_done(event.took)
            case e.NoteArrived():
                self._note_arrived(event)
            case e.Command():
                self.journal.log("command", name=event.name, choice=event.argument if event.argument in CHOICES else "")
                return self.offers.command(event.name, event.argument, self._report)
            case e.Woken():
                return self.offers.woken()
            case e.Activity():
                self.journal.status.state, self.journal.status.subagents = event.state, event.agents
        return []

    def _session_started(self, event: e.SessionStarted) -> list[e.Action]:
        self.journal.log("session", id=event.id, source=event.source, link=self._link.name)
        if event.source == "rewind":
            return []
        handed_off = self.handoff.state == "restarting" and event.source != "compact"
        self.meter.new_window()
        self._windows += 1
        self._said.clear()
        self.handoff.given_up = False
        self.journal.status.handoffs += handed_off or event.source == "compact"
        actions = self.offers.new_window()
        if event.source == "compact" and self.desk.conversation:
            return actions
        conversation = self.desk.open(Path(event.transcript), Path(event.cwd), handed_off)
        conversation.listeners += [self.offers.listen, self._follow_branch]
        self.journal.status.session, self.journal.status.project = event.id, event.cwd
        if handed_off and self.desk.archive:
            self._say(f"Handed off. The conversation so far is in {self._short(self.desk.archive)}")
            return actions
        self._untold, self._note_window = [], -1
        self.handoff.new_conversation()
        actions += self.offers.new_conversation()
        if event.source == "resume":
            conversation.catch_up()
            if conversation.lost_its_seed and (briefing := self.desk.briefing()):
                actions.append(e.Brief(briefing))
        return [*actions, e.KeepTasks(conversation.first_session if conversation.memo.seed else "")]

    def _batch_ended(self) -> list[e.Action]:
        meter = self.meter
        waiting = len(self._untold)
        actions = self._pass_marks(turn_is_ending=False) + self.offers.review()
        # What a hook has just asked for, such as saving memory, needs this context: it gets one step in it.
        if meter.can_wait and len(self._untold) > waiting and self.handoff.state == "working":
            return actions + self._tell()
        shedding = self.handoff.batch_ended(self._red(), meter.can_wait, meter.gauge.tokens)
        return actions + shedding + (self._tell() if self.handoff.state == "working" else [])

    def _red(self) -> bool:
        if self.meter.at_red and self.meter.crowded and self.policy.strategy != "off":
            self._say(
                f"No handoff: it would free no room. An empty session already holds {self.meter.baseline_parts()}."
            )
        return self.meter.at_red and not self.meter.crowded

    def _stuck(self) -> list[e.Action]:
        if self.policy.strategy != "off":
            self._say(
                f"The context is full, and no handoff frees it ({self.meter.baseline_parts()}). Try /compact or /clear."
            )
        return self.handoff.turn_ended("error", red=False)

    def _pass_marks(self, turn_is_ending: bool) -> list[e.Action]:
        actions: list[e.Action] = []
        for mark in self.meter.due():
            self.journal.log("threshold", kind=mark.kind, at=mark.tokens)
            if mark.kind == "yellow" or (mark.kind == "orange" and self.desk.save()):
                self._say(self.policy.wording[mark.kind])
            elif mark.hook and mark.threshold:
                self._run_hook(mark.hook, mark.threshold)
            elif mark.kind == "plan" and not turn_is_ending:
                self._untold.append(e.Tell(self.offers.ask_for_plan(), urgent=True))
            elif mark.kind == "note" and self.policy.note and self.handoff.willing and not self.meter.crowded:
                self._note_window = self._windows
                actions += [
                    e.AskNote(f"{self.policy.wording['note']} {TEMPLATES['note_format']}")
                ] * self._link.abilities().note
        return actions

    def _run_hook(self, hook: Hook, at: Threshold) -> None:
        conversation, meter = self.desk.conversation, self.meter
        assert conversation and meter.scale and meter.limits
        if hook.from_project and not self._claims.trusted():
            outcome = threshold_hooks.Outcome(trouble="has changed since `wrapclaude ctx trust`, and was not run")
        elif hook.command:
            usable = meter.scale.usable
            given = threshold_hooks.payload(
                conversation.session, conversation.transcript, self.desk.project, meter.gauge.tokens, usable,
                meter.limits.window, at.amount if at.percent else 100 * at.amount / usable,
            )  # fmt: skip
            # A project's hook runs where its scripts were checked, which is not so in a worktree.
            outcome = threshold_hooks.run(hook, given, self._claims.folder if hook.from_project else self.desk.project)
        elif hook.prompt.startswith("/") and self._link.abilities().skills:
            self.handoff.errands.append(hook.prompt)
            return
        else:
            outcome = threshold_hooks.Outcome("Run the skill " * hook.prompt.startswith("/") + hook.prompt, blocks=True)
        self.journal.log("hook", at=str(at), blocks=outcome.blocks, failed=bool(outcome.trouble))
        if outcome.trouble:
            self._say(f"The {at} hook `{one_line(str(hook), 50)}` {outcome.trouble}.")
        if outcome.text:
            template = TEMPLATES["hook_feedback" if outcome.blocks else "hook_output"]
            self._untold.append(e.Tell(template.format(threshold=at, text=inert(outcome.text)), outcome.blocks))

    def _note_arrived(self, event: e.NoteArrived) -> None:
        self._notes, self._note_tokens = self._notes + 1, self._note_tokens + event.tokens
        self.journal.log("note", answered=bool(event.text), cost=event.tokens)
        text = found[1].strip() if (found := _NOTE.search(event.text)) else ""
        if text and self.desk.conversation and self._note_window >= 0:
            self.desk.conversation.note(text)
            if self._note_window != self._windows or self.handoff.state == "restarting":
                self._untold.append(e.Tell(TEMPLATES["late_note"].format(note=quoted(self.desk.clean(text), 4000))))

    def _weigh(self, arriving: e.Arriving) -> list[e.Action]:
        can = self._link.abilities()
        room = self.meter.room(self.handoff.willing and not self.meter.crowded and (can.restart or can.compact))
        least, most = _STAND_IN_CHARS
        if room is None or len(arriving.text) < 2 * least or self.meter.gauge.estimate(arriving.text) <= room:
            return []
        stand_in = self.desk.spill(arriving.text, max(least, min(most, room // 4, len(arriving.text) // 3)))
        return [e.Replace(stand_in)] if stand_in else []

    def _tell(self) -> list[e.Action]:
        untold, self._untold = self._untold, []
        return [*untold]

    def _sizes(self, unread: str) -> Sizes:
        return Sizes(self.meter.summary_chars(), self.meter.carried_chars(unread))

    def _report(self) -> str:
        handoffs = "snoozed" if self.handoff.given_up else self.policy.strategy
        facts = f"Handoffs so far: {self.journal.status.handoffs} ({handoffs}, through the {self._link.name} link)."
        notes = f"Notes: {plural(self._notes, 'request')}, {thousands(self._note_tokens)} tokens."
        return "\n".join([*self.meter.report(), facts, notes])

    def _say(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self._notices.append(line)

    def _short(self, path: Path) -> Path:
        return path.relative_to(self.desk.project) if path.is_relative_to(self.desk.project) else path

    def _follow_branch(self, record: r.Record) -> None:
        if isinstance(record, r.Place):
            self.journal.status.branch = record.branch

    def _display(self, actions: list[e.Action]) -> None:
        meter, status = self.meter, self.journal.status
        tokens, scale = meter.gauge.tokens, meter.scale
        status.tokens, status.tokens_per_step, status.link = tokens, round(meter.gauge.growth), self._link.name
        if scale and meter.limits:
            status.model, status.usable, status.level = meter.limits.model, scale.usable, scale.level(tokens)
            status.percent, status.steps_to_red = (
                round(scale.percent(tokens), 1),
                scale.steps_to_red(tokens, meter.gauge.growth),
            )
        for action in actions:
            if isinstance(action, _LOGGED):
                self.journal.log(type(action).__name__.lower(), why=self.handoff.wish and self.handoff.wish.why)
            if isinstance(action, e.Stop | e.Restart | e.Compact):
                self._stopped_at = min(self._stopped_at, time.monotonic())
            elif isinstance(action, e.Submit):
                self._stopped_at = float("inf")
            elif isinstance(action, e.Notice):
                self._say(action.text)
        self._gauge_line = e.Show(meter.line(), status.level)
