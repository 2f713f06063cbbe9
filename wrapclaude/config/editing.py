"""Setting and unsetting one key in a policy file. The file is written only if the result is valid."""

import codecs
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from wrapclaude.config import layers, policy_file, schema
from wrapclaude.config.yaml_text import Value, YamlText
from wrapclaude.system import files
from wrapclaude.system.errors import UserError, cause
from wrapclaude.text.shorten import one_line

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}


class Key(NamedTuple):
    """A key that the schema knows."""

    dotted: str
    names: list[str]  # a model's name is one of these, even if it has dots
    read: Callable[[Any], Any]


def key_named(dotted: str) -> Key:
    for pattern, read in schema.READERS.items():
        if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)"), dotted):
            return Key(dotted, [found[1] if name == "*" else name for name in pattern.split(".")], read)
    known = [pattern.replace("*", "NAME") for pattern in schema.READERS]
    if meant := [key for key in known if key.startswith(f"{dotted}.") or key.endswith(f".{dotted}")]:
        raise UserError(f"'{dotted}' is not a whole key. Give {' or '.join(meant)}.")
    raise UserError(
        f"unknown key '{one_line(dotted, 60)}'.{schema.nearest(dotted, known)} `wrapclaude ctx config` lists the keys."
    )


def set_value(path: Path, key: Key, typed: str) -> Any:
    """Returns the value as the policy reads it."""
    if key.dotted == schema.HOOKS_KEY:
        raise UserError(f"'{key.dotted}' is too long for a command line. Write it in {path}.")
    value = _list_or_text(key, typed)
    try:
        read = key.read(value)
    except schema.Invalid as allowed:
        raise UserError(f"'{key.dotted}' cannot be '{one_line(typed, 40)}'. Allowed: {allowed}") from None
    _change(path, _values(path) | {key.dotted: read}, lambda text: text.with_value(key.names, value))
    return read


def unset(path: Path, key: Key) -> bool:
    """Returns whether the file had the key."""
    values = _values(path)
    if key.dotted not in values:
        return False
    del values[key.dotted]
    _change(path, values, lambda text: text.without(key.names))
    return True


def _list_or_text(key: Key, typed: str) -> Value:
    """A list may be typed as `60 80`, `60,80` or `[60, 80]`."""
    try:
        takes_a_list = key.read([]) == []
    except schema.Invalid:
        takes_a_list = False
    return re.findall(r"[^\s,\[\]]+", typed) if takes_a_list else typed.strip()


def _values(path: Path) -> dict[str, Any]:
    try:
        return policy_file.read(path) if path.exists() else {}
    except UserError as error:
        raise UserError(f"{str(error).rstrip('.')}. Put that right first: the file was left as it is.") from None


def _change(path: Path, wanted: dict[str, Any], edit: Callable[[YamlText], str]) -> None:
    try:
        layers.check_order(wanted, dict.fromkeys(wanted, str(path)))
    except UserError as error:
        raise UserError(f"{error} Nothing was changed.") from None
    old = path.read_bytes() if path.exists() else b""
    mark, encoding = next(each for each in _MARKS.items() if old.startswith(each[0]))
    new = mark + edit(YamlText(old.removeprefix(mark).decode(encoding))).encode(encoding)
    if len(new) > policy_file.MOST_BYTES:
        raise UserError(f"{path} would be over {policy_file.MOST_BYTES // 1024} KiB. Nothing was changed.")
    if not _reads_as(path, new, wanted):
        raise UserError(
            f"that key cannot be changed by itself in {path}, as when an anchor (&) shares its value. Edit the file."
        )
    if new != old:
        _write(path, new)


def _reads_as(path: Path, data: bytes, wanted: dict[str, Any]) -> bool:
    try:
        return policy_file.read(path, data) == wanted
    except UserError:
        return False


def _write(path: Path, data: bytes) -> None:
    target = path.resolve()  # a link, as into a repository of dotfiles, stays a link
    if target.exists() and not os.access(target, os.W_OK):
        raise UserError(f"{target} is read-only. Nothing was changed.")
    try:
        with files.replacing(target) as draft:
            draft.write(data)
            if target.exists():
                shutil.copymode(target, draft.name)
    except OSError as error:
        raise UserError(f"cannot write {target}: {cause(error)}. Nothing was changed.") from None
