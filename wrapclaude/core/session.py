"""The core's one door."""

from collections.abc import Callable
from typing import Any

from wrapclaude.core import display
from wrapclaude.core.handlers import freeing, sessions, size, slash, spill, subagents, thresholds, tools, topics, turns
from wrapclaude.core.state import State, reported
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.actions import Outputs
from wrapclaude.model.effects import Effect, Log, SaveArchive
from wrapclaude.model.policy import Policy
from wrapclaude.model.status import Hints
from wrapclaude.model.wording import Wording

HANDLERS: dict[type[e.Event], Callable[[State, Any], Outputs]] = {
    e.Abilities: sessions.abilities_changed,
    e.Activity: sessions.activity_changed,
    e.StorageForbidden: sessions.storage_forbidden,
    e.SessionStarted: sessions.started,
    e.ConversationOpened: sessions.opened,
    e.Recorded: sessions.recorded,
    e.RecallAsked: tools.recall_asked,
    e.Recalled: tools.recalled,
    e.ContextAsked: tools.context_asked,
    e.SubagentCompacting: subagents.compacting,
    e.SubagentHandedOff: subagents.handed_off,
    e.TopicJudged: topics.judged,
    e.CacheLapsed: size.cache_lapsed,
    e.PolicyChanged: thresholds.policy_changed,
    e.Limits: size.limits_reported,
    e.Readings: size.readings_taken,
    e.ContextSize: size.size_reported,
    e.PendingResults: size.results_pending,
    e.RequestRefused: size.request_refused,
    e.Arriving: spill.arriving,
    e.Written: spill.written,
    e.Prompted: turns.prompted,
    e.TurnStarted: turns.started,
    e.BatchEnded: turns.batch_ended,
    e.Answered: turns.answered,
    e.TurnEnded: turns.ended,
    e.KeyPressed: turns.key_pressed,
    e.HookFinished: thresholds.hook_finished,
    e.NoteArrived: thresholds.note_arrived,
    e.TimerFired: thresholds.timer_fired,
    e.Command: slash.command,
    e.CompactionStarting: freeing.compaction_starting,
    e.CompactionBlocked: freeing.compaction_blocked,
    e.Saved: freeing.saved,
    e.SaveFailed: freeing.save_failed,
    e.GitRead: freeing.git_read,
    e.ClaudeExited: freeing.claude_exited,
    e.ContextFreed: freeing.context_freed,
    e.Notify: lambda _, event: [a.Notice(event.kind, event.text)],
    e.Fault: lambda _, fault: reported(fault),
}
_LOGGED: dict[type, str] = {
    a.StopTurn: "stop", a.CompactMidTurn: "compact_mid_turn", a.Restart: "restart", a.Compact: "compact",
    a.Submit: "submit", a.AskNote: "ask_note", a.Offer: "offer", a.Replace: "replace", a.Brief: "brief",
}  # fmt: skip
# A fault at one of these leaves the handoff with nothing to wait for.
_STEPS_OF_A_HANDOFF = (e.Saved, e.SaveFailed, e.GitRead, e.TurnEnded, e.ContextFreed)
_ANY_NUMBER = 1 << 30


class Session:
    """Owns all the state of one wrapped claude, and answers each event with actions and effects."""

    def __init__(self, policy: Policy, wording: Wording) -> None:
        self.state = State(policy, wording)
        self._display = display.Display()

    def handle(self, event: e.Event) -> Outputs:
        """Never raises. After a fault, work that we had stopped goes on."""
        state = self.state
        try:
            outputs = HANDLERS[type(event)](state, event)
        except Exception as error:
            outputs = reported(e.Fault.of(error))
            if isinstance(event, e.TurnEnded):
                state.turn_running = False
            if isinstance(event, _STEPS_OF_A_HANDOFF) and state.handoff.state.job:
                outputs += state.handoff.give_up(state.situation())
        outputs += state.optional("the gauge's display", lambda: self._display.refresh(state))
        return [each for output in outputs for each in self._completed(output)]

    @property
    def wants_every_key(self) -> bool:
        return self.state.window.plan.is_counting_down

    def hints(self) -> Hints:
        state = self.state
        meter, plan, handoff = state.meter, state.window.plan, state.handoff
        safe_steps = meter.steps_short_of_red() if state.may_hand_off else _ANY_NUMBER
        return Hints(
            tokens=meter.gauge.tokens,
            usable=meter.scale.usable if meter.scale else _ANY_NUMBER,
            accepted=meter.gauge.accepted,
            steps=meter.gauge.steps,
            safe_chars=meter.safe_chars(),
            safe_unseen_steps=0 if handoff.state.job or plan.is_awaited else safe_steps,
            quiet_below=state.quiet_below,
            falls_short=meter.falls_short,
            wants_every_row=plan.is_awaited,
            reading_past=state.reading_past,
            turn_running=state.turn_running,
            restarting=handoff.is_restarting,
            continuation=handoff.continuation,
        )

    def _completed(self, output: a.Action | Effect) -> Outputs:
        """Add what every output of a kind needs, so that no handler has to remember it."""
        state = self.state
        if isinstance(output, a.Notice):
            return display.deliver(output, state)
        if isinstance(output, SaveArchive):
            output.set_aside_before = state.history.set_aside_before
        elif isinstance(output, Log):
            output.fields = {"tokens": state.window.gauge.tokens, **output.fields}
        elif name := _LOGGED.get(type(output)):
            job = state.handoff.state.job
            return [*self._completed(Log(name, {"why": job and job.reason})), output]
        return [output]
