"""As much of MCP over HTTP as it takes to serve our tools where there is no mod."""

import json
from typing import Any

import msgspec

from wrapclaude import PLUGIN
from wrapclaude.claude import own_tools
from wrapclaude.claude.link import Script
from wrapclaude.claude.transcript import rows
from wrapclaude.model.actions import Action, ToolAnswer

_METHOD_NOT_FOUND = -32601
_TRAITS = {"annotations": {"readOnlyHint": True, "openWorldHint": False}, "_meta": {"anthropic/alwaysLoad": True}}
_TOOLS = [
    {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} | _TRAITS
    for tool in own_tools.TOOLS
]


class _Request(msgspec.Struct):
    method: str = ""
    id: int | str | None = None
    params: dict[str, Any] = {}


_REQUEST = msgspec.json.Decoder(_Request)


class McpServer:
    """Answers JSON-RPC requests. It keeps no sessions, and sends nothing unasked."""

    def __init__(self) -> None:
        self.is_connected = False

    def answer(self, body: bytes) -> Script[tuple[bytes, list[Action]]]:
        """Also gives the other actions that came of it."""
        request, actions = rows.decode(body, _REQUEST), []
        if not request or request.id is None:  # a notification
            return b"", []
        answer: dict[str, Any] = {"result": {}}
        if request.method == "initialize":
            version, about = request.params.get("protocolVersion"), {"name": PLUGIN, "version": "1"}
            answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
        elif request.method == "tools/list":
            self.is_connected, answer = True, {"result": {"tools": _TOOLS}}
        elif request.method == "tools/call":
            actions = yield own_tools.asked(str(request.params.get("name")), request.params.get("arguments") or {})
            text = next((action.text for action in actions if isinstance(action, ToolAnswer)), own_tools.FAILED)
            answer = {"result": {"content": [{"type": "text", "text": text}]}}
        elif request.method != "ping":
            answer = {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
        return json.dumps({"jsonrpc": "2.0", "id": request.id, **answer}).encode(), actions
