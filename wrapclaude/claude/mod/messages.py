"""A briefing as the messages that replace a context. The mod is told which of Claude Code's own to keep, by index."""

import os
from typing import NamedTuple

from wrapclaude import RECALL_TOOLS
from wrapclaude.claude.mod import protocol as p
from wrapclaude.claude.transcript.parser import STORY_CALL
from wrapclaude.model.briefing import Anchor, Briefing
from wrapclaude.model.marker import BRIEFING

_LOADS_TOOLS = "ToolSearch"


class _Exchange(NamedTuple):
    """A reply with its results, or one message on the user's side."""

    replies: list[int]
    answers: list[int]


def build(briefing: Briefing, context: list[p.Outline]) -> list[p.Kept]:
    kept = [p.Kept("user", text=briefing.words)]
    if not briefing.story:
        return kept
    call = p.ToolUse(STORY_CALL + os.urandom(6).hex(), RECALL_TOOLS[0], {"turns": briefing.turns})
    kept += [p.Kept("assistant", call=call), p.Kept("user", text=briefing.story, result_of=call.id)]
    exchanges = _exchanges(context)
    start = _start_of_tail(briefing.tail, exchanges, context)
    for exchange in exchanges[:start]:
        kept += _tools_loaded(exchange, context)
    for exchange in exchanges[start:]:
        # Thinking is a row of its own, which looks empty. It would no longer be valid, so it is left out.
        said = [
            at for at in exchange.replies if context[at].calls or (context[at].text and not briefing.tail_is_calls_only)
        ]
        kept += [p.Kept(context[at].role, whole=at) for at in (*said, *exchange.answers)]
    return kept


def attached(briefing: Briefing, reminders: str) -> str:
    """What follows the messages, as a SessionStart hook's context. Auto mode's classifier does not read that."""
    heading = f"{BRIEFING}: the context was handed off here."
    return "\n\n".join(filter(None, [heading, reminders, *briefing.standing]))


def _exchanges(context: list[p.Outline]) -> list[_Exchange]:
    """Tools run while a reply streams, so a result can stand before a later call of the same reply."""
    exchanges: list[_Exchange] = []
    open_calls: set[str] = set()
    for at, message in enumerate(context):
        is_reply = message.role == "assistant"
        goes_on = exchanges and is_reply and exchanges[-1].replies and not exchanges[-1].answers
        if not (open_calls or goes_on):
            exchanges.append(_Exchange([], []))
        (exchanges[-1].replies if is_reply else exchanges[-1].answers).append(at)
        open_calls = (open_calls | {call.id for call in message.calls}) - set(message.results)
    return exchanges


def _start_of_tail(anchors: list[Anchor], exchanges: list[_Exchange], context: list[p.Outline]) -> int:
    """The anchors are matched from the end, since a text may be there twice. Whatever follows the last reply stays."""
    start = max((number + 1 for number, exchange in enumerate(exchanges) if exchange.replies), default=len(exchanges))
    searched = len(exchanges)
    for anchor in reversed(anchors):
        earlier = reversed(range(searched))
        found = next((number for number in earlier if _is_at(anchor, exchanges[number], context)), None)
        if found is not None:
            start, searched = min(start, found), found
    return start


def _is_at(anchor: Anchor, exchange: _Exchange, context: list[p.Outline]) -> bool:
    if anchor.call:
        return any(call.id == anchor.call for at in exchange.replies for call in context[at].calls)
    is_reply = anchor.role == "assistant"
    if is_reply != bool(exchange.replies):
        return False
    return any(anchor.text in context[at].text for at in (exchange.replies if is_reply else exchange.answers))


def _tools_loaded(exchange: _Exchange, context: list[p.Outline]) -> list[p.Kept]:
    """A deferred tool stays loaded only while the result that loaded it is in the context."""
    asked = [at for at in exchange.replies if {call.name for call in context[at].calls} == {_LOADS_TOOLS}]
    calls = {call.id for at in asked for call in context[at].calls}
    given = [at for at in exchange.answers if context[at].results and set(context[at].results) <= calls]
    is_whole = calls == {call for at in given for call in context[at].results}
    return [p.Kept(context[at].role, whole=at) for at in (*asked, *given) if is_whole]
