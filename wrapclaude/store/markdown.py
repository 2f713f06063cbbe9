"""An entry as Markdown: for the archive, and for what the recall tool gives back."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from wrapclaude.model import entries as en
from wrapclaude.text.quote import fenced, inline, users

HEADING = "## Turn "
_HEADING_OR_QUOTE = re.compile(r"^(?:## Turn |>)", re.M)  # in a reply, these would pass for ours or the user's
_SHOWN = (en.Message, en.Note, en.Compacted, en.Rewound, en.Interrupted, en.Cleared)
_name = lru_cache(maxsize=256)(inline)  # of a tool or an argument, of which there are few
_SPEAKERS: dict[type, str] = {en.Prompt: "the user", en.Report: "a report"}


def heading(first: en.Entry) -> str:
    return f"{HEADING}{first.turn}: {_SPEAKERS.get(type(first), 'Claude')}"


def render(entry: en.Entry, clean: Callable[[Any], Any]) -> str:
    """Empty for an entry that is no part of the conversation."""
    if not isinstance(entry, _SHOWN):
        return ""
    match entry:
        case en.Prompt(how="answer" | "refusal"):
            return f"**The user's {entry.how}** ({inline(clean(entry.about), 2000)})\n\n{users(clean(entry.text))}"
        case en.Prompt():
            return users(clean(entry.text)) + _links(entry.media)
        case en.Reply():
            text = _HEADING_OR_QUOTE.sub(r"\\\g<0>", clean(entry.text))
            return f"{text}\n```" if text.count("```") % 2 else text
        case en.Call():
            fields = [_field(key, value) for key, value in clean(entry.input).items()]
            return "\n".join([f"**{_name(entry.tool)}**", *fields])
        case en.Result() if entry.call.kind == "recall" and not entry.failed:
            return "*What was recalled is not repeated here.*"
    if named := titled(entry):
        title, text = named
        return f"**{inline(clean(title), 600)}**\n{_fenced(clean(text))}{_links(en.media_of(entry))}"
    return _remark(entry)


def _links(media: tuple[en.Media, ...]) -> str:
    return "".join(f"\n\n![attached]({each.saved_as})" for each in media if each.saved_as)


def titled(entry: en.Entry) -> tuple[str, str] | None:
    """Others' text, and what to call it."""
    match entry:
        case en.Result():
            return f"{'Error from' if entry.failed else 'Result of'} {entry.call.tool}", entry.text
        case en.Report():
            return entry.source, entry.text
        case en.Instructions():
            return f"The {entry.kind} {entry.name}", entry.text
        case en.HookFeedback():
            return "From a hook", entry.text
        case en.MentionedFile():
            return f"The file {entry.path}, which the user named", entry.text
        case en.Aside():
            return entry.label, entry.text
        case en.Note():
            return "Claude's note for the handoff", entry.text
        case en.Compacted() if entry.summary:
            return "Claude Code's summary", entry.summary
    return None


def _remark(entry: en.Entry) -> str:
    match entry:
        case en.Compacted():
            return "*The context was compacted here.*"
        case en.Rewound():
            return f"*The user rewound the conversation: turns {entry.to} to {entry.turn - 1} were undone.*"
        case en.Interrupted():
            return "*The user interrupted Claude.*"
        case en.Cleared():
            return "*The user cleared the conversation.*"
    return ""


def _field(key: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    simple = len(text) < 200 and "\n" not in text and "`" not in text
    return f"- {_name(key)}: `{text}`" if simple else f"- {_name(key)}:\n{_fenced(text)}"


def _fenced(text: str) -> str:
    """A line that looks like a turn's heading is moved in by a space."""
    return fenced(text).replace(f"\n{HEADING}", f"\n {HEADING}")
