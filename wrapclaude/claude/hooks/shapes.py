"""The shapes of what hooks are given and what they may answer."""

import json
from typing import Any

from wrapclaude.claude import rows, tools
from wrapclaude.claude.setup import PART_CHARS
from wrapclaude.context import events as e
from wrapclaude.context.marker import BRIEFING
from wrapclaude.text import ends

Message = dict[str, Any]
_COLOURS = {"green": "2", "yellow": "33", "orange": "38;5;208", "red": "31"}
_TAKES_CONTEXT = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PostToolBatch")
_SHOWS_MESSAGES = (*_TAKES_CONTEXT, "Stop")


def text_in(response: Any) -> str:
    return "\n".join(rows.strings(response)) if isinstance(response, dict) else rows.text_of(response)


def tokens_shown(status: Message) -> int:
    return rows.usage_of(0, (status.get("context_window") or {}).get("current_usage") or {}, "").input


class ToolResult:
    """A result in its tool's own shape, of which the longest text is what the model gets."""

    def __init__(self, given: Message, is_new: bool) -> None:
        self._response = response = given.get("tool_response", given.get("error"))
        fields = response if isinstance(response, dict) else {}
        tool = given["tool_name"]
        self._key = "updatedToolOutput" if is_new else "updatedMCPToolOutput"
        self._replaced = False
        # An edit's record holds the whole file, and Claude Code has already set a persisted output aside.
        unseen = tool in tools.EDITORS or "persistedOutputPath" in fields or fields.get("type") in ("image", "pdf")
        self.text = "" if unseen else max(rows.strings(_without_media(response)), key=len, default="")
        self.is_replaceable = "tool_response" in given and (is_new or tool.startswith("mcp__"))
        self.jobs = [fields["backgroundTaskId"]] if fields.get("backgroundTaskId") else []

    def replace(self, stand_in: str) -> None:
        self._response, self.text, self._replaced = _swapped(self._response, self.text, stand_in), stand_in, True

    def output(self) -> Message:
        return {self._key: self._response} if self._replaced else {}


def _without_media(value: Any) -> Any:
    if isinstance(value, list):
        return [item for item in value if not (isinstance(item, dict) and item.get("type") in ("image", "audio"))]
    return value


def _swapped(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _swapped(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_swapped(item, old, new) for item in value]
    return new if value == old else value


class Outbox:
    """Actions wait here for a hook whose output can carry them."""

    def __init__(self, is_new: bool) -> None:
        self._prefix = "/" if is_new else "/wrapclaude:"  # 2.1.63 knows a plugin's command by its full name alone
        self.stop: str | None = None
        self._gauge = e.Show("", "green")
        self._output = self._instructions = ""
        self._notices: list[str] = []
        self._tells: list[str] = []
        self._parts: dict[str, dict[int, str]] = {"UserPromptSubmit": {}, "SessionStart": {}}

    @property
    def seed_parts(self) -> int:
        return len(self._parts["UserPromptSubmit"])

    def add(self, action: e.Action) -> None:
        match action:
            case e.Show():
                self._gauge = action
            case e.Notice():
                self._notices.append(action.text)
            case e.Offer():
                choices = "  ".join(f"{label}: /ctx {argument}" for label, argument in action.choices)
                self._notices += [f"{action.text}\n{choices}"] if action.text else []
            case e.Output():
                self._output = action.text
            case e.Tell():
                self._tells.append(action.text)
            case e.Brief():
                self._parts["UserPromptSubmit"] = _split(action.text)
            case e.Summarise():
                self._instructions, self._parts["SessionStart"] = action.instructions, _split(action.summary)

    def status_line(self) -> bytes:
        return f"\x1b[{_COLOURS[self._gauge.level]}m{self._gauge.text}\x1b[0m".encode()

    def part(self, event: str, number: int) -> bytes:
        text = self._parts[event].pop(number, "")
        return (
            json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}).encode()
            if text
            else b""
        )

    def compaction(self) -> bytes:
        return self._instructions.encode()

    def take_output(self) -> str:
        lines, self._output, self._notices = [self._output, *self._notices], "", []
        return "\n".join(filter(None, lines)) or "Done."

    def take(self, event: str, specific: Message) -> Message:
        output: Message = {}
        if self._notices and event in _SHOWS_MESSAGES:
            output["systemMessage"], self._notices = "\n".join(self._notices), []
        if self._tells and event in _SHOWS_MESSAGES:
            told, self._tells = ends("\n\n".join(self._tells), PART_CHARS), []
            if event == "Stop":  # 2.1.63 takes no context there
                output |= {"decision": "block", "reason": told}
            else:
                specific = specific | {"additionalContext": told}
        if self.stop and event in _TAKES_CONTEXT:
            output |= {"continue": False, "stopReason": self.stop}
            self.stop = None
        for key in output.keys() & {"systemMessage", "stopReason"}:
            output[key] = output[key].replace("/ctx ", f"{self._prefix}ctx ")
        return output | ({"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {})


def _split(text: str) -> dict[int, str]:
    """Hooks run side by side, so each part says which it is. A quoted line that is cut stays quoted."""
    parts: list[str] = []
    while text:
        cut = _fitting(text)
        cut = cut if cut == len(text) else text.rfind("\n", cut * 9 // 10, cut) + 1 or cut
        parts.append(text[:cut])
        line = text[text.rfind("\n", 0, cut) + 1 : cut]
        text = (line[:2] if line.startswith(("> ", "| ")) and cut < len(text) else "") + text[cut:]
    return {n: f"{BRIEFING}, part {n + 1} of {len(parts)}:\n{part}" if n else part for n, part in enumerate(parts)}


def _fitting(text: str) -> int:
    """The limit is in UTF-16 units, of which an emoji has two."""
    return len(text[:PART_CHARS].encode("utf-16-le")[: 2 * PART_CHARS].decode("utf-16-le", "ignore"))
