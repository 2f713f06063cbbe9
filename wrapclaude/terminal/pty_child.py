"""Starting a child in a PTY of its own, with all else as a shell would have left it."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any

from wrapclaude.terminal.runner import Launch

assert sys.platform != "win32"
import fcntl  # noqa: E402
import termios  # noqa: E402

from ptyprocess import PtyProcess  # noqa: E402

STDIN, STDOUT, STDERR = 0, 1, 2


class PtyChild:
    """A running child, and our end of its terminal."""

    def __init__(self, launch: Launch, settings: list[Any]) -> None:
        size = fcntl.ioctl(STDOUT, termios.TIOCGWINSZ, bytes(8))
        inherited = _inherited_descriptors()
        # The child's side is held open here too. Otherwise what it wrote last could be lost as it exits.
        name_from_child, name_to_parent = os.pipe()
        redirected_errors = None if os.isatty(STDERR) else os.dup(STDERR)

        def prepare() -> None:
            termios.tcsetattr(STDIN, termios.TCSANOW, settings)
            fcntl.ioctl(STDIN, termios.TIOCSWINSZ, size)
            os.write(name_to_parent, os.fsencode(os.ttyname(STDIN)))
            if redirected_errors is not None:
                os.dup2(redirected_errors, STDERR)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)

        ours = [fd for fd in (name_from_child, name_to_parent, redirected_errors) if fd is not None]
        try:
            self._process = PtyProcess.spawn(
                launch.argv,
                cwd=launch.cwd,
                env=launch.env,
                preexec_fn=prepare,
                dimensions=termios.tcgetwinsize(STDOUT),
                pass_fds=[*inherited, *ours],
            )
            self._far_end = os.open(os.read(name_from_child, 1024), os.O_RDWR | os.O_NOCTTY)
        finally:
            for fd in ours:
                os.close(fd)
        self._process.delayafterclose = self._process.delayafterterminate = 0
        self.pid: int = self._process.pid
        self.fd: int = self._process.fd
        os.set_blocking(self.fd, False)

    def poll(self) -> int | None:
        """Its exit status once it has ended, which is negative for a signal."""
        if self._process.isalive():
            return None
        return -self._process.signalstatus if self._process.signalstatus else int(self._process.exitstatus)

    def send_signal(self, number: int) -> None:
        """From any thread or signal handler, so not through ptyprocess, which would wait for the child again."""
        if not self._process.terminated:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def close(self) -> None:
        os.close(self._far_end)
        self._process.close()


def _inherited_descriptors() -> list[int]:
    """An argument may name one, as a process substitution does. Those that Python opens are not inheritable."""
    found = []
    for fd in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with suppress(OSError):  # the listing's own is closed by now
            if fd > STDERR and os.get_inheritable(fd):
                found.append(fd)
    return found
