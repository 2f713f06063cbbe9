"""Starting and ending the helpers that wrapclaude runs."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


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
