"""How a message is named and quoted, the same in the summary, the story and the tail."""

import re

from wrapclaude.model import entries as en
from wrapclaude.model.history import Spoken, clipped
from wrapclaude.text.quote import code, inline, quoted, users

_NOT_WORTH_CUTTING = 40  # characters: saying what was cut would take as many
_PADDING = re.compile(r"^(?: *\d+[→\t])?(?:[ \t]*+\n)?", re.M)  # Read's line numbers, and empty lines
_HOW = {
    "prompt": "User", "queued": "User, while Claude worked", "command": "User, a command",
    "shell": "User, a shell command", "answer": "User, answering a question", "refusal": "User, refusing a tool call",
}  # fmt: skip


def excerpt(message: Spoken, most: int | None = None, head_share: float = 2 / 3, tidy: bool = False) -> str:
    """Quoted, with the user's words apart from all others. A cut says how much is gone, and from which turn."""
    quote = users if isinstance(message, en.Prompt) else quoted
    if most is None or len(message.text) <= most + _NOT_WORTH_CUTTING:
        most = len(message.text)
    head, omitted, tail = clipped(message, most, head_share)
    if tidy:
        head, tail = _PADDING.sub("", head), _PADDING.sub("", tail)
    if not omitted:
        return quote(head)
    parts = [head.strip() and quote(head), cut_mark(omitted, message.turn), tail.strip() and quote(tail)]
    return "\n".join(filter(None, parts))


def cut_mark(characters: int, turn: int) -> str:
    return f"[… {characters:,} chars cut, turn {turn}]"


def speaker(prompt: en.Prompt) -> str:
    return _HOW[prompt.how]


def relative(path: str, project: str) -> str:
    root = project.replace("\\", "/").rstrip("/") + "/"
    is_inside = project and path.replace("\\", "/").startswith(root)
    return inline(path[len(root) :] if is_inside else path, 500)


def call_name(call: en.Call, project: str, most: int = 160) -> str:
    subject = (
        relative(call.path, project) if call.path else call.subject.replace(f"{project}/" if project else "\0", "")
    )
    return f"{inline(call.tool)} {code(subject, most)}" if subject else inline(call.tool)


def media_line(message: Spoken, folder: str) -> str:
    """Where a message's images and PDFs can be read again."""
    names = [each.saved_as for each in en.media_of(message) if each.saved_as]
    return "".join(f"\n(Attached, and saved as {inline(folder + name, 700)})" for name in names) if folder else ""
