"""The program that Claude Code runs as a command hook, with sockets for its output as Node.js and Bun give it."""

import shutil
import socket
import subprocess
import sys

import pytest

from wrapclaude.claude.hooks import client


def test_a_part_of_a_briefing_exits_only_when_its_output_has_been_closed(tmp_path):
    script = tmp_path / "client.py"
    shutil.copyfile(client.__file__, script)
    script.write_text(script.read_text().replace("SECONDS_TO_CLOSE = 1", "SECONDS_TO_CLOSE = 60"))
    (output, its_output), (errors, its_errors) = socket.socketpair(), socket.socketpair()
    with socket.create_server(("127.0.0.1", 0)) as server, its_output, its_errors:
        (tmp_path / "address").write_text(f"{server.getsockname()[1]}\nx-secret: s")
        hook = subprocess.Popen(
            [sys.executable, "-IS", script, "part/0"], stdin=subprocess.DEVNULL, stdout=its_output, stderr=its_errors
        )
        with server.accept()[0] as asking:
            asking.recv(4096)
            asking.sendall(b"HTTP/1.0 200 OK\r\n\r\nTHE-PART")
    with output, errors, output.makefile("rb") as printed:
        assert printed.read() == b"THE-PART"
        with pytest.raises(subprocess.TimeoutExpired):
            hook.wait(0.5)
    assert hook.wait(30) == 0
