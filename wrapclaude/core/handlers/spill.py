"""Meeting a burst before it lands: a text that would overflow goes to a file, and its ends stand in for it."""

import math

from wrapclaude.core.handlers import thresholds
from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import Notice, Outputs, Replace
from wrapclaude.model.effects import Log, WriteOverflow
from wrapclaude.text.numbers import plural
from wrapclaude.text.quote import inline
from wrapclaude.text.shorten import ends

_LEAST_CHARS, _MOST_CHARS = 900, 3000  # of a spilled text that the model is given


def arriving(state: State, event: e.Arriving) -> Outputs:
    text, gauge, scale = event.text, state.window.gauge, state.capacity.scale
    if not scale or state.not_stored or len(text) < 2 * _LEAST_CHARS:
        return []
    # Where all of the context goes to Claude Code's summariser, it must stay small enough for that.
    restarts = state.policy.strategy == "restart" and state.can.restart and not state.ties()
    ceiling = math.inf if state.may_hand_off and (state.can.keeps_unread or restarts) else 0.9 * state.capacity.window
    room = scale.room(gauge.tokens, gauge.unread, gauge.baseline, ceiling)
    if gauge.estimate(text) <= room:
        return []
    kept = max(_LEAST_CHARS, min(_MOST_CHARS, room // 4, len(text) // 3))
    return [WriteOverflow("result", text, kept)]


def written(state: State, event: e.Written) -> Outputs:
    kind, text = event.request.kind, event.request.text
    if not event.path:
        stays = f"A {kind} could not be saved ({event.trouble}), so it stays in the conversation as it is."
        return [Notice("not_saved", stays)]
    outputs: Outputs = [Log(f"{kind}_saved", {"path": event.path, "characters": len(text)})]
    if event.trouble:
        outputs.append(Notice("saved_elsewhere", f"{event.trouble}."))
    if kind == "plan":
        return outputs + thresholds.plan_saved(state, text, event.path)
    return [*outputs, Replace(_stand_in(state, event))]


def _stand_in(state: State, event: e.Written) -> str:
    text = event.request.text
    lines = text.count("\n") + 1
    size = f"{plural(len(text), 'character')} ({plural(lines, 'line')})"
    where = state.wording.spilled.format(size=size, path=inline(event.path, 600))
    if event.was_redacted:
        where += state.wording.redacted
    return ends(text, event.request.chars_kept, where)
