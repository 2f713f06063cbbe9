"""Running the child on Windows: it inherits the console, inside a Job Object that ends it if we end."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes

from wrapclaude.terminal.modes import UNDO_ALL
from wrapclaude.terminal.runner import Launch, Runner

assert sys.platform == "win32"
import msvcrt  # noqa: E402

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.GetCurrentProcess.restype = wintypes.HANDLE
_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE, _BREAKAWAY_OK = 0x2000, 0x800
_VIRTUAL_TERMINAL_OUTPUT = 0x1 | 0x4


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION. Only the flags are set."""

    _fields_ = (
        ("user_time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("active_process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority_and_scheduling", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits", ctypes.c_size_t * 4),
    )


class Console(Runner):
    """Starts the child in our own console, and puts the console back afterwards."""

    def run(self, launch: Launch, started: Callable[[], None]) -> int:
        # The console gives Ctrl+C to the child as well. A handler is not inherited, as ignoring it would be.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        # We join the job ourselves, so a child is in it from its first instruction. It closes when we exit.
        job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        _limit(job, _KILL_ON_JOB_CLOSE | _BREAKAWAY_OK)
        _kernel.AssignProcessToJobObject(job, wintypes.HANDLE(_kernel.GetCurrentProcess()))
        status = super().run(launch, started)
        if status == 0:  # claude has tidied up, and what it left, such as a browser, it meant to leave
            _limit(job, _BREAKAWAY_OK)
        return status

    def _run_one(self, launch: Launch, started: Callable[[], None]) -> int:
        with console_restored():
            child = self.child = subprocess.Popen(launch.argv, env=launch.env, cwd=launch.cwd, close_fds=False)
            started()
            status = child.wait()
            if status and self.draws:
                undo_modes()
            return status


def undo_modes() -> None:
    """After a program that was killed. Call it within `console_restored`, since it changes the console's mode."""
    if _kernel.SetConsoleMode(_handle(1), _VIRTUAL_TERMINAL_OUTPUT):
        os.write(1, UNDO_ALL)


def _limit(job: wintypes.HANDLE, flags: int) -> None:
    limits = _JobLimits(flags=flags)
    _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))


@contextmanager
def console_restored() -> Iterator[None]:
    pages = _kernel.GetConsoleCP(), _kernel.GetConsoleOutputCP()
    modes = []
    for descriptor in (0, 1, 2):
        mode = wintypes.DWORD()
        with suppress(OSError):
            if _kernel.GetConsoleMode(_handle(descriptor), ctypes.byref(mode)):
                modes.append((_handle(descriptor), mode))
    try:
        yield
    finally:
        for handle, mode in modes:
            _kernel.SetConsoleMode(handle, mode)
        _kernel.SetConsoleCP(pages[0])
        _kernel.SetConsoleOutputCP(pages[1])


def _handle(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
