"""What hooks and the status line are given, and what they may answer."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from wrapclaude.claude.quirks import Quirks
from wrapclaude.claude.transcript import rows, tools


class Model(Struct):
    id: str = ""


class ContextWindow(Struct):
    context_window_size: int | None = None
    current_usage: dict[str, Any] | None = None


class PromptCache(Struct):
    warm: bool = True
    caching_observed: bool = False


class Effort(Struct):
    level: str = ""


class Workspace(Struct):
    added_dirs: list[str] = []


class Input(Struct, kw_only=True):
    """What any of them may have. The status line is given just this."""

    session_id: str = ""
    transcript_path: str = ""
    cwd: str = ""
    agent_id: str | None = None
    model: str | Model | None = None
    context_window: ContextWindow | None = None
    prompt_cache: PromptCache | None = None
    permission_mode: str | None = None
    effort: Effort | None = None
    session_name: str | None = None
    workspace: Workspace | None = None

    @property
    def model_id(self) -> str:
        return self.model.id if isinstance(self.model, Model) else self.model or ""

    @property
    def tokens_shown(self) -> int:
        usage = self.context_window and self.context_window.current_usage
        return rows.usage_of(usage).input if usage else 0


class Hook(Input, tag_field="hook_event_name", tag=True):
    @property
    def name(self) -> str:
        return type(self).__name__


class SessionStart(Hook):
    source: str = ""


class SessionEnd(Hook):
    pass


class UserPromptSubmit(Hook):
    prompt: str


class UserPromptExpansion(Hook):
    """A command that every UserPromptSubmit hook has let pass."""

    prompt: str = ""


class PermissionRequest(Hook):
    pass


class PreToolUse(Hook):
    tool_name: str


class PostToolUse(Hook):
    tool_name: str
    tool_use_id: str
    tool_response: Any = None


class PostToolUseFailure(Hook):
    tool_use_id: str
    error: str = ""


class BatchCall(Struct):
    tool_use_id: str
    tool_name: str = "a tool"
    tool_input: Any = None
    tool_response: Any = None

    @property
    def text(self) -> str:
        response = self.tool_response
        return "\n".join(rows.strings(response)) if isinstance(response, dict) else rows.text_of(response)


class PostToolBatch(Hook):
    tool_calls: list[BatchCall]


class BackgroundTask(Struct):
    id: str


class Stop(Hook):
    last_assistant_message: str | None = None
    background_tasks: list[BackgroundTask] | None = None


class StopFailure(Hook):
    error: str = ""
    error_details: Any = None
    last_assistant_message: str | None = None


class Interrupt(Hook):
    pass


class SubagentStart(Hook):
    pass


class SubagentStop(Hook):
    pass


class PreCompact(Hook):
    trigger: str = ""


AnyHook = (
    SessionStart | SessionEnd | UserPromptSubmit | UserPromptExpansion | PermissionRequest | PreToolUse | PostToolUse
    | PostToolUseFailure | PostToolBatch | Stop | StopFailure | Interrupt | SubagentStart | SubagentStop
    | PreCompact
)  # fmt: skip
_HOOK, _STATUS_LINE = msgspec.json.Decoder(AnyHook), msgspec.json.Decoder(Input)


def decode(body: bytes, is_status_line: bool) -> Input | None:
    return rows.decode(body, _STATUS_LINE) if is_status_line else rows.decode(body, _HOOK)


class Output(Struct, omit_defaults=True, rename="camel"):
    decision: str = ""
    reason: str = ""
    goes_on: bool = msgspec.field(default=True, name="continue")
    stop_reason: str = ""
    system_message: str = ""
    hook_specific_output: dict[str, Any] = {}

    def add_specific(self, hook: Hook, key: str, value: Any) -> None:
        self.hook_specific_output |= {"hookEventName": hook.name, key: value}

    def encode(self) -> bytes:
        fields = msgspec.to_builtins(self)
        return json.dumps(fields).encode() if fields else b""


class ToolResult:
    """A result in its tool's own shape, of which the longest text is what the model gets."""

    def __init__(self, hook: PostToolUse, quirks: Quirks) -> None:
        self._hook, response = hook, hook.tool_response
        fields = response if isinstance(response, dict) else {}
        self._key = "updatedToolOutput" if quirks.hooks_replace_any_result else "updatedMCPToolOutput"
        self.is_replaceable = quirks.hooks_replace_any_result or hook.tool_name.startswith("mcp__")
        self.job: str | None = fields.get("backgroundTaskId")
        # An edit's record holds the whole file, and Claude Code has already set a persisted output aside.
        is_edit, is_media = tools.KINDS.get(hook.tool_name) == "edit", fields.get("type") in ("image", "pdf")
        is_unseen = is_edit or is_media or "persistedOutputPath" in fields
        self.text = "" if is_unseen else max(rows.strings(_without_media(response)), key=len, default="")

    def replace(self, stand_in: str, output: Output) -> None:
        output.add_specific(self._hook, self._key, _swapped(self._hook.tool_response, self.text, stand_in))
        self.text = stand_in


def _without_media(value: Any) -> Any:
    if isinstance(value, list):
        return [item for item in value if rows.field(item, "type") not in ("image", "audio")]
    return value


def _swapped(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _swapped(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_swapped(item, old, new) for item in value]
    return new if value == old else value
