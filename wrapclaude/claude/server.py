"""The local HTTP server that both links call, and the choice between them."""

import hmac
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from wrapclaude.claude import rows
from wrapclaude.claude.hooks.link import HooksLink
from wrapclaude.claude.mod_link import ModLink
from wrapclaude.claude.setup import SECRET_HEADER, Setup
from wrapclaude.context import events as e
from wrapclaude.supervisor import Supervisor
from wrapclaude.terminal.runner import Runner

_MOST_BYTES = 256 << 20


class Links:
    """The link in use is the mod once it has said hello, and until then, the hooks."""

    def __init__(self, setup: Setup, runner: Runner, supervise: Callable[[e.Link], Supervisor]) -> None:
        self.lock = threading.RLock()  # events are handled one at a time
        self.heard = False
        self.headless = not runner.draws
        self.supervisor = supervise(self)
        self._setup = setup
        self._mod = ModLink(self.supervisor, self.headless)
        self._hooks = HooksLink(self.supervisor, setup, runner, self.lock)

    @property
    def name(self) -> str:
        return "mod" if self._mod.is_up else "hooks"

    def abilities(self) -> e.Abilities:
        return (self._mod if self._mod.is_up else self._hooks).abilities()

    def serve(self) -> None:
        for listener in self._setup.sockets:
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def admits(self, secret: str) -> bool:
        return hmac.compare_digest(secret.encode(errors="replace"), self._setup.secret.encode())

    def wants(self, route: str) -> bool:
        return route == "/mod" or not self._mod.is_up

    def answer(self, route: str, body: bytes, pid: str) -> bytes | None:
        """None for a caller that is not the claude which we started."""
        self.heard = True
        try:
            message = rows.decode(body, rows.ANY)
            if route != "/mod":
                return self._hooks.answer(route, message or {}, pid)
            return None if self._hooks.is_working else self._mod.answer(message or {})
        except Exception as error:
            self.supervisor.fault(error)
            return b"{}" if route == "/mod" else b""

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
    server: Links  # type: ignore[assignment]

    def do_POST(self) -> None:
        links, size = self.server, int(self.headers.get("content-length", 0))
        if not links.admits(self.headers.get(SECRET_HEADER, "")) or not 0 <= size <= _MOST_BYTES:
            self.close_connection = True
            self._send(None)
            return
        body = self.rfile.read(size)
        if not links.wants(self.path):
            self._send(b"")
            return
        with links.lock:
            self._send(links.answer(self.path, body, self.headers.get("x-pid", "")))
            if self.close_connection:
                self.connection.shutdown(socket.SHUT_WR)  # the client reads to the end
            links.supervisor.settle()

    def _send(self, answer: bytes | None) -> None:
        status, body = (b"403 Forbidden", b"") if answer is None else (b"200 OK", answer)
        self.wfile.write(
            b"HTTP/1.1 %s\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body)
        )

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is claude's."""
