"""A scripted Messages API on loopback. Tokens are a fixed function of a request's size, so context really fills."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from wrapclaude.claude.rows import strings

BYTES_PER_TOKEN = 3.6
Block = dict[str, Any]


def text(words: str) -> Block:
    return {"type": "text", "text": words}


def thinking(words: str) -> Block:
    return {"type": "thinking", "thinking": words, "signature": "c2lnbmVk"}


def tool(name: str, /, **given: Any) -> Block:
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": given}


def _tokens(value: Any) -> int:
    return int(len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) / BYTES_PER_TOKEN)


class Refusal(Exception):
    """Raised by a script, to answer 400 with this message."""


class Request:
    def __init__(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        self.body, self.headers = body, headers
        self.at = time.monotonic()
        self.refused = False
        self.tokens = _tokens([body.get(part) for part in ("system", "tools", "messages")])
        self.session = headers.get("x-claude-code-session-id") or str(body.get("metadata", {}).get("user_id"))

    @property
    def seen(self) -> str:
        """All that the model is shown."""
        return "\n".join(strings([self.body.get("system"), self.body["messages"]]))

    @property
    def latest(self) -> str:
        """What has come since the model last spoke."""
        messages = self.body["messages"]
        spoke = max((index for index, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
        return "\n".join(strings(messages[spoke + 1 :]))

    @cached_property
    def kind(self) -> str:
        if "create a detailed summary of" in (latest := self.latest):
            return "compaction"
        if "<handoff-note>" in latest:
            return "note"
        if not self.body.get("tools"):
            return "title"
        # 2.1.63 sends no header for a subagent, and gives it no agents of its own.
        is_old, tools = "x-claude-code-session-id" not in self.headers, {each["name"] for each in self.body["tools"]}
        return "subagent" if "x-claude-code-agent-id" in self.headers or (is_old and "Agent" not in tools) else "main"


class ScriptedApi(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, model: Callable[[Request], list[Block]], window: int = 200_000) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.window = model, window
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Request) -> tuple[int, str, str]:
        self.requests.append(request)
        try:
            if request.tokens > self.window:
                raise Refusal(f"prompt is too long: {request.tokens} tokens > {self.window} maximum")
            content = self.model(request)
        except Refusal as refusal:
            request.refused = True
            error = {"type": "invalid_request_error", "message": str(refusal)}
            return 400, "application/json", json.dumps({"type": "error", "error": error})
        message = {
            "id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant",
            "model": request.body["model"],
            "content": content, "stop_reason": "tool_use" if any("input" in block for block in content) else "end_turn",
            "usage": {"input_tokens": 1, "cache_read_input_tokens": request.tokens - 1,
                      "output_tokens": _tokens(content)},
        }  # fmt: skip
        if not request.body.get("stream"):
            return 200, "application/json", json.dumps(message)
        events = (f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in _stream(message))
        return 200, "text/event-stream", "".join(events)


def _stream(message: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "message_start", {"message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if "input" in block:
            empty, delta = (
                block | {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        else:
            kind = block["type"]  # text or thinking
            empty, delta = block | {kind: ""}, {"type": f"{kind}_delta", kind: block[kind]}
        yield "content_block_start", {"index": index, "content_block": empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        if "signature" in block:
            yield (
                "content_block_delta",
                {"index": index, "delta": {"type": "signature_delta", "signature": block["signature"]}},
            )
        yield "content_block_stop", {"index": index}
    yield "message_delta", {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield "message_stop", {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedApi

    def handle(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # a client may be ended in mid-request
            super().handle()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not self.path.startswith("/v1/messages"):
            self.do_GET()
            return
        request = Request(json.loads(body), {name.lower(): value for name, value in self.headers.items()})
        if "count_tokens" in self.path:
            self._send(200, "application/json", json.dumps({"input_tokens": request.tokens}))
        else:
            self._send(*self.server.answer(request))

    def do_GET(self) -> None:
        self._send(404, "application/json", "{}")

    def do_HEAD(self) -> None:
        self._send(200, "text/plain", "")

    def _send(self, status: int, kind: str, body: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(data := body.encode())))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is claude's."""
