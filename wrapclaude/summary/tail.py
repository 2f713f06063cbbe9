"""The tail: the latest steps exactly as they were, and all that the model has not read yet."""

import json
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from wrapclaude.model import entries as en
from wrapclaude.model.briefing import Anchor
from wrapclaude.model.history import History, Spoken
from wrapclaude.summary.excerpts import call_name, excerpt, media_line, speaker
from wrapclaude.text.quote import inline, quoted

type Estimate = Callable[[str, int], int]  # tokens, from a text and a number of images
_LEAST_UNREAD_CHARS = 500
_ANCHOR_CHARS = 200


class Tail(NamedTuple):
    messages: list[Spoken]
    is_calls_only: bool = False  # the latest reply's own text did not fit


def select(history: History, tokens: int, estimate: Estimate, unread_on_top: bool) -> Tail:
    """Whole turns, back from the end. A turn that has left the context before cannot be had back as it was."""
    in_context = (
        entry for entry in history.recent if entry.turn > history.freed_at or entry.turn >= history.replied_at
    )
    turns = [list(entries) for _, entries in groupby(in_context, key=lambda entry: entry.turn)]
    if turns and len(history.recent) == sum(map(len, turns)) and history.freed_at + 1 < turns[0][0].turn:
        turns = turns[1:] or turns  # the start of the oldest may have left memory
    kept: list[list[Spoken]] = []
    for turn in reversed(turns):
        is_latest = unread_on_top and turn[0].turn >= history.replied_at
        counted = [entry for entry in turn if not is_latest or isinstance(entry, en.Reply | en.Call)]
        size = sum(tokens_of(entry, estimate) for entry in counted)
        if size > tokens and is_latest:
            return _without_long_reply(turn, _flat(kept), tokens, estimate)
        if size > tokens:
            break
        kept.append(turn)
        tokens -= size
    # A message that was queued is only an attachment to the one before it, so no tail can start with it.
    while kept and kept[-1][0].turn < history.replied_at and not _anchor(kept[-1]):
        kept.pop()
    return Tail(_flat(kept))


def anchors(tail: Tail) -> list[Anchor]:
    turns = (list(entries) for _, entries in groupby(tail.messages, key=lambda entry: entry.turn))
    return [anchor for turn in turns if (anchor := _anchor(turn))]


def as_text(messages: list[Spoken], history: History, unread_chars: int, media_folder: str) -> str:
    """What has not been read is cut only if it is over `unread_chars` in all."""
    unread = {id(entry) for entry in history.unread()}
    allowed: dict[int, int] = {}
    waiting = sorted((entry for entry in messages if id(entry) in unread), key=lambda entry: len(entry.text))
    for done, entry in enumerate(waiting):  # the short ones whole, and the long ones with an equal share of the rest
        allowed[id(entry)] = max(_LEAST_UNREAD_CHARS, unread_chars // (len(waiting) - done))
        unread_chars -= min(len(entry.text), allowed[id(entry)])
    lines = []
    for entry in messages:
        if isinstance(entry, en.Instructions):  # these go with the standing instructions
            continue
        label = f"[{entry.turn}] {_name(entry, history.project)}{', not read yet' if id(entry) in unread else ''}:"
        body = _input(entry) if isinstance(entry, en.Call) else excerpt(entry, allowed.get(id(entry)))
        lines.append(f"{label}\n{body}{media_line(entry, media_folder)}\n")
    return "".join(lines)


def _without_long_reply(turn: list[Spoken], later: list[Spoken], tokens: int, estimate: Estimate) -> Tail:
    """The latest reply is too long to keep. Its results still have to arrive, with its calls if those fit."""
    calls = [entry for entry in turn if isinstance(entry, en.Call)]
    if calls and sum(tokens_of(call, estimate) for call in calls) <= tokens:
        return Tail([*(entry for entry in turn if not isinstance(entry, en.Reply)), *later], is_calls_only=True)
    return Tail([*(entry for entry in turn if not isinstance(entry, en.Reply | en.Call)), *later])


def _flat(newest_first: list[list[Spoken]]) -> list[Spoken]:
    return [entry for turn in reversed(newest_first) for entry in turn]


def _anchor(turn: list[Spoken]) -> Anchor | None:
    if call := next((entry for entry in turn if isinstance(entry, en.Call)), None):
        return Anchor("assistant", call=call.id)
    first = turn[0]
    if isinstance(first, en.Reply):
        return Anchor("assistant", text=first.text[:_ANCHOR_CHARS])
    if isinstance(first, en.Prompt) and first.how == "prompt":
        return Anchor("user", text=first.text.partition("\n")[0][:_ANCHOR_CHARS])
    return None


def tokens_of(entry: Spoken, estimate: Estimate) -> int:
    if isinstance(entry, en.Call):
        return estimate(json.dumps(entry.input, ensure_ascii=False), 0)
    return estimate(entry.text, en.tokens_of(en.media_of(entry)))


def _name(entry: Spoken, project: str) -> str:
    match entry:
        case en.Prompt():
            return speaker(entry)
        case en.Call():
            return f"Claude called {inline(entry.tool)}"
        case en.Result():
            return f"{'Error from' if entry.failed else 'Result of'} {call_name(entry.call, project, 80)}"
        case en.Report():
            return inline(entry.source, 120)
        case en.MentionedFile():
            return f"The user attached {inline(entry.path, 500)}"
        case en.HookFeedback():
            return "One of the user's hooks said"
    return "Claude"


def _input(call: en.Call) -> str:
    lines = []
    for key, value in call.input.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"{key}:\n{text}" if "\n" in text else f"{key}: {text}")
    return quoted("\n".join(lines))
