"""Who is speaking in a `user` row. Fewer than one in ten of them is the user."""

import re
from typing import NamedTuple

from wrapclaude import PLUGIN
from wrapclaude.model import entries as en
from wrapclaude.model.marker import BRIEFING, MARK, parse_marker

HUMAN_ORIGINS = (None, "human", "composer", "bridge", "sdk")
OUR_COMMAND = re.compile(r"/(?:wrapclaude:)?(ctx|handoff)(?:\s+(.*))?", re.S)
ADDED_BY_CLAUDE_CODE, COMMAND, COMMAND_OUTPUT = "Added by Claude Code", "Command", "Command output"
SKILL_OPENING = "Base directory for this skill"
_INJECTED = re.compile(r"<(system[-_](?:reminder|instruction)|ide_\w+)>")
_OPENING_TAG = re.compile(r"<([\w-]+)[ >]")
_NOTIFICATIONS = ("task-notification", "bash-notification", "agent-notification")
_MESSAGES = ("teammate-message", "cross-session-message", "channel")
_OUTPUT = ("local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr", "user-prompt-submit-hook")
# Older versions mark nothing as theirs, so there it is told by its words.
_NOT_TYPED = re.compile(
    rf"Caveat: The messages below were generated|{SKILL_OPENING}: |Continue from where you left off\.\Z|Tool loaded\.\Z"
    r"|Unknown (?:skill|slash command): \S+\Z"
)
_AROUND_TYPED = ("command-name", "command-message", "bash-input", "user-memory-input")
_TYPED_ORIGINS = ("human", "composer")
# Commands that steer Claude Code or us, and say nothing about the work.
_HOUSEKEEPING = re.compile(
    r"/(?:wrapclaude:)?(?:ctx|handoff|add-dir|exit|quit|model|effort|context|cost|usage|status|config|help|resume|login|logout|mcp"
    r"|plugins?|reload-plugins|theme|doctor|export|rename|permissions|hooks|tasks|agents|memory|ide|copy|rewind|fast|stats)$"
)


class UserRow(NamedTuple):
    """A message on the user's side of the conversation, whoever wrote it."""

    text: str
    origin: dict[str, object]
    is_meta: bool = False
    is_queued: bool = False


def read(turn: int, row: UserRow) -> list[en.Entry]:
    """The entries in one message. The user's words and reports have the given turn, and start it."""
    text = _without_injected(row.text).strip()
    tag = found[1] if (found := _OPENING_TAG.match(text)) else ""
    if not text or tag == "local-command-caveat":
        return []
    # What the hooks link puts on claude's command line is recorded as typed.
    is_typed = row.origin.get("kind") in _TYPED_ORIGINS and not _is_our_line(text)
    if is_typed and not row.is_meta and tag not in _AROUND_TYPED + _OUTPUT:
        return [en.Prompt(turn, text, "queued" if row.is_queued else "prompt")]
    if text.startswith(MARK) or row.origin.get("name") == PLUGIN:
        return ours(turn, text)
    if tag in _NOTIFICATIONS:
        return _notification(turn, text)
    if tag in _MESSAGES or row.origin.get("kind") not in HUMAN_ORIGINS:
        sender = re.search(r'(?:teammate_id|from)="([^"]{1,80})"', text[:300])
        return [en.Report(turn, f"message from {sender[1] if sender else row.origin.get('kind', 'a teammate')}", text)]
    return _unsigned(turn, text, tag, row)


def _is_our_line(text: str) -> bool:
    return text.startswith(MARK) and "\n" not in text and not text.startswith(BRIEFING) and not parse_marker(text)


def _unsigned(turn: int, text: str, tag: str, row: UserRow) -> list[en.Entry]:
    if tag in ("command-name", "command-message"):
        return [_command(turn, text)]
    if tag in ("bash-input", "user-memory-input"):
        return [en.Prompt(turn, _inside(text, tag), "shell" if tag == "bash-input" else "prompt")]
    if tag in _OUTPUT:
        return [en.Aside(turn, COMMAND_OUTPUT, text)]
    return [_plain(turn, text, row)]


def _plain(turn: int, text: str, row: UserRow) -> en.Entry:
    if text.startswith("[Request interrupted by user"):
        return en.Interrupted(turn)
    if text.startswith("This session is being continued from a previous conversation that ran out of context"):
        return en.Compacted(turn, text)
    if text.startswith("Stop hook feedback:\n"):
        return en.HookFeedback(turn, text)
    if row.is_meta or _NOT_TYPED.match(text):
        return en.Aside(turn, ADDED_BY_CLAUDE_CODE, text)
    return en.Prompt(turn, text, "queued" if row.is_queued else "prompt")


def around_report(text: str) -> tuple[str, str, str]:
    """An agent's report, with the notification's markup before and after it. Any other text is all middle."""
    start, end = text.find("<result>", 0, 5000) + len("<result>"), text.rfind("</result>")
    if "<task-notification>" not in text[:start] or end < start:
        return "", text, ""
    return text[:start], text[start:end], text[end:]


def ours(turn: int, text: str) -> list[en.Entry]:
    """A summary is built afresh each time, so one of ours is never read as part of the conversation."""
    if seed := parse_marker(text):
        return [seed]
    return [] if text.startswith(BRIEFING) else [en.Aside(turn, "From wrapclaude", text)]


def _without_injected(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    for found in _INJECTED.finditer(text):
        if found.start() >= position and found[1] not in unclosed:
            closing = f"</{found[1]}>"
            end = text.find(closing, found.end())
            if end < 0:
                unclosed.add(found[1])  # so that it is not sought again, which would take quadratic time
            else:
                kept.append(text[position : found.start()])
                position = end + len(closing)
    return "".join(kept) + text[position:]


def _inside(text: str, tag: str) -> str:
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0].strip() if opened else ""


def _command(turn: int, text: str) -> en.Entry:
    name, arguments = "/" + _inside(text, "command-name").lstrip("/"), _inside(text, "command-args")
    if name == "/clear":
        return en.Cleared(turn)
    line = f"{name} {arguments}".strip()
    if _HOUSEKEEPING.match(name) or line == "/compact":
        return en.Aside(turn, COMMAND, line)
    return en.Prompt(turn, line, "command")


def _notification(turn: int, text: str) -> list[en.Entry]:
    head, has_result, rest = text.partition("<result>")
    source = _inside(head, "summary") or "a background job"
    if has_result:
        report = en.Report(turn, source, (rest.rpartition("</result>")[0] or rest).strip())
    else:
        output = _inside(head, "output-file")
        report = en.Report(turn, source, _inside(head, "event") or (output and f"Output: {output}"), from_agent=False)
    if _inside(head, "status") in ("", "running"):
        return [report]
    return [
        report,
        en.JobEnded(turn, _inside(head, "task-id") or _inside(head, "shell-id") or _inside(head, "agent-id")),
    ]
