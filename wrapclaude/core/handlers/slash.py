"""/handoff and /ctx, which also answer the offer that is open. None of it calls the model."""

from collections.abc import Callable

from wrapclaude.core.handlers import pins
from wrapclaude.core.job import Job
from wrapclaude.core.state import State
from wrapclaude.model.actions import CommandOutput, Outputs
from wrapclaude.model.effects import Log, SaveArchive
from wrapclaude.model.events import Command
from wrapclaude.model.marker import MARK
from wrapclaude.text.numbers import thousands
from wrapclaude.text.printable import printable
from wrapclaude.text.quote import users

_STILL_READING = "This session's long transcript is still being read. Try again in a few seconds."
_NO_SESSION = "Claude Code has not reported this session yet. Try again after your first prompt."
_NEED_THE_PAST = ("summary", "handoff", "compact", "go", "fork", "plan", "pin", "pins", "unpin")
_PAUSES = {
    "snoozed": "snoozed",
    "failed": "off for this window, since one failed",
    "blocked": "blocked by a PreCompact hook",
}


def command(state: State, event: Command) -> Outputs:
    choice, text = _choice_and_text(event)
    is_known = event.name == "ctx" and choice in (*_CHOICES, *_WITH_TEXT)
    log = Log("command", {"name": event.name, "choice": choice if is_known else ""})
    if not state.session.id and choice:
        return [log, CommandOutput(_NO_SESSION)]
    if state.reading_past and choice in _NEED_THE_PAST:
        return [log, CommandOutput(_STILL_READING)]
    if event.name == "handoff":
        return [log, *_hand_off_with_goal(state, text)]
    if not choice:
        return [log, CommandOutput(_report(state))]
    if choice in _WITH_TEXT:
        return [log, *_WITH_TEXT[choice](state, text)]
    if choice not in _CHOICES or text:
        return [log, CommandOutput(f"/ctx takes nothing, or one of: {', '.join([*_WITH_TEXT, *_CHOICES])}.")]
    answers, carry_out = _CHOICES[choice]
    if answers and not (state.open_offer and state.open_offer.kind == answers):
        return [log, CommandOutput("That offer is not open.")]
    return [log, *carry_out(state)]


def _choice_and_text(event: Command) -> tuple[str, str]:
    if event.name == "handoff":
        return "handoff", event.argument.strip()
    choice, text = (*event.argument.split(maxsplit=1), "", "")[:2]
    return choice.lower(), text.strip()


def _report(state: State) -> str:
    strategy = _PAUSES.get(state.window.paused, state.policy.strategy)
    handoffs = f"Handoffs so far: {state.handoffs} ({strategy}, through the {state.can.link} link)."
    spent = f", about {thousands(state.topic_tokens)} tokens" if state.topic_questions else ""
    questions = f"Topic questions: {state.topic_questions}{spent}."
    return "\n".join([*state.meter.report(), handoffs, f"{state.notes.cost()} {questions}"])


def _show(state: State) -> Outputs:
    receipt = state.conversation.last_receipt
    none_yet = "There has been no handoff since this conversation was opened. /ctx summary previews one."
    return [CommandOutput(printable(receipt.shown) if receipt else none_yet)]


def _answer(state: State, takes: bool) -> Outputs:
    offer = state.open_offer
    if not offer:
        return [CommandOutput("No offer is open.")]
    if offer.kind not in ("cold", "orange"):
        return _CHOICES[offer.choices[0 if takes else -1][1]][1](state)
    state.window.has_lapsed = False
    state.window.offers_at_orange &= offer.kind == "cold" and not takes
    return _hand_off(state, Job("asked", in_place=state.prefers_in_place)) if takes else []


def _hand_off_with_goal(state: State, goal: str) -> Outputs:
    if not goal:
        return _hand_off(state, Job("asked"))
    prompt = f"{MARK} {state.wording.goal.format(goal=users(goal))}"
    state.conversation.goal = goal
    return _hand_off(state, Job("asked", prompt))


def _hand_off(state: State, job: Job) -> Outputs:
    if state.handoff.is_past_return:
        return [CommandOutput("A handoff is already under way.")]
    state.window.plan.withdraw()
    outputs = state.handoff.request(job, state.situation())
    if state.turn_running:
        outputs.append(CommandOutput("Handing off after this step."))
    return outputs


def _snooze(state: State) -> Outputs:
    done = "No handoff in this window. Claude Code compacts it when it is full. Undo: /ctx unsnooze"
    return [CommandOutput(done), *state.handoff.snooze(state.window)]


def _unsnooze(state: State) -> Outputs:
    state.window.paused = ""
    return [CommandOutput("Handoffs are on again.")]


def _fork(state: State) -> Outputs:
    prompt = state.conversation.fork.take(state.history)
    if not prompt:
        return [CommandOutput("That request is no longer in the conversation.")]
    return _hand_off(state, Job("fork", fork_at=prompt.id))


def _continue(state: State) -> Outputs:
    if prompt := state.conversation.fork.take(state.history):
        state.history.set_aside_before = prompt.turn
    return [CommandOutput("Continuing here. The earlier topic is the first to be cut from a summary.")]


def _dismiss(state: State) -> Outputs:
    state.conversation.fork.dismiss()
    return []


def _stay(state: State) -> Outputs:
    state.window.plan.withdraw()
    return [CommandOutput("Staying here. The plan is saved.")]


_WITH_TEXT = {"pin": pins.pin, "pins": pins.listed, "unpin": pins.unpin}
# Each other argument of /ctx: the offer that must be open for it, if any, and what it does.
_CHOICES: dict[str, tuple[str, Callable[[State], Outputs]]] = {
    "show": ("", _show),
    "go": ("", lambda state: _answer(state, takes=True)),
    "no": ("", lambda state: _answer(state, takes=False)),
    "summary": ("", lambda _: [SaveArchive("preview")]),
    "snooze": ("", _snooze),
    "unsnooze": ("", _unsnooze),
    "handoff": ("", lambda state: _hand_off(state, Job("asked"))),
    "compact": ("", lambda state: _hand_off(state, Job("asked", in_place=True))),
    "fork": ("fork", _fork),
    "continue": ("fork", _continue),
    "dismiss": ("fork", _dismiss),
    "plan": ("plan", lambda state: _hand_off(state, state.window.plan.start())),
    "stay": ("plan", _stay),
}
