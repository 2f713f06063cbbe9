"""Finding the names of code and files in a text."""

import re

_WORD = re.compile(r"[A-Za-z_](?:[\w-]{3,70}+(?:\.[a-z]{1,4}\b)?|[\w-]{1,2}\.[a-z]{2,4}\b)", re.ASCII)
_COMPOUND = re.compile(r"[a-z][A-Z]|[^_][_.][A-Za-z]")  # an identifier or a file's name, as opposed to prose
_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|pub|async|public|private|static)\s+)*"
    r"(?:def|class|function|func|fn|struct|enum|interface|type|trait)\s+(?:\([^)]*\)\s*)?([A-Za-z_]\w{2,})"
)


def names(text: str) -> set[str]:
    return set(filter(_COMPOUND.search, set(_WORD.findall(text))))


def defined_by(line: str) -> str:
    """The function or type that a line of code defines, if it defines one."""
    found = _DEFINITION.match(line[:200])
    return found[1] if found else ""
