"""The YAML that takes the place of threshold hooks in Claude Code's settings, which it warns about."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from wrapclaude.config import layers, policy_file, schema
from wrapclaude.system import files


class Move(NamedTuple):
    """What to paste into one policy file."""

    sources: list[str]
    target: Path
    text: str
    replaces: bool  # the target has `hooks` already, and the text includes those, since a key may be there only once
    needs_trust: bool


def moves(folder: Path, claude_settings: Sequence[layers.Layer]) -> Iterator[Move]:
    """The policy's files must be valid."""
    project = layers.project_file(folder) or folder / layers.PROJECT_FILE
    for target, from_project in ((files.user_policy(), False), (project, True)):
        found = {file.source: _entries(file.values) for file in claude_settings if file.from_project == from_project}
        if sources := [source for source, entries in found.items() if entries]:
            held = yaml.load(target.read_bytes(), policy_file.LOADER) if target.exists() else None
            held = held if isinstance(held, dict) else {}
            entries = [entry for source in sources for entry in found[source]] + _entries(held)
            yield Move(sources, target, _as_yaml(entries), "hooks" in held, from_project)


def _entries(values: dict[str, Any]) -> list[Any]:
    """Nothing if they are not valid: the policy's notices say why."""
    hooks = values.get("hooks")
    entries: Any = hooks.get("ContextThreshold") if isinstance(hooks, dict) else None
    try:
        return list(entries) if schema.hooks(entries) else []
    except schema.Invalid:
        return []


def _as_yaml(entries: list[Any]) -> str:
    document = {"hooks": {"ContextThreshold": _as_a_policy_reads(entries)}}
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    # What a terminal would hide or act on is written as an escape, so that it is both seen and copied.
    if text.replace("\n", "").isprintable():
        return text
    return yaml.safe_dump(document, sort_keys=False, width=sys.maxsize)


def _as_a_policy_reads(value: Any) -> Any:
    """A policy reads every value as text, so JSON's null would turn into the word."""
    if isinstance(value, dict):
        return {key: _as_a_policy_reads(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_a_policy_reads(item) for item in value]
    return value if type(value) is int else str(value)
