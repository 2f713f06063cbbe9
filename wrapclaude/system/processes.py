"""Finding, starting and ending the programs that wrapclaude runs."""

import errno
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

lazy import psutil

_running: set[subprocess.Popen[bytes]] = set()


def is_on(variable: str | None) -> bool:
    """Whether an environment variable's value turns something on, as Claude Code reads it."""
    return str(variable).lower() in ("1", "true", "yes", "on")


def on_path(name: str, windows_endings: tuple[str, ...] = (".exe",)) -> Iterator[Path]:
    """The programs of this name, in PATH's order. Every search for a program goes through here.

    The current folder may be a cloned repository with a git.exe of its own. Windows and shutil.which look there
    first, and on any system an empty or relative entry of PATH leads there.
    """
    names = [name]
    if sys.platform == "win32":
        names = [name] * ("." in name) + [name + ending for ending in windows_endings]
    paths = (Path(folder, each) for folder in _absolute_folders(os.environ) for each in names)
    return (path for path in paths if os.access(path, os.X_OK) and path.is_file())


def find(name: str) -> Path | None:
    return next(on_path(name), None)


def _absolute_folders(env: Mapping[str, str]) -> list[str]:
    entries = (entry.strip('"') for entry in os.get_exec_path(env))  # Windows allows quotes round an entry
    return [entry for entry in entries if Path(entry).is_absolute()]


def _located(program: str, cwd: Path | None) -> str:
    """A name is looked for on PATH. A path starts from `cwd`, which Windows would not do by itself."""
    if os.path.dirname(program):  # noqa: PTH120  (Path would drop a leading ./)
        return str(Path(cwd or "", program).absolute()) if not Path(program).is_absolute() else program
    if found := find(program):
        return str(found)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)


def _without_current_folder(env: Mapping[str, str]) -> dict[str, str]:
    """So that what a helper starts by name is not the repository's either."""
    path = os.pathsep.join(_absolute_folders(env)) or os.devnull  # an empty PATH means the current folder
    windows = {"NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"} if sys.platform == "win32" else {}
    return {**env, "PATH": path, **windows}


@contextmanager
def helper(argv: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that cannot touch the user's terminal, and is ended with the block or with us."""
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    windowless = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    argv = [_located(argv[0], options.get("cwd")), *argv[1:]]
    options["env"] = _without_current_folder(os.environ if options.get("env") is None else options["env"])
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
    return psutil.pid_exists(pid)


def descends_from(pid: int, ancestor: int) -> bool:
    with suppress(psutil.Error):
        return any(parent.pid == ancestor for parent in psutil.Process(pid).parents())
    return False


class Ancestor(NamedTuple):
    """A process above this one. What the system will not tell of it is empty."""

    pid: int
    program: str
    argv: list[str]


def ancestors() -> list[Ancestor]:
    """This process's parent, its parent, and so on."""
    found = []
    for parent in psutil.Process().parents():
        with suppress(psutil.NoSuchProcess):
            known = parent.as_dict(["exe", "name", "cmdline"])
            found.append(Ancestor(parent.pid, known["exe"] or known["name"] or "", known["cmdline"] or []))
    return found


def in_shell(command: str) -> list[str]:
    """In the shell that Claude Code gives a hook: sh, or on Windows, Git Bash or else PowerShell."""
    if sys.platform != "win32":
        return ["/bin/sh", "-c", command]
    # Not the bash on PATH, which may be WSL's.
    git = find("git")
    places = [Path(os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")), git and git.parent.parent / "bin/bash.exe"]
    if bash := next((place for place in places if place and place.is_absolute() and place.is_file()), None):
        return [str(bash), "-c", command]
    built_in = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32/WindowsPowerShell/v1.0/powershell.exe")
    powershell = [str(find("pwsh") or find("powershell") or built_in), "-NoProfile", "-NonInteractive"]
    # As Claude Code does, or under the default policy a status line or a hook could run no .ps1 file.
    if not is_on(os.environ.get("CLAUDE_CODE_POWERSHELL_RESPECT_EXECUTION_POLICY")):
        powershell += ["-ExecutionPolicy", "Bypass"]
    return [*powershell, "-Command", command]


def end_tree(process: subprocess.Popen[bytes]) -> None:
    """End a process that leads its own session, with all that it started, if it is still running."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
