"""A subagent's handoff. It is made by a Session of its own, which app/subagents.py runs."""

from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import Notice, Outputs, ReplaceContext
from wrapclaude.model.effects import HandOffSubagent, Log
from wrapclaude.text.quote import inline


def compacting(state: State, event: e.SubagentCompacting) -> Outputs:
    """Nobody can be asked in a subagent, so under `ask` it is handed off too."""
    if state.policy.strategy == "off" or not state.is_on_disk:
        return []
    return [HandOffSubagent(event, state.capacity.limits, state.can.recall)]


def handed_off(state: State, event: e.SubagentHandedOff) -> Outputs:
    state.subagent_handoffs[event.agent] += 1
    told = "A subagent handed off"
    if agent := state.activity.subagent(event.agent):
        agent.tokens = event.tokens
        told = f'The subagent "{inline(agent.name, 40)}" handed off' if agent.name else told
    return [
        Log("subagent_handed_off"),
        ReplaceContext(event.briefing),
        Notice("handed_off", f"{told}: {event.receipt}"),
    ]
