"""What Claude Code attaches beside the messages. A row from disk has its parts, and a live one its rendering."""

import re

from wrapclaude import PLUGIN
from wrapclaude.claude.transcript import media, rows, user_rows
from wrapclaude.claude.transcript.rows import Attachment, field
from wrapclaude.model import entries as en
from wrapclaude.model.marker import MARK, STOPPING

_WRAPPING = re.compile(r"</?system-reminder>\n?")
_RULES = re.compile(r"Contents of ([^\n]+?)(?: \([^\n]*\))?:\n\n(.*)", re.S)
_MENTION = re.compile(r'"file_path":"((?:[^"\\]|\\.)*)".*?Result of calling the Read tool:\s(.*)', re.S)
_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|→|$)", re.M)
# What Claude Code's own compaction attaches again and a mod's does not, and whether a later one adds to the first.
REMINDERS = {
    "environment": True, "deferred_tools_delta": True, "agent_listing_delta": True, "mcp_instructions_delta": True,
    "skill_listing": True, "model": False, "output_style_instructions": False, "language": False, "plan_mode": False,
    "auto_mode": False,
}  # fmt: skip
_HOOKS = ("hook_blocking_error", "hook_additional_context", "hook_stopped_continuation")
# Attachments that put their content before the model, in versions that do not record the rendering.
_SEEN_BY_MODEL = ("file", "edited_text_file", "hook_additional_context", "nested_memory", "skill_listing")


def shown(attached: Attachment, rendered: object) -> str:
    """What the model gets."""
    is_media = bool(field(attached.content, "file", "base64"))  # which is weighed by itself
    content = attached.content if attached.type in _SEEN_BY_MODEL and not is_media else None
    if attached.type == "task_reminder":  # it records each task whole, and shows a line of it
        content = [[task.get(key) for key in ("id", "status", "subject")] for task in rows.blocks(attached.content)]
    return "\n".join(
        rows.strings(
            rendered
            or [rows.text_of(attached.prompt), attached.snippet, content, attached.filename if is_media else None]
        )
    )


def read(turn: int, attached: Attachment, rendered: object) -> list[en.Entry]:
    if attached.plugin == PLUGIN or attached.type in _HOOKS:
        return _from_hook_or_plugin(turn, attached, rendered)
    if attached.type == "nested_memory":
        return _rules(turn, attached, rendered)
    if attached.type == "file":
        return _mentioned_file(turn, attached, rendered)
    if attached.type in REMINDERS:
        return _reminder(turn, attached.type, unwrapped(rendered))
    if attached.type.removesuffix("_exit") in REMINDERS:
        return [en.ModeEnded(turn, attached.type.removesuffix("_exit"))]
    if attached.type == "goal_status" and isinstance(attached.condition, str):
        return [en.Tie(turn, "goal", attached.condition, holds=not attached.met)]
    if attached.type == "command_permissions" and attached.allowed_tools:
        return [en.Tie(turn, "grant", "")]
    return []


def unwrapped(rendered: object) -> str:
    return _WRAPPING.sub("", "\n".join(rows.strings(rendered))).strip()


def _from_hook_or_plugin(turn: int, attached: Attachment, rendered: object) -> list[en.Entry]:
    texts = list(rows.strings(attached.content or attached.held_content))
    if not texts:
        text = field(attached.blocking_error, "blockingError") or unwrapped(rendered)
        texts = [text[max(0, text.find(MARK, 0, 100)) :]]  # a rendering starts with the hook's name
    found: list[en.Entry] = []
    for text in filter(None, texts):
        if text.startswith(MARK):
            found += user_rows.ours(turn, text)
        elif attached.type in _HOOKS and f"stopped continuation: {STOPPING} " not in text:
            found.append(en.HookFeedback(turn, text.strip()))
    return found


def _reminder(turn: int, kind: str, text: str) -> list[en.Entry]:
    # A mode is told in full once, and then only mentioned.
    is_mention = kind.endswith("_mode") and " still active" in text[:60]
    return [] if is_mention else [en.Reminder(turn, kind, text, adds=REMINDERS[kind])]


def _rules(turn: int, attached: Attachment, rendered: object) -> list[en.Entry]:
    path, text = field(attached.content, "path"), field(attached.content, "content")
    if not path and (found := _RULES.match(unwrapped(rendered))):
        path, text = found.groups()
    return [en.Instructions(turn, "rules", path, text.strip())] if path else []


def _mentioned_file(turn: int, attached: Attachment, rendered: object) -> list[en.Entry]:
    path, text = attached.filename, field(attached.content, "file", "content")
    if not path and (found := _MENTION.search(unwrapped(rendered))):
        path, text = rows.decode(f'"{found[1]}"'.encode(errors="replace"), rows.ANY), _LINE_NUMBER.sub("", found[2])
    held: tuple[en.Media, ...] = ()
    if data := field(attached.content, "file", "base64"):
        held = (media.read(field(attached.content, "file", "type") or "application/pdf", data),)
    return [en.MentionedFile(turn, path, text.rstrip(), held)] if isinstance(path, str) else []
