"""Finding the real claude, and learning its version."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wrapclaude.claude.quirks import Version
from wrapclaude.system import files, processes
from wrapclaude.system.errors import UserError, cause

_NOT_FOUND, _CANNOT_RUN = 127, 126  # as a shell has them
_LARGEST_LAUNCHER = 300_000
_RUNS_US = re.compile(rb"""wrapclaude(?:\.exe)?["']?[ \t].{0,200}(?:\$[@*]|%\*)|from wrapclaude\.cli import""")
_MAIN_USAGE = re.compile(r"Usage: \S+ \[options\] \[command\] \[prompt\]")
_NPM_PACKAGE = "node_modules/@anthropic-ai/claude-code"


class Program(NamedTuple):
    """An installed Claude Code, and the words that start it."""

    path: Path
    command: list[str]

    @property
    def is_windows_from_wsl(self) -> bool:
        if sys.platform != "linux":
            return False
        # npm's shim for sh sits beside its twin for cmd.
        return _starts(self.path).startswith(b"MZ") or self.path.with_suffix(".cmd").exists()

    def version(self) -> Version | None:
        """Asking takes up to a second, so first what npm or the installer wrote, and then what was said last time."""
        real, stat = self.path.resolve(), self.path.stat()
        key, known = f"{real} {stat.st_size} {stat.st_mtime_ns}", files.state_folder("claude-version.json")
        if real.parent.name == "versions" and (version := _version_in(real.name)):
            return version
        with suppress(OSError, ValueError, LookupError, TypeError):
            if real.as_posix().endswith(f"{_NPM_PACKAGE}/cli.js"):
                return _version_in(json.loads(real.with_name("package.json").read_bytes())["version"])
            return tuple(json.loads(known.read_bytes())[key])
        try:
            version = _version_in(processes.output_of([*self.command, "--version"], 3))
        except OSError, subprocess.TimeoutExpired:
            return None
        if version and not _starts(real).startswith(b"#!"):  # a script may start another claude tomorrow
            with suppress(OSError):
                files.write(known, json.dumps({key: version}).encode(), durable=False)
        return version

    def has_subcommand(self, word: str) -> bool:
        """For a prompt, --help gives the usage of claude itself. Any other answer is a subcommand's."""
        with suppress(OSError, subprocess.TimeoutExpired):
            said = self._says(word, "--help")
            return not _MAIN_USAGE.search(said) and said != self._says("--help")
        return False

    def refuses_plugins(self, plugin: Path) -> bool:
        """With no prompt, print mode ends as soon as it has checked its flags."""
        with suppress(OSError, subprocess.TimeoutExpired):
            return "--plugin-dir" in self._says(f"--plugin-dir={plugin}", "--safe-mode", "--print")
        return False

    def _says(self, *words: str) -> str:
        return processes.output_of([*self.command, *words], 10, stderr=subprocess.STDOUT)


def _version_in(text: str) -> Version | None:
    found = re.match(r"\s*(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else None


def given() -> Path | None:
    """The claude that WRAPCLAUDE_CLAUDE names."""
    name = os.environ.get("WRAPCLAUDE_CLAUDE")
    if not name:
        return None
    path = Path(name).expanduser()
    found = next((each for each in (_on_path(name) if path.name == name else [path]) if not _is_ours(each)), None)
    if not (found and found.is_file() and os.access(found, os.X_OK)):
        raise UserError(f"WRAPCLAUDE_CLAUDE is '{name}', which is not a claude that can be run.", _NOT_FOUND)
    return found.absolute()


def find() -> Program:
    if path := given():
        return _program(path)
    programs = [_program(path) for path in _on_path("claude") if not _is_ours(path)]
    if not programs:
        raise UserError("no `claude` on PATH. Install Claude Code, or set WRAPCLAUDE_CLAUDE to it.", _NOT_FOUND)
    return next((program for program in programs if not program.is_windows_from_wsl), programs[0])


def cannot_run(program: Program, error: OSError) -> UserError:
    return UserError(f"cannot run {program.path}: {cause(error)}", _CANNOT_RUN)


def _on_path(name: str) -> list[Path]:
    return list(processes.on_path(name, (".exe", ".cmd")))


def _is_ours(path: Path) -> bool:
    """A link to wrapclaude, a copy of its launcher, or a script that passes its arguments to it."""
    if path.resolve().stem == "wrapclaude":
        return True
    with suppress(OSError):
        return path.stat().st_size < _LARGEST_LAUNCHER and bool(_RUNS_US.search(path.read_bytes()))
    return False


def _program(path: Path) -> Program:
    """npm's claude.cmd would cut a long command line, and run an `&` in an argument, so it is stepped over."""
    if path.suffix.lower() != ".cmd":
        return Program(path.absolute(), [str(path.absolute())])
    native, script = path.parent / _NPM_PACKAGE / "bin/claude.exe", path.parent / _NPM_PACKAGE / "cli.js"
    if native.is_file():
        return Program(native, [str(native)])
    if script.is_file():
        if not (node := processes.find("node")):
            raise UserError(f"{path} needs Node.js, and there is no `node` on PATH.", _NOT_FOUND)
        return Program(script, [str(node), str(script)])
    raise UserError(
        f"{path} is a batch file, which cannot pass arguments safely. Set WRAPCLAUDE_CLAUDE to claude.exe.", _CANNOT_RUN
    )


def _starts(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(32)
    return b""
