"""Passes a command hook's or the status line's input to wrapclaude, and prints the answer.

A copy is run by `python -IS` from the launch's private folder, so it imports nothing of ours, and little else.
"""

import _socket  # socket itself takes as long to import as Python takes to start
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
SECONDS_TO_CLOSE = 1


def read(name: str) -> str:
    with open(os.path.join(FOLDER, name), encoding="utf-8") as file:  # noqa: PTH118, PTH123
        return file.read()


def ask(route: str, body: bytes) -> bytes:
    port, secret = read("address").split("\n")
    head = f"POST /{route} HTTP/1.0\r\n{secret}\r\nx-pid: {os.getpid()}\r\ncontent-length: {len(body)}\r\n\r\n"
    connection = _socket.socket()
    connection.connect(("127.0.0.1", int(port)))
    connection.sendall(head.encode() + body)
    return b"".join(iter(lambda: connection.recv(65536), b"")).partition(b"\r\n\r\n")[2]


def users_status_line(given: bytes) -> bytes:
    command = read("status").split("\0")
    import subprocess

    line = subprocess.run(command, input=given, stdout=subprocess.PIPE).stdout.rstrip(b"\r\n")
    return line + b"\n" if line else b""


def end_output() -> None:
    """Claude Code takes in a hook once it has seen both the end of its output and its exit, in either order.

    wrapclaude can see only the exit. So that comes last, once Claude Code has closed its side of the output.
    """
    try:
        streams = [_socket.socket(fileno=descriptor) for descriptor in (1, 2)]
        for stream in streams:
            stream.shutdown(_socket.SHUT_WR)
        for stream in streams:
            stream.settimeout(SECONDS_TO_CLOSE)
            stream.recv(1)
    except OSError:  # they are not sockets, as on Windows, or it has taken too long
        pass


def main(route: str) -> None:
    given = sys.stdin.buffer.read()
    try:
        answer = ask(route, given)
    except OSError:
        answer = b"wrapclaude is not answering" if route == "status" else b""
    if route == "status" and os.path.exists(os.path.join(FOLDER, "status")):  # noqa: PTH110, PTH118
        answer = users_status_line(given) + answer
    sys.stdout.buffer.write(answer)
    sys.stdout.flush()
    if answer and route.startswith("part/"):
        end_output()
    os._exit(0)  # the next part of a briefing waits for this


if __name__ == "__main__":
    main(sys.argv[1])
