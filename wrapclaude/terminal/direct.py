"""Running the child on our own stdin and stdout, for pipes and print mode: no byte passes through us."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
lazy import ctypes

from wrapclaude.terminal.modes import UNDO_ALL
from wrapclaude.terminal.runner import Launch, Runner

assert sys.platform != "win32"
import termios  # noqa: E402

_PR_SET_PDEATHSIG = 1


class Direct(Runner):
    """Starts the child, passes signals on to it, and waits."""

    def _run_one(self, launch: Launch, started: Callable[[], None]) -> int:
        settings = termios.tcgetattr(1) if self.draws else None
        child = self.child = subprocess.Popen(
            launch.argv, env=launch.env, cwd=launch.cwd, close_fds=False, preexec_fn=_ending_with_us()
        )
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, self._pass_on)
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, self._pass_on_unless_typed)
        started()
        status = child.wait()
        if settings and status < 0:
            with suppress(OSError, termios.error):
                termios.tcsetattr(1, termios.TCSADRAIN, settings)
                os.write(1, UNDO_ALL)
        return status

    def _pass_on_unless_typed(self, number: int, _frame: object) -> None:
        """Ctrl+C goes to the whole foreground group, so the child already has it."""
        with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                return
        self._pass_on(number)


def _ending_with_us() -> Callable[[], object] | None:
    """A caller that kills us on a timeout means to end claude. Only Linux can pass that on."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
