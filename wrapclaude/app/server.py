"""The local HTTP server that both links are called through. Its threads only put a request on the queue and wait."""

import hmac
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from wrapclaude.claude.link import Request
from wrapclaude.claude.setup import MCP_ROUTE, SECRET_HEADER

_MOST_BYTES = 256 << 20


class Server:
    """Serves sockets that were opened before claude started. `answer` gives None for a caller that is refused."""

    def __init__(self, secret: str, answer: Callable[[Request], bytes | None]) -> None:
        self.answer = answer
        self._secret = secret

    def serve(self, listener: socket.socket) -> None:
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def admits(self, secret: str) -> bool:
        return hmac.compare_digest(secret.encode(errors="replace"), self._secret.encode())

    def _accept(self, listener: socket.socket) -> None:
        while True:
            with suppress(ConnectionError):
                connection, _ = listener.accept()
                threading.Thread(target=self._converse, args=(connection,), daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, ValueError):
            if connection.family == socket.AF_INET:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            _Handler(connection, ("", 0), self)  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server  # type: ignore[assignment]

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        if not self.server.admits(self.headers.get(SECRET_HEADER, "")) or not 0 <= size <= _MOST_BYTES:
            self.close_connection = True
            self._send(None)
            return
        answer = self.server.answer(Request(self.path, self.rfile.read(size), self.headers.get("x-pid", "")))
        is_notification = self.path == MCP_ROUTE and answer == b""
        self._send(answer, b"202 Accepted" if is_notification else b"200 OK")

    def do_GET(self) -> None:
        """An MCP client asks whether there is a stream of events."""
        self._send(b"", b"405 Method Not Allowed")

    def _send(self, answer: bytes | None, status: bytes = b"200 OK") -> None:
        status, body = (b"403 Forbidden", b"") if answer is None else (status, answer)
        self.wfile.write(
            b"HTTP/1.1 %s\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body)
        )

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is claude's."""
