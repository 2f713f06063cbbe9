"""Replacing recognisable secrets, and leaving code and hashes alone.

Five finders each say where one kind of secret stands:

    tokens.py    secrets that their own shape gives away, by the table in providers.py
    named.py     values given to a name such as `password`, in any syntax
    commands.py  flags such as `-p`, and arguments, that mean a password only to certain programs
    urls.py      passwords in URLs, and URLs that are themselves the secret
    formats.py   private keys, `.pgpass`, cookies, and other text with a form of its own

They ask names.py whether a name is a secret's, and values.py whether a value is one or only stands for one.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from wrapclaude.text.printable import printable
from wrapclaude.text.redact import commands, formats, named, tokens, urls
from wrapclaude.text.redact.scanning import Span, Text
from wrapclaude.text.redact.values import JUDGED, is_mixed, is_named_secret, is_secret_literal

__all__ = ["REDACTED", "cleaner", "is_named_secret", "redact"]

REDACTED = "[REDACTED]"
_SHORTEST_TEXT = 9  # as `Pwd=a1b2;` is
_LONGEST_NAME = 200
_LONGEST_REMEMBERED = 300
_FINDERS = (tokens.find, named.find, commands.find, urls.find, formats.find)
_NAME_FIELDS = ("name", "Name", "key", "Key", "header", "ParameterKey", "OptionName")
_VALUE_FIELDS = frozenset({"value", "Value", "values", "ParameterValue"})
_PROGRAM_FIELDS = ("command", "cmd", "program", "executable")
_SEPARATOR = re.compile(r"[\s=:%(>\\]")
_FLAG = re.compile(r"--?[A-Za-z]")
_SCRIPT = re.compile(r"(?!--[\w-]++=)(?=[^=:]*+[=:])\S*+\s")
_ONE_WORD = str.maketrans(dict.fromkeys(" \t\n\"'`\\", "~"))


def cleaner(redacting: bool) -> Callable[[Any], Any]:
    """What makes a text fit to be stored, or any JSON value, where a key may be all that shows a secret to be one."""
    return _redacted if redacting else _printable


def redact(text: str) -> str:
    return (_remembered if len(text) <= _LONGEST_REMEMBERED else _redact)(text)


def _redact(text: str) -> str:
    return _without(text, _secrets_in(text))


_remembered = lru_cache(maxsize=512)(_redact)  # paths, commands and titles come again and again


def _secrets_in(text: str) -> list[Span]:
    if len(text) < _SHORTEST_TEXT:
        return []
    prepared = Text.of(text)
    if not _SEPARATOR.search(text):  # one word, such as a path, in which nothing can be given to a name
        return list(tokens.find(prepared))
    return [span for find in _FINDERS for span in find(prepared)]


def _without(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(kept) + text[position:]


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def _redacted(value: Any, name: str = "", program: str = "") -> Any:
    """`name` is what the value is called. `program` is what it is passed to, if it is a list of arguments."""
    if isinstance(value, str):
        text = printable(value)  # colour codes go first: one could stand in the middle of a secret
        if name.lower().endswith("cookie"):  # which has several values, and attributes that are no secrets
            return redact(f"Cookie: {text}").removeprefix("Cookie: ")
        return REDACTED if name and is_named_secret(name, text) else redact(text)
    if isinstance(value, dict):
        return _redacted_fields(value, name)
    if isinstance(value, list):
        return _redacted_items(value, name, program)
    is_numeric_secret = type(value) is int and value > 999 and is_named_secret(name, str(value))
    return REDACTED if is_numeric_secret else value


def _redacted_fields(fields: dict[Any, Any], name: str) -> dict[Any, Any]:
    # A field called `value` is named by the field beside it, or by the one that holds them both.
    value_name = _first_text(fields, _NAME_FIELDS) or name
    program = _first_text(fields, _PROGRAM_FIELDS)
    cleaned = {}
    for key, item in fields.items():
        shown = redact(key) if isinstance(key, str) and len(key) >= tokens.SHORTEST else key
        cleaned[shown] = _redacted(item, value_name if key in _VALUE_FIELDS else str(key)[-_LONGEST_NAME:], program)
    return cleaned


def _first_text(fields: dict[Any, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if key in fields and isinstance(fields[key], str):
            return str(fields[key][-_LONGEST_NAME:])
    return ""


def _redacted_items(items: list[Any], name: str, program: str) -> list[Any]:
    cleaned = [_redacted(item, name) for item in items]
    if not all(isinstance(item, str) for item in cleaned):
        return cleaned
    if len(cleaned) == 2 and is_secret_literal(*cleaned) and is_mixed(cleaned[1][:JUDGED]):  # as ["X-Api-Key", "..."]
        return [cleaned[0], REDACTED]
    could_be_arguments = "set" in cleaned or any(_FLAG.match(item) for item in cleaned)
    return _redacted_arguments(program, cleaned) if could_be_arguments else cleaned


def _redacted_arguments(program: str, arguments: list[str]) -> list[str]:
    """A flag and its value are apart in a list, so the list is read as the command line that it would make."""
    # Spaces and quotes are masked, so that each argument stays one word of the same length.
    # One that holds a `=` or a `:` as well as a space is a script or a header, which was read well enough alone.
    words = ["~" if _SCRIPT.match(argument) else argument[:JUDGED].translate(_ONE_WORD) for argument in arguments]
    spans = sorted(_secrets_in(" ".join([program, *words])), reverse=True)
    cleaned, start = [], len(program) + 1
    for argument, word in zip(arguments, words, strict=True):
        end, kept = start + len(word), None
        while spans and spans[-1][0] < end:
            secret_start = spans.pop()[0]
            if kept is None and secret_start >= start:
                kept = argument[: secret_start - start]
        is_done = kept is None or argument.endswith(REDACTED)
        cleaned.append(argument if is_done else f"{kept}{REDACTED}")
        start = end + 1
    return cleaned
