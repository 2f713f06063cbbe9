"""The model's own tools: recall, and context, with which it can ask for a handoff."""

from wrapclaude.core.job import Job
from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import Outputs, ToolAnswer
from wrapclaude.model.effects import Log, Recall
from wrapclaude.model.readings import SUMMARY

_LEAST_GROWTH = 20_000  # tokens since the last handoff, so that asking again and again cannot become a loop


def recall_asked(state: State, event: e.RecallAsked) -> Outputs:
    log = Log("recall", {"by": "turns" if event.turns else "query"})
    # Once a subagent has been handed off, the turns that it knows by number are its own.
    agent = event.agent if state.subagent_handoffs[event.agent] else ""
    return [log, Recall(event.query, event.turns, event.page, event.whole_project, state.history.positions, agent)]


def recalled(state: State, event: e.Recalled) -> Outputs:
    return [ToolAnswer(event.text)]


def context_asked(state: State, event: e.ContextAsked) -> Outputs:
    wording, log = state.wording, Log("context", {"handoff": event.wants_handoff})
    if event.agent:
        agent = state.activity.subagent(event.agent)
        return [log, ToolAnswer(wording.subagents_context.format(tokens=agent.tokens if agent else 0))]
    usage = "\n".join(state.meter.report())
    if not event.wants_handoff:
        return [log, ToolAnswer(usage)]
    if why_not := _why_no_handoff(state):
        return [log, ToolAnswer(f"{usage}\n{wording.handoff_refused.format(why=why_not)}")]
    outputs = state.handoff.request(Job("model"), state.situation())
    return [log, *outputs, ToolAnswer(f"{usage}\n{wording.handoff_granted}")]


def _why_no_handoff(state: State) -> str:
    gauge = state.window.gauge
    if state.policy.strategy in ("ask", "off") or state.window.paused:
        return "the user decides when to hand off here"
    has_grown = gauge.tokens - gauge.baseline - gauge.filled_by[SUMMARY] >= _LEAST_GROWTH
    if not (has_grown and state.may_hand_off and state.capacity.scale):
        return "it would free too little"
    if not state.handoff.has_a_way(Job("model", interrupted=True), state.situation()):
        return "only Claude Code can free this context, and it will when that is needed"
    return ""
