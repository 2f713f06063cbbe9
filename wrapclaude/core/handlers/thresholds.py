"""On the way to red: the warnings, the user's hooks, the plan and the note."""

from functools import partial

from wrapclaude.core.job import Job
from wrapclaude.core.scale import Trigger
from wrapclaude.core.state import Part, State
from wrapclaude.model import events as e
from wrapclaude.model.actions import Notice, Outputs, Tell, Wake
from wrapclaude.model.effects import CatchUp, Effect, Log, Remember, RunHook, SaveArchive
from wrapclaude.model.marker import MARK
from wrapclaude.model.policy import Threshold
from wrapclaude.text.quote import inert
from wrapclaude.text.shorten import one_line

_PARTS: dict[str, Part] = {"plan": "plan-and-continue", "note": "the note"}


def pass_those_due(state: State, but: str = "") -> tuple[Outputs, Effect | None]:
    """In order, up to the first that is slow. Its effect is given apart, since the rest must wait for it."""
    outputs: Outputs = []
    scale, window = state.capacity.scale, state.window
    if not scale or state.reading_past:
        return outputs, None
    while trigger := window.passed.take_next(scale, window.gauge.tokens, but):
        outputs.append(Log("threshold", {"kind": trigger.kind, "at": trigger.tokens}))
        part = _PARTS.get(trigger.kind, "warnings and hooks")
        for output in state.optional(part, partial(_pass, state, trigger)):
            if isinstance(output, Effect) and output.holds:
                return outputs, output
            outputs.append(output)
    return outputs, None


def _pass(state: State, trigger: Trigger) -> Outputs:
    if trigger.hook and trigger.threshold:
        return [RunHook(trigger.hook, trigger.threshold, _hook_input(state, trigger.threshold))]
    match trigger.kind:
        case "yellow":
            return [Notice("yellow", state.policy.wording["yellow"])]
        case "orange":
            state.window.offers_at_orange = True
            return [SaveArchive("orange")]
        case "plan":
            state.window.plan.make_due()
            return [CatchUp()]  # so that nothing from before the request is taken for the answer
        case "note" if state.may_hand_off and state.can.note:
            state.window.note_asked = state.conversation.note_asked = True
            return [state.notes.question()]
    return []


def _hook_input(state: State, at: Threshold) -> dict[str, object]:
    """The fields of both public proposals for this hook, which is why some are there twice."""
    scale, tokens = state.capacity.scale, state.window.gauge.tokens
    assert scale
    threshold = round(float(at.amount if at.percent else scale.percent(at.tokens(scale.usable))), 1)
    percent = round(scale.percent(tokens), 1)
    return {
        "session_id": state.session.id,
        "transcript_path": state.session.transcript,
        "cwd": state.session.project,
        "hook_event_name": "ContextThreshold",
        "context_usage_pct": percent,
        "usage_percent": percent,
        "context_used_tokens": tokens,
        "token_count": tokens,
        "context_max_tokens": scale.usable,
        "context_window_size": scale.usable,
        "threshold_percent": int(threshold) if threshold.is_integer() else threshold,
        "model_context_window": state.capacity.limits.window,
    }


def policy_changed(state: State, event: e.PolicyChanged) -> Outputs:
    # What was set up at the launch, and what has been stored so far, cannot follow.
    state.follow(event.policy._replace(link=state.policy.link, redact=state.policy.redact))
    if scale := state.capacity.scale:
        state.window.passed.fall_to(scale, state.window.gauge.tokens)
        state.window.passed.skip_hooks_below(scale, state.window.gauge.tokens)
        state.window.offers_at_orange &= state.window.gauge.tokens >= scale.orange
    return [Log("policy_changed")]


def hook_finished(state: State, event: e.HookFinished) -> Outputs:
    outputs: Outputs = [Log("hook", {"at": str(event.at), "blocks": event.blocks, "failed": bool(event.trouble)})]
    if event.trouble:
        outputs.append(Notice("hook", f"The {event.at} hook `{one_line(event.hook, 50)}` {event.trouble}."))
    if event.is_skill and state.can.skills:
        return outputs + state.handoff.request(Job("skill", skills=(event.text,)), state.situation())
    if text := f"Run the skill {event.text}" if event.is_skill else event.text:
        template = state.wording.hook_feedback if event.blocks else state.wording.hook_output
        told = template.format(threshold=event.at, text=inert(text))
        state.conversation.for_model.append(Tell(f"{MARK} {told}", urgent=event.blocks))
    return outputs


def note_arrived(state: State, event: e.NoteArrived) -> Outputs:
    def keep() -> Outputs:
        note = state.notes.read(event)
        if not note or not state.conversation.note_asked:
            return []
        is_late = not state.window.note_asked or state.handoff.is_past_return
        if is_late:
            state.conversation.for_model.append(state.notes.passed_on(note))
        return [Remember("note", note)]

    return [Log("note", {"answered": bool(event.text), "cost": event.tokens}), *state.optional("the note", keep)]


def plan_saved(state: State, plan: str, path: str) -> Outputs:
    state.window.plan.saved(plan, path)
    if state.can.headless or not state.policy.plan_wait:
        return timer_fired(state, e.TimerFired())
    return [Wake(state.policy.plan_wait)]


def timer_fired(state: State, event: e.TimerFired) -> Outputs:
    """Nobody has answered the offer of the plan, so it just happens."""
    plan = state.window.plan
    if not plan.is_counting_down:
        return []
    return state.optional("plan-and-continue", lambda: state.handoff.request(plan.start(), state.situation()))
