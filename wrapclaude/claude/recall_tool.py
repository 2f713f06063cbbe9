"""The recall tool as the model sees it, which is the same through both links."""

from typing import Any

import msgspec

from wrapclaude.model.events import RecallAsked

NAME = "recall"
DESCRIPTION = (
    "Get back, exactly, any earlier part of this conversation that was cut from the context. Give `query` to search by "
    'words, or `turns` for turns by number, such as "12" or "40-44". It only reads.'
)
FAILED = "wrapclaude did not answer. Grep or Read the archive in .claude/overflow/ instead."
SCHEMA = {
    "type": "object",
    "properties": {
        "query": {"type": "string"},
        "turns": {"type": "string"},
        "page": {"type": "integer", "minimum": 1},
        "project": {"type": "boolean", "description": "Search this project's other conversations too"},
    },
}


class _Arguments(msgspec.Struct):
    query: str | None = None
    turns: str | int | list[int] | None = None
    page: int | None = None
    project: bool | None = None


def asked(arguments: dict[str, Any]) -> RecallAsked:
    """Arguments of the wrong type count as none, and the answer to that says what to give."""
    try:
        given = msgspec.convert(arguments, _Arguments, strict=False)
    except msgspec.ValidationError:
        return RecallAsked()
    turns = "" if given.turns is None else str(given.turns).strip("[]")
    return RecallAsked(given.query or "", turns, given.page or 1, bool(given.project))
