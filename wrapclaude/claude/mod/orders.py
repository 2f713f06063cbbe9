"""The core's actions as orders for the mod."""

from collections.abc import Callable
from typing import Any

from wrapclaude.claude.mod import reminders
from wrapclaude.claude.mod.protocol import Order
from wrapclaude.model import actions as a


def of(action: a.Action) -> list[Order]:
    """Nothing for an action that is an answer to one message."""
    return [_ORDERS[type(action)](action)] if type(action) in _ORDERS else []


def lowering(tokens: int, window: int) -> Order:
    """Compact well below where the context is, and so above where a subagent's is likely to be."""
    return Order("compact_mid_turn", percent=str(max(1, 80 * tokens // window)), window=str(window))


def _restart(new: a.Restart) -> Order:
    """A turn that a plugin starts gets none of Claude Code's reminders until its second request."""
    seed = f"{new.seed}\n{reminders.in_new_session(new.reminders, new.directory)}"
    # The history learns that a mode holds in the new session only from Claude Code's own word of it.
    lasting = {kind: texts for kind, texts in new.reminders.items() if not kind.endswith("_mode")}
    repeats = reminders.in_new_session(lasting, new.directory)
    return Order(
        "restart", seed, task_list=new.task_list, title=new.title, last_answer=new.last_answer, repeats=repeats
    )


def _offer(offer: a.Offer) -> Order:
    hint = "ctrl+x g takes it, ctrl+x n declines"
    return Order("offer", offer.text, choices=offer.choices, hint=hint)


_ORDERS: dict[type[a.Action], Callable[[Any], Order]] = {
    a.ShowGauge: lambda gauge: Order("show", gauge.text, level=gauge.level),
    a.Offer: _offer,
    a.Alert: lambda alert: Order("notify", alert.text),
    a.AskTopic: lambda ask: Order("ask_topic", ask.text, id=ask.prompt_id, labels=list(ask.labels)),
    a.Notice: lambda notice: Order("notice", notice.text),
    a.Tell: lambda tell: Order("append", tell.text),
    a.Brief: lambda brief: Order("append", brief.text),
    a.Submit: lambda submit: Order("submit", submit.text),
    a.AskNote: lambda ask: Order("ask_note", ask.prompt),
    a.Restart: _restart,
    a.Wake: lambda wake: Order("wake", seconds=wake.seconds),
    a.KeepTasks: lambda keep: Order("keep_tasks", task_list=keep.task_list),
}
