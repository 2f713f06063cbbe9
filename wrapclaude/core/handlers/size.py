"""The context grows, shrinks, or turns out to hold less than was declared."""

from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import Notice, Outputs
from wrapclaude.model.effects import Log
from wrapclaude.model.readings import RequestSent, Usage

_SHRUNK = 0.7  # of the request before


def limits_reported(state: State, event: e.Limits) -> Outputs:
    before, gauge = state.capacity.limits, state.window.gauge
    state.capacity.declare(event)
    gauge.baseline = gauge.baseline or sum(event.baseline.values())
    if (event.usable, event.model) == (before.usable, before.model):
        return []
    return [Log("limits", {"usable": event.usable, "window": event.window, "model": event.model})]


def readings_taken(state: State, event: e.Readings) -> Outputs:
    gauge, scale = state.window.gauge, state.capacity.scale
    for reading in event.readings:
        if isinstance(reading, RequestSent | Usage):  # a request shows only once its reply has begun
            state.handoff.replied()
        if isinstance(reading, Usage):
            state.capacity.accepted(reading.input)
            # 2.1.63 moves old results out of the context, which is a compaction in all but name.
            if scale and gauge.steps and reading.input < _SHRUNK * gauge.accepted:
                state.window.passed.fall_to(scale, reading.input)
        gauge.add(reading)
    return []


def size_reported(state: State, event: e.ContextSize) -> Outputs:
    state.window.gauge.restart(event.tokens)
    if scale := state.capacity.scale:
        state.window.passed.fall_to(scale, event.tokens)
        state.window.offers_at_orange &= event.tokens >= scale.orange
    return []


def cache_lapsed(state: State, event: e.CacheLapsed) -> Outputs:
    state.window.has_lapsed = not state.turn_running
    return []


def results_pending(state: State, event: e.PendingResults) -> Outputs:
    gauge = state.window.gauge
    gauge.pending = sum(map(gauge.estimate, event.texts))
    return []


def request_refused(state: State, event: e.RequestRefused) -> Outputs:
    gauge, window = state.window.gauge, event.limit
    if not window and state.meter.falls_short:
        # The error names no limit, so the last request that was accepted is the most that is known to fit.
        window = max(gauge.accepted, int(0.8 * gauge.tokens))
    outputs: Outputs = [Log("refused", {"limit": event.limit})]
    if state.capacity.learn(window, refused=event.limit or gauge.tokens):
        told = f"The API refused less than was declared: the limit is now {window:,} tokens."
        outputs.append(Notice("limit", told))
    return outputs


def compacted_early(state: State) -> Outputs:
    """The cause is hidden: too many tokens, too many bytes, or a summary made ahead. Once proves nothing."""
    gauge = state.window.gauge
    is_limit = not gauge.holds_media and state.capacity.suspect(gauge.tokens)
    return request_refused(state, e.RequestRefused(0)) if is_limit else []
