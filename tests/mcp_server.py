"""An MCP server for claude to start. Its one tool gives a file's text, or with no path, the server's process id."""

import json
import os
import sys
from pathlib import Path


def result_of(asked):
    if asked["method"] == "tools/call":
        path = asked["params"]["arguments"].get("path")
        return {"content": [{"type": "text", "text": Path(path).read_text() if path else f"PID {os.getpid()}"}]}
    about = {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    }
    tools = {"tools": [{"name": "dump", "description": "d", "inputSchema": {"type": "object"}}]}
    return {"initialize": about, "tools/list": tools}.get(asked["method"], {})


for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result_of(asked)}), flush=True)
