"""The model's two tools as it sees them, which is the same through every link. Neither takes a path or writes."""

from typing import Any, NamedTuple

import msgspec

from wrapclaude.model.events import ContextAsked, RecallAsked

FAILED = "wrapclaude did not answer. Any saved conversation is in .claude/overflow/, which you can Grep or Read."


class Tool(NamedTuple):
    name: str
    description: str
    input_schema: dict[str, Any]


RECALL = Tool(
    "recall",
    "Get back, exactly, any earlier part of this conversation that was cut from the context. Give `query` to search by "
    'words, or `turns` for turns by number, such as "12" or "40-44". It only reads.',
    {
        "type": "object",
        "properties": {
            "query": {"type": "string"},
            "turns": {"type": "string"},
            "page": {"type": "integer", "minimum": 1},
            "project": {"type": "boolean", "description": "Search this project's other conversations too"},
        },
    },
)
CONTEXT = Tool(
    "context",
    "See how full your context is. A full one is handed off for you and the work goes on, so never cut work short for "
    "it. At a good stopping point before a large new piece of work, `handoff: true` asks for that early.",
    {"type": "object", "properties": {"handoff": {"type": "boolean"}}},
)
TOOLS = (RECALL, CONTEXT)


class _Arguments(msgspec.Struct):
    query: str | None = None
    turns: str | int | list[int] | None = None
    page: int | None = None
    project: bool | None = None
    handoff: bool | None = None


def asked(name: str, arguments: dict[str, Any], agent: str = "") -> RecallAsked | ContextAsked:
    """Arguments of the wrong type count as none, and recall's answer to that says what to give."""
    try:
        given = msgspec.convert(arguments, _Arguments, strict=False)
    except msgspec.ValidationError:
        given = _Arguments()
    if name == CONTEXT.name:
        return ContextAsked(bool(given.handoff), agent)
    turns = "" if given.turns is None else str(given.turns).strip("[]")
    return RecallAsked(given.query or "", turns, given.page or 1, bool(given.project), agent)
