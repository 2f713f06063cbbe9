"""A turn, from its prompt to its end. The end of a tool batch is where most things are decided."""

from wrapclaude.core.fork import ForkOffer
from wrapclaude.core.handlers import thresholds, topics
from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import Notice, Outputs
from wrapclaude.model.effects import Effect, Log, Remember


def prompted(state: State, event: e.Prompted) -> Outputs:
    outputs: Outputs = []
    if event.by_user:
        state.handoff.user_took_over(state.window)
        state.window.plan.withdraw()
        state.conversation.goal = ""
        outputs = topics.tell(state, lambda fork: fork.prompted(event.text, state.history.turn + 1))
    is_cold = state.is_cold and state.hands_off_when_cold and state.may_hand_off
    return outputs + _for_model(state) + state.handoff.prompted(state.situation(), is_cold)


def started(state: State, event: e.TurnStarted) -> Outputs:
    state.turn_running, state.window.has_lapsed, conversation = True, False, state.conversation
    if not conversation.goal or state.handoff.state.job:
        return []
    goal, conversation.goal = conversation.goal, ""
    return [Remember("words", goal)]


def batch_ended(state: State, event: e.BatchEnded) -> Outputs:
    outputs, slow = thresholds.pass_those_due(state)
    if slow := slow or state.window.plan.save_if_found():
        return [*outputs, _and_again(slow, event)]
    # What a hook has just asked for, such as saving memory, needs this context: it gets one step in it.
    if state.meter.can_wait and not state.handoff.in_progress and (told := _for_model(state)):
        return outputs + told
    outputs += _say_if_crowded(state) + state.handoff.batch_ended(state.situation())
    return outputs if state.handoff.state.job else outputs + _for_model(state)


def answered(state: State, event: e.Answered) -> Outputs:
    # Work that has just finished needs no plan, so that threshold waits for the next turn.
    outputs, slow = thresholds.pass_those_due(state, but="plan")
    if slow:
        return [*outputs, _and_again(slow, event)]
    if any(tell.urgent for tell in state.conversation.for_model):
        outputs += _for_model(state)
    return outputs


def ended(state: State, event: e.TurnEnded) -> Outputs:
    if slow := state.window.plan.save_if_found():
        return [_and_again(slow, event)]
    state.turn_running, outcome = False, event.outcome
    outputs = [Log("turn_ended", {"outcome": outcome}), *_say_if_crowded(state)]
    outputs += topics.tell(state, ForkOffer.turn_ended)
    if outcome == "aborted":
        _drop_unused_briefing(state)
    if outcome == "rejected" and not (state.handoff.attempts and state.conversation.carried_messages):
        outcome = "error"  # it is nothing that a handoff brought about
    is_full = outcome in ("too_long", "too_large")
    if is_full and state.window.paused == "failed":  # the work has stopped, so there is nothing to lose by another try
        state.window.paused = ""
    if is_full and not state.may_hand_off:
        outcome = "error"
        if state.policy.strategy != "off" and state.is_on_disk:
            full = f"The context is full, and no handoff frees it ({state.meter.baseline_parts()})."
            outputs.append(Notice("no_room", f"{full} Try /compact or /clear."))
    return outputs + state.handoff.turn_ended(outcome, state.situation())


def key_pressed(state: State, event: e.KeyPressed) -> Outputs:
    state.window.plan.stop_countdown()
    # If it interrupts the turn after all, the turn's end will say so.
    closes_a_dialog = state.activity.state == "waiting" or state.activity.may_have_dialog
    if event.is_escape and state.handoff.in_progress and not closes_a_dialog:
        state.handoff.user_took_over(state.window)
    return []


def _and_again(effect: Effect, event: e.Event) -> Effect:
    """The core never waits: it hands the event back, and takes it up again when the effect is done."""
    effect.then = event
    return effect


def _drop_unused_briefing(state: State) -> None:
    """Esc has cut short a compaction that we had answered."""
    conversation = state.conversation
    if conversation.receipt and state.can.compact and not state.handoff.is_past_return:
        conversation.receipt, conversation.carried_tokens = None, 0
        state.handoff.compaction_cancelled()


def _for_model(state: State) -> Outputs:
    told, state.conversation.for_model = state.conversation.for_model, []
    return [*told, *state.optional("plan-and-continue", lambda: state.window.plan.take_request(state.history.turn))]


def _say_if_crowded(state: State) -> Outputs:
    meter = state.meter
    if not (meter.at_red and meter.crowded) or state.policy.strategy == "off":
        return []
    holds = meter.baseline_parts()
    return [Notice("no_room", f"No handoff: it would free no room. An empty session already holds {holds}.")]
