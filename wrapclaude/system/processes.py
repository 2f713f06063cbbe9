"""Starting and ending the helpers that wrapclaude runs."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

_running: set["subprocess.Popen[bytes]"] = set()


@contextmanager
def helper(argv: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A process that cannot touch the user's terminal, and is ended with the block or with us."""
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    windowless = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    process: subprocess.Popen[bytes] = subprocess.Popen(
        argv, **(quiet | options), start_new_session=True, creationflags=windowless
    )
    _running.add(process)
    try:
        yield process
    finally:
        _running.discard(process)
        end_tree(process)


def output_of(argv: list[str], seconds: float, **options: Any) -> str:
    """Raises OSError or TimeoutExpired. Into a file, since a hung program's child could hold a pipe open."""
    with TemporaryFile() as output, helper(argv, stdout=output, **options) as process:
        process.wait(seconds)
        output.seek(0)
        return output.read(1 << 20).decode(errors="replace")


def end_helpers() -> None:
    for process in list(_running):
        end_tree(process)


def exists(pid: int) -> bool:
    """One that has ended counts until its parent has seen that."""
    import psutil

    return psutil.pid_exists(pid)


def descends_from(pid: int, ancestor: int) -> bool:
    import psutil  # kept off the path to launch

    with suppress(psutil.Error):
        return any(parent.pid == ancestor for parent in psutil.Process(pid).parents())
    return False


def in_shell(command: str) -> list[str]:
    """In the shell that Claude Code gives a hook: sh, or on Windows, Git Bash or else PowerShell."""
    if sys.platform != "win32":
        return ["/bin/sh", "-c", command]
    # Not the bash on PATH, which may be WSL's.
    git = shutil.which("git")
    places = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH"), git and Path(git).parents[1] / "bin/bash.exe"]
    if bash := next((place for place in places if place and Path(place).is_file()), None):
        return [str(bash), "-c", command]
    return [shutil.which("pwsh") or "powershell", "-NoProfile", "-NonInteractive", "-Command", command]


def end_tree(process: "subprocess.Popen[bytes]") -> None:
    """End a process that leads its own session, with all that it started, if it is still running."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
