"""Reading one YAML policy file into checked values, keyed like `handoff.strategy`."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from wrapclaude.config.schema import READERS, Invalid, nearest
from wrapclaude.system.errors import UserError, cause
from wrapclaude.text.shorten import one_line

MOST_BYTES = 256 * 1024
MOST_DEPTH = 12
MOST_ALIASES = 16
# The base loader leaves every value as text, so that a bare `off` does not turn into false.
LOADER = yaml.CBaseLoader


def read(path: Path, draft: bytes | None = None) -> dict[str, Any]:
    """`draft` stands in for what the file holds, to check a change before it is written."""
    values: dict[str, Any] = {}
    for key, pattern, node in _leaves(path, _document(path, draft), "", ""):
        place = f"{path}, line {node.start_mark.line + 1}"
        if key in values:
            raise UserError(f"{place}: '{key}' is set twice in this file. Keep one of them.")
        try:
            values[key] = READERS[pattern](_plain(node))
        except Invalid as allowed:
            given = f" is '{one_line(node.value, 40)}'" if isinstance(node, yaml.ScalarNode) else " is not valid"
            raise UserError(f"{place}: '{key}'{given}. Allowed: {allowed}") from None
    return values


def _document(path: Path, draft: bytes | None) -> yaml.Node | None:
    data = draft or b""
    try:
        if draft is None:
            with path.open("rb") as file:
                data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise UserError(f"{path} is over {MOST_BYTES // 1024} KiB, which is too large for a policy.")
        if pasted := re.search(rb"(?m)^[ \w:-]*\xc2\xa0", data):
            line = data.count(b"\n", 0, pasted.end()) + 1
            raise UserError(f"{path}, line {line}: a no-break space, as from a web page. Type a plain space there.")
        _refuse_bombs(path, data)
        node: yaml.Node | None = yaml.compose(data, LOADER)
    except OSError as error:
        raise UserError(f"cannot read the policy {path}: {cause(error)}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabs = " Indent with spaces, not tabs." if b"\n\t" in data else ""
        raise UserError(f"{path}, line {line + 1}: not valid YAML: {error.problem}.{tabs}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not text in UTF-8 or UTF-16. Save it again as UTF-8.") from None
    return node


def _refuse_bombs(path: Path, data: bytes) -> None:
    """Deep nesting overflows the C loader's stack, and aliases of aliases grow without bound."""
    depth = aliases = 0
    for event in yaml.parse(data, LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MOST_DEPTH or aliases > MOST_ALIASES:
            raise UserError(f"{path} is nested over {MOST_DEPTH} deep or has over {MOST_ALIASES} aliases.")


def _leaves(path: Path, node: yaml.Node | None, key: str, pattern: str) -> Iterator[tuple[str, str, yaml.Node]]:
    """Each value with its dotted key, and that key as READERS has it, where `*` stands for a model's name."""
    if node is None or (node.value in ("", "~", "null") and not getattr(node, "style", None)):
        return  # a key whose lines are all commented out
    if pattern in READERS:
        yield key, pattern, node
        return
    prefix = f"{pattern}." if pattern else ""
    allowed = list(dict.fromkeys(k.removeprefix(prefix).split(".")[0] for k in READERS if k.startswith(prefix)))
    if not isinstance(node, yaml.MappingNode):
        what = f"'{key}'" if key else "a policy"
        keys = "the names of models" if allowed == ["*"] else ", ".join(allowed)
        raise UserError(f"{path}, line {node.start_mark.line + 1}: {what} takes `key: value` lines. Keys: {keys}.")
    for name_node, value in node.value:
        name = str(name_node.value)
        full = f"{key}.{name}" if key else name
        if allowed != ["*"] and name not in allowed:
            raise UserError(
                f"{path}, line {name_node.start_mark.line + 1}: unknown key '{one_line(full, 60)}'."
                f"{_misplaced(name) or nearest(name, allowed)} Allowed here: {', '.join(allowed)}."
            )
        yield from _leaves(path, value, full, prefix + ("*" if allowed == ["*"] else name))


def _misplaced(name: str) -> str:
    """A hint for a key that is right but in the wrong place, as after a slip of indentation."""
    known = [k for full in READERS if "*" not in full for k in accumulate(full.split("."), "{}.{}".format)]
    placed = next((key for key in known if key.rpartition(".")[2] == name), None)
    return f" Did you mean '{placed}'?" if placed else ""


def _plain(node: yaml.Node, depth: int = 0) -> Any:
    if depth > 5:
        raise Invalid("nothing that is nested this deep.")
    if isinstance(node, yaml.MappingNode):
        return {str(name.value): _plain(value, depth + 1) for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1) for item in node.value]
    return node.value
