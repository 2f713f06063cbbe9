"""A scripted Messages API on loopback. Tokens are a fixed function of a request's size, so context really fills."""

import json
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from wrapclaude.claude.transcript.rows import blocks, strings

BYTES_PER_TOKEN = 3.6
_MOST_PIECES = 250  # in a block, so that a reply which fills a window at once does not take minutes to draw
type Block = dict[str, Any]


def text(words: str) -> Block:
    return {"type": "text", "text": words}


def thinking(words: str) -> Block:
    return {"type": "thinking", "thinking": words, "signature": ""}


def tool(name: str, /, **given: Any) -> Block:
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": given}


def _tokens(value: Any) -> int:
    return int(len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) / BYTES_PER_TOKEN)


class Refusal(Exception):
    """Raised by a script, to answer with an error."""

    def __init__(self, message: str, status: int = 400, kind: str = "invalid_request_error") -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


def check_shape(messages: list[dict[str, Any]]) -> None:
    """Refuse what the real service does: a call with no result just after it, a stray result, an id used twice."""
    open_calls: set[str] = set()
    used: set[str] = set()
    for at, message in enumerate(messages):
        if message["role"] not in ("user", "assistant"):
            continue
        content = blocks(message["content"])
        if {block["tool_use_id"] for block in content if block["type"] == "tool_result"} != open_calls:
            raise Refusal(f"messages.{at}: each `tool_use` needs one `tool_result` in the next message")
        open_calls = {block["id"] for block in content if block["type"] == "tool_use"}
        if open_calls & used:
            raise Refusal(f"messages.{at}: `tool_use` ids must be unique")
        used |= open_calls
        if any(block["type"] == "text" and not block["text"] for block in content):
            raise Refusal(f"messages.{at}: text content blocks must be non-empty")


class Request:
    """One request, as the model would get it."""

    def __init__(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        self.body, self.headers = body, headers
        self.at = time.monotonic()
        self.refused = False
        self.breaks_off_after: int | None = None  # set by a script: so many parts of the answer are sent, and no more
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
    """Answers each request with what `model` gives, streamed as the real service streams it."""

    request_queue_size = 128

    def __init__(self, model: Callable[[Request], list[Block]], window: int = 200_000) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.window = model, window
        self.piece = 12  # characters in each streamed piece
        self.pause = 0.0  # seconds after each block, in which the tools of a reply start before its end
        self.binds_thinking = False  # as current models do
        self.reported: Callable[[dict[str, Any]], dict[str, Any]] = dict  # what becomes of a reply's true usage
        self.requests: list[Request] = []
        self.malformed: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Request) -> tuple[int, str, list[str]]:
        """The status, the content type, and the body in the parts that it is sent in."""
        self.requests.append(request)
        try:
            if request.tokens > self.window:
                raise Refusal(f"prompt is too long: {request.tokens} tokens > {self.window} maximum")
            self._check(request)
            content = [_signed(block, request) for block in self.model(request)]
        except Refusal as refusal:
            request.refused = True
            error = {"type": refusal.kind, "message": str(refusal)}
            return refusal.status, "application/json", [json.dumps({"type": "error", "error": error})]
        message = {
            "id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant",
            "model": request.body["model"],
            "content": content, "stop_reason": "tool_use" if any("input" in block for block in content) else "end_turn",
            "usage": self.reported({"input_tokens": 1, "cache_creation_input_tokens": 0,
                                    "cache_read_input_tokens": request.tokens - 1, "output_tokens": _tokens(content)}),
        }  # fmt: skip
        if not request.body.get("stream"):
            return 200, "application/json", [json.dumps(message)]
        return 200, "text/event-stream", list(_stream(message, self.piece))

    def _check(self, request: Request) -> None:
        try:
            check_shape(request.body["messages"])
            if self.binds_thinking:
                _check_thinking(request.body["messages"])
        except Refusal as refusal:
            self.malformed.append(str(refusal))
            raise


def _signature(earlier: list[dict[str, Any]]) -> str:
    """The real service binds a thinking block to all that came before it. The calls before it stand for that."""
    calls = [block["id"] for message in earlier for block in blocks(message["content"]) if block["type"] == "tool_use"]
    return f"{zlib.crc32(' '.join(calls).encode()):08x}"


def _check_thinking(messages: list[dict[str, Any]]) -> None:
    for at, message in enumerate(messages):
        for block in blocks(message["content"]):
            if block["type"] == "thinking" and block["signature"] != _signature(messages[:at]):
                raise Refusal(f"messages.{at}: invalid `signature` in `thinking` block")


def _signed(block: Block, request: Request) -> Block:
    return block | {"signature": _signature(request.body["messages"])} if block["type"] == "thinking" else block


def _stream(message: dict[str, Any], piece: int) -> Iterator[str]:
    opening: dict[str, Any] = message | {
        "content": [],
        "stop_reason": None,
        "usage": message["usage"] | {"output_tokens": min(1, message["usage"]["output_tokens"])},
    }
    yield _event("message_start", message=opening)
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty, delta, key, whole = (
                dict[str, Any](input={}),
                "input_json_delta",
                "partial_json",
                json.dumps(block["input"]),
            )
        else:
            empty, delta, key, whole = {kind: ""}, f"{kind}_delta", kind, block[kind]
        size = max(piece, len(whole) // _MOST_PIECES)
        deltas = [{"type": delta, key: whole[at : at + size]} for at in range(0, len(whole), size)]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        events = [_event("content_block_start", index=index, content_block=block | empty)]
        events += [_event("content_block_delta", index=index, delta=each) for each in deltas]
        yield "".join(events) + _event("content_block_stop", index=index)
    yield _event("message_delta", delta={"stop_reason": message["stop_reason"]}, usage=message["usage"]) + _event(
        "message_stop"
    )


def _event(name: str, **data: Any) -> str:
    return f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"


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
            self._send(200, "application/json", [json.dumps({"input_tokens": request.tokens})])
        else:
            self._send(*self.server.answer(request), most_parts=request.breaks_off_after)

    def do_GET(self) -> None:
        self._send(404, "application/json", ["{}"])

    def do_HEAD(self) -> None:
        self._send(200, "text/plain", [])

    def _send(self, status: int, kind: str, body: list[str], most_parts: int | None = None) -> None:
        parts = [part.encode() for part in body]
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(sum(map(len, parts))))
        self.end_headers()
        self.close_connection |= most_parts is not None
        for part in parts[:most_parts]:
            self.wfile.write(part)
            if self.server.pause:
                time.sleep(self.server.pause)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is claude's."""
