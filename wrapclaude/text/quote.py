"""Putting other people's text into a summary or an archive so that it stays text.

Only the user's words start a line with ">". All else that is quoted starts with "|", or stands inside a line of ours.
"""

import re

from wrapclaude.text.printable import printable
from wrapclaude.text.shorten import ends, one_line

# Tags that Claude Code, the model or we would take for structure.
_CONTROL_TAG = re.compile(
    r"<(?=\s*+/?\s*+(?:system[-_]|handoff-note|remaining-plan|task-notification|teammate-message|command-(?:name|args)"
    r"|local-command|antml|function_|user[-_]|human|assistant))",
    re.I,
)


def inert(text: str) -> str:
    return _CONTROL_TAG.sub("‹", printable(text))


def users(text: str, most: int | None = None, where: str = "") -> str:
    return _prefixed("> ", text, most, where)


def quoted(text: str, most: int | None = None, where: str = "") -> str:
    return _prefixed("| ", text, most, where)


def fenced(text: str) -> str:
    """Exactly as it is, in a fence that it cannot close."""
    fence = "```"
    if fence in text:
        fence = max(re.findall("```+", text), key=len) + "`"
    return f"{fence}\n{text}\n{fence}"


def inline(text: str, most: int = 200) -> str:
    return inert(one_line(text, most))


def code(text: str, most: int = 200) -> str:
    line = inline(text.strip()[: most * 8].replace("\n", " ⏎ "), most)
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def _prefixed(prefix: str, text: str, most: int | None, where: str) -> str:
    short = text if most is None else ends(text, most, where)
    return prefix + inert(short).strip("\n").replace("\n", "\n" + prefix)
