"""What the user is shown: the gauge, the open offer, one-line notices, and the session's line in `ctx status`."""

from wrapclaude.core.state import State
from wrapclaude.model.actions import Alert, Notice, Offer, Outputs, ShowGauge
from wrapclaude.model.effects import PrintWarning, Publish
from wrapclaude.model.events import Subagent
from wrapclaude.model.status import AgentStatus, Status
from wrapclaude.text.numbers import plural
from wrapclaude.text.shorten import one_line

_ROUTINE = ("yellow", "orange", "handed_off", "not_carried", "not_stored")


class Display:
    """Remembers what is showing, so that only changes are sent."""

    def __init__(self) -> None:
        self._gauge = ShowGauge("", "")
        self._offer = Offer()
        self._status = Status()

    def refresh(self, state: State) -> Outputs:
        changes: Outputs = []
        if (status := _status(state)) != self._status:
            self._status = status
            changes.append(Publish(status))
        if state.can.headless:
            return changes
        handoffs = state.conversation.handoffs
        line = state.meter.line() + (f" · {plural(handoffs, 'handoff')}" if handoffs else "")
        if (gauge := ShowGauge(line, status.level)) != self._gauge:
            self._gauge = gauge
            changes.append(gauge)
        if (offer := state.open_offer or Offer()) != self._offer:
            self._offer = offer
            changes.append(offer)
            if offer.kind == "red":  # the work has stopped until it is answered
                changes.append(Alert(offer.text))
        return changes


def deliver(notice: Notice, state: State) -> Outputs:
    """Once in a window. With nobody watching, stdout is claude's alone, and only trouble goes to stderr."""
    if notice.text in state.window.notices_given:
        return []
    state.window.notices_given.add(notice.text)
    line = one_line(notice.text, 400)
    if not state.can.headless:
        return [Notice(notice.kind, line)]
    return [] if notice.kind in _ROUTINE else [PrintWarning(line)]


def _status(state: State) -> Status:
    gauge, scale, place = state.window.gauge, state.capacity.scale, state.history.place
    status = Status(
        session=state.session.id,
        project=state.session.project,
        branch=place.branch if place else "",
        link=state.can.link,
        tokens=gauge.tokens,
        tokens_per_step=round(gauge.growth),
        handoffs=state.handoffs,
        subagents=state.activity.agents,
        state=state.activity.state,
        agents=[_agent_status(state, agent) for agent in state.activity.subagents],
    )
    if scale:
        status.model, status.usable, status.full = state.capacity.limits.model, scale.usable, scale.full
        status.level = scale.level(status.tokens)
        status.percent = round(scale.percent(status.tokens), 1)
        status.steps_to_red = scale.steps_to_red(status.tokens, gauge.growth)
    return status


def _agent_status(state: State, agent: Subagent) -> AgentStatus:
    """The user's settings may make all of them compact early, and then so does the main conversation."""
    usable = min(state.capacity.limits.usable, agent.usable) if agent.usable else state.capacity.limits.usable
    percent = round(100 * agent.tokens / usable, 1) if usable > 0 else None
    return AgentStatus(one_line(agent.name, 80), agent.tokens, percent, state.subagent_handoffs[agent.id])
