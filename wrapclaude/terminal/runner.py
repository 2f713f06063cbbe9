"""What the ways of running a child have in common."""

import os
import re
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn, Protocol

from wrapclaude.terminal.keys import Keys

SECONDS_TO_END = 5


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    cwd: Path | None = None


class Child(Protocol):
    """As much of subprocess.Popen as is used."""

    @property
    def pid(self) -> int: ...

    def send_signal(self, number: int, /) -> None: ...

    def terminate(self) -> None: ...

    def kill(self) -> None: ...


class Runner(ABC):
    """Runs a child in the user's terminal, and another in its place when asked to."""

    keys: Keys | None = None  # None where what the user types cannot be seen

    def __init__(self, interactive: bool) -> None:
        self.draws = interactive and os.isatty(1)
        self.child: Child | None = None
        # Words to watch the output for, where it can be seen, and what to call when they show.
        self.cues: dict[re.Pattern[bytes], Callable[[], None]] = {}
        self._successor: Callable[[], Launch] | None = None
        self.told_to_end = False

    def run(self, launch: Launch, started: Callable[[], None]) -> int:
        """Return the last child's exit status, which is negative for a signal."""
        while True:
            status = self._run_one(launch, started)
            successor, self._successor = self._successor, None
            if successor is None or self.told_to_end:
                return status
            launch, started = successor(), lambda: None

    def replace(self, successor: Callable[[], Launch]) -> None:
        """From any thread: end the child cleanly, and then start what `successor` returns."""
        if child := self.child:
            self._successor = successor
            child.terminate()
            deadline = threading.Timer(SECONDS_TO_END, child.kill)
            deadline.daemon = True
            deadline.start()

    def hold_input(self, held: bool) -> None:  # noqa: B027
        """Keep keys back for the next child. Without a relay they wait in the terminal anyway."""

    def _pass_on(self, number: int, _frame: object = None) -> None:
        self.told_to_end |= signal.Signals(number).name in ("SIGTERM", "SIGHUP", "SIGQUIT")
        if self.child:
            self.child.send_signal(number)

    @abstractmethod
    def _run_one(self, launch: Launch, started: Callable[[], None]) -> int: ...


def for_this_terminal(interactive: bool) -> Runner:
    if sys.platform == "win32":
        from wrapclaude.terminal.windows import Console

        return Console(interactive)
    else:  # noqa: RET505  (mypy needs the branch)
        from wrapclaude.terminal.direct import Direct
        from wrapclaude.terminal.relay import Relay

        return Relay() if interactive and os.isatty(0) and os.isatty(1) else Direct(interactive)


def exit_like(status: int) -> NoReturn:
    """End as the child did, so that a shell or a parent program sees no difference."""
    if sys.platform == "win32":
        if status >= 1 << 31:  # an exit code is unsigned there, and _exit takes it signed
            status -= 1 << 32
    elif status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
        status = 128 - status
    os._exit(status)
