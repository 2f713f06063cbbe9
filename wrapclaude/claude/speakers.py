"""Who is speaking in a `user` row. Fewer than one in ten of them is the user."""

import re

from wrapclaude import PLUGIN
from wrapclaude.context import records as r
from wrapclaude.context.marker import BRIEFING, MARK, parse_marker

HUMAN_ORIGINS = (None, "human", "composer", "bridge", "sdk")
OUR_COMMAND = re.compile(r"/(?:wrapclaude:)?(ctx|handoff)(?:\s+(.*))?", re.S)
_INJECTED = re.compile(r"<(system[-_](?:reminder|instruction)|ide_\w+)>")
_OPENING_TAG = re.compile(r"<([\w-]+)[ >]")
_NOTIFICATIONS = ("task-notification", "bash-notification", "agent-notification")
_MESSAGES = ("teammate-message", "cross-session-message", "channel")
_OUTPUT = ("local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr", "user-prompt-submit-hook")
_NOT_TYPED = (
    "Stop hook feedback:", "Caveat: The messages below", "Base directory for this skill",
    "Continue from where you left off.", "Unknown skill: ", "Unknown slash command: ",
)  # fmt: skip
# Commands that steer Claude Code or us, and say nothing about the work.
_HOUSEKEEPING = re.compile(
    r"/(?:wrapclaude:)?(?:ctx|handoff|add-dir|exit|quit|model|effort|context|cost|usage|status|config|help|resume|login|logout|mcp"
    r"|plugins?|theme|doctor|export|rename|permissions|hooks|tasks|agents|memory|ide|copy|rewind|fast|stats)$"
)


def read(turn: int, text: str, origin: dict[str, object], is_meta: bool, uuid: str, queued: bool) -> list[r.Record]:
    """The records in one message. The user's words and reports have the given turn, and start it."""
    text = _without_injected(text).strip()
    tag = found[1] if (found := _OPENING_TAG.match(text)) else ""
    if not text or tag == "local-command-caveat":
        return []
    if text.startswith(MARK) or origin.get("name") == PLUGIN:
        return ours(turn, text)
    if tag in _NOTIFICATIONS:
        return _notification(turn, text)
    if tag in _MESSAGES or origin.get("kind") not in HUMAN_ORIGINS:
        sender = re.search(r'(?:teammate_id|from)="([^"]{1,80})"', text[:300])
        return [r.Report(turn, f"message from {sender[1] if sender else origin.get('kind', 'a teammate')}", text)]
    if tag in ("command-name", "command-message"):
        return _command(turn, text, uuid)
    if tag in ("bash-input", "user-memory-input"):
        return [r.Said(turn, _inside(text, tag), "shell" if tag == "bash-input" else "prompt", uuid)]
    if text.startswith("[Request interrupted by user"):
        return [r.Interrupted(turn)]
    if text.startswith("This session is being continued from a previous conversation"):
        return [r.Compacted(turn, text)]
    if is_meta or tag in _OUTPUT or text.startswith(_NOT_TYPED):
        return [r.Aside(turn, "Command output" if tag in _OUTPUT else "Added by Claude Code", text)]
    return [r.Said(turn, text, "queued" if queued else "prompt", uuid)]


def around_report(text: str) -> tuple[str, str, str]:
    """An agent's report, with the notification's markup before and after it. Any other text is all middle."""
    start, end = text.find("<result>", 0, 5000) + len("<result>"), text.rfind("</result>")
    if "<task-notification>" not in text[:start] or end < start:
        return "", text, ""
    return text[:start], text[start:end], text[end:]


def ours(turn: int, text: str) -> list[r.Record]:
    """A summary is built afresh each time, so one of ours is never read as part of the conversation."""
    if seed := parse_marker(text):
        return [seed]
    return [] if text.startswith(BRIEFING) else [r.Aside(turn, "From wrapclaude", text)]


def _without_injected(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    for found in _INJECTED.finditer(text):
        if found.start() >= position and found[1] not in unclosed:
            end = text.find(f"</{found[1]}>", found.end())
            if end < 0:
                unclosed.add(found[1])
            else:
                kept.append(text[position : found.start()])
                position = end + len(found[1]) + 3
    return "".join(kept) + text[position:]


def _inside(text: str, tag: str) -> str:
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0].strip() if opened else ""


def _command(turn: int, text: str, uuid: str) -> list[r.Record]:
    name, arguments = "/" + _inside(text, "command-name").lstrip("/"), _inside(text, "command-args")
    if name == "/clear":
        return [r.Cleared(turn)]
    if _HOUSEKEEPING.match(name) or (name == "/compact" and not arguments):
        return [r.Aside(turn, "Command", f"{name} {arguments}".strip())]
    return [r.Said(turn, f"{name} {arguments}".strip(), "command", uuid)]


def _notification(turn: int, text: str) -> list[r.Record]:
    head, has_result, rest = text.partition("<result>")
    job = _inside(head, "task-id") or _inside(head, "shell-id") or _inside(head, "agent-id")
    source = _inside(head, "summary") or "a background job"
    if has_result:
        report = r.Report(turn, source, (rest.rpartition("</result>")[0] or rest).strip())
    else:
        output = _inside(head, "output-file")
        report = r.Report(turn, source, _inside(head, "event") or (f"Output: {output}" if output else ""), False)
    return [report, r.JobEnded(turn, job)] if _inside(head, "status") not in ("", "running") else [report]
