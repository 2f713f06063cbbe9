"""Asking git how the checkout stands. A git that is missing or slow costs only this part of the summary.

A repository that came as an archive brings its own .git/config, and git runs the programs named there even to
answer `status`. Here it runs none: `_GIT` and `_ENVIRONMENT` turn off those that have a fixed setting, and
`_Repository` turns off the filters, whose settings have names of the repository's choosing.
"""

import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
lazy from concurrent.futures import ThreadPoolExecutor  # kept off the path to launch

from wrapclaude.model.events import Checkout
from wrapclaude.system import files
from wrapclaude.system.processes import helper

SECONDS = 1.0
_MOST_FILES = 300
_MOST_BYTES = 1 << 20
_MOST_ARGUMENTS = 100  # Windows limits the length of a command line
_UNSURE = "~"  # our own status letter, for a file that only its filter could judge
_HOW = {"?": "new", "A": "added", "D": "deleted", "R": "renamed", "U": "in conflict", _UNSURE: "possibly modified"}
_GIT = [
    "git", "--no-pager", "--literal-pathspecs",
    "--no-optional-locks",  # takes no lock from under the user, and writes no index, which would fire a hook
    "-c", "core.fsmonitor=",  # empty, since before 2.35.2 "false" is taken for a program's name
    "-c", f"core.hooksPath={os.devnull}",
    "-c", "log.showSignature=false",
]  # fmt: skip
# A partial clone fetches what it lacks, by a command that it can name. The second is for a git that predates the first.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# The first would hide the repository's settings from `git config` alone. The rest would lead to another repository.
_NOT_INHERITED = ("GIT_CONFIG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_LOG = ["log", "-n", "40", "--first-parent", "--format=%x01%h %s", "--name-only", "-z", "--no-renames"]
_INDEX_ENTRY = re.compile(r"([^\0]+)\0  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n")


class Unavailable(Exception):
    pass


def checkout(directory: Path, since: str) -> Checkout | None:
    """`since` is when the work began. None outside a repository; raises Unavailable if git gives no answer."""
    root = files.project_root(directory)
    if not (directory.is_absolute() and os.path.isdir(directory) and os.path.lexists(root / ".git")):  # noqa: PTH112
        return None
    try:
        began = datetime.fromisoformat(since).timestamp()
    except ValueError:
        began = time.time()
    with _Repository(root, time.monotonic() + SECONDS) as repository:
        history = repository.ask(*_LOG, f"--since=@{began:.0f}", "--no-ext-diff", "--no-textconv", most=_MOST_BYTES)
        status, log = repository.status(untracked="all"), history()
    if not status:
        return None
    header, *entries = status
    main = files.main_checkout(root)
    found = Checkout(str(root), header[3:].removeprefix("No commits yet on ").partition("...")[0])
    found.worktree_of = str(main) if main != root else ""
    for commit in reversed(log.split("\x01")[1:]):
        line, *paths = commit.split("\0")
        found.commits.append(line)
        found.touched |= {str(root / path.lstrip("\n")): "committed" for path in paths[:_MOST_FILES] if path.strip()}
    for entry in entries[:_MOST_FILES]:
        path, how = root / entry[3:], _HOW.get(entry[:2].strip()[:1], "modified")
        found.uncommitted[str(path)] = how
        # What was dirty before the work began is not its doing. A deletion shows in its folder's time.
        with suppress(OSError):
            if next(p for p in (path, *path.parents) if os.path.lexists(p)).lstat().st_mtime >= began:
                found.touched[str(path)] = how
    return found


class _Repository(ExitStack):
    """Questions to git in one checkout. Those still running are ended with the block."""

    def __init__(self, root: Path, deadline: float) -> None:
        super().__init__()
        self._root, self._deadline = root, deadline
        self._env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED} | _ENVIRONMENT
        self._env["GIT_CEILING_DIRECTORIES"] = str(root.parent)  # a broken .git does not mean the repository above

    def ask(self, *question: str, given: str = "", most: int = -1) -> Callable[[], str]:
        """Starts git, and returns what waits for its answer, so that several questions can run at once."""
        try:
            stdin, stdout = self.enter_context(TemporaryFile()), self.enter_context(TemporaryFile())  # noqa: SIM115
            stdin.write(given.encode())
            stdin.seek(0)
            git = helper([*_GIT, *question], stdin=stdin, stdout=stdout, cwd=self._root, env=self._env)
            process = self.enter_context(git)
        except OSError:
            raise Unavailable("git could not be run") from None

        def answer() -> str:
            while process.poll() is None:  # Popen.wait would oversleep by up to 50 ms
                if time.monotonic() > self._deadline:
                    raise Unavailable(f"git did not answer in {SECONDS:g} s")
                time.sleep(0.0005)
            if process.returncode:
                return ""
            stdout.seek(0)
            return stdout.read(most).decode(errors="replace")

        return answer

    def status(self, untracked: str) -> list[str]:
        """The branch's line and then each changed file's, as `git status --porcelain` has them. Empty if git fails."""
        # This lists what the status will use, with included files and the worktree's own.
        if not (config := self._config()):
            return []
        filters = _filters(config)
        off = [f"filter.{name}.{setting}" for name in filters for setting in ("clean=", "process=", "required=false")]
        status = self.ask(
            *(word for setting in off for word in ("-c", setting)),
            *("status", "--porcelain", "--branch", "-z", f"--untracked-files={untracked}", "--no-renames"),
            "--ignore-submodules=dirty",  # or git would enter each submodule, and run the filters named there
            most=_MOST_BYTES,
        )
        index = self.ask("ls-files", "-z", "--stage", *["--sparse"] * (config.get("index.sparse") == "true"))
        submodules = re.findall(r"\x00160000 \w+ 0\t([^\0]+)", "\0" + index())
        if not (lines := status().split("\0")[:-1]):
            return []
        changes = {line[3:]: line[:2] for line in lines[1:] if line[0] != "?"}
        if filters:
            self._judge_filtered(changes, filters)
        if submodules:
            self._judge_submodules(changes, submodules, config)
        tracked = [f"{letters} {path}" for path, letters in sorted(changes.items()) if letters.strip()]
        return [lines[0], *tracked, *(line for line in lines if line[0] == "?")]

    def _config(self, *source: str) -> dict[str, str]:
        settings = (entry.partition("\n") for entry in self.ask("config", "-z", "--list", *source)().split("\0")[:-1])
        return {key: value for key, _, value in settings}

    def _judge_filtered(self, changes: dict[str, str], filters: set[str]) -> None:
        """With its filter off, a file looks changed whenever git compares its text. So go by its size and times."""
        if not (modified := [path for path, letters in changes.items() if letters == " M"]):
            return
        said = self.ask("check-attr", "-z", "--stdin", "filter", given="\0".join(modified))().split("\0")
        if not (filtered := {path for path, name in zip(said[::3], said[2::3], strict=False) if name in filters}):
            return
        changes |= dict.fromkeys(filtered, " " + _UNSURE)
        index = self.ask("ls-files", "-z", "--debug", "--", *(filtered if len(filtered) <= _MOST_ARGUMENTS else ()))
        for path, *numbers in (entry for entry in _INDEX_ENTRY.findall(index()) if entry[0] in filtered):
            *times, size = map(int, numbers)
            with suppress(OSError):
                now = (self._root / path).lstat()
                if size and size != now.st_size % (1 << 32):  # the index keeps 32 bits of it, or 0 if in doubt
                    changes[path] = " M"
                elif size and times == [*divmod(now.st_ctime_ns, 10**9), *divmod(now.st_mtime_ns, 10**9)]:
                    del changes[path]

    def _judge_submodules(self, changes: dict[str, str], paths: list[str], config: dict[str, str]) -> None:
        """Asks in each submodule as git would have, but with the same care as here."""
        settings = self._config("--file", ".gitmodules") | config
        names = {value: key[:-5] for key, value in settings.items() if re.fullmatch(r"submodule\..*\.path", key)}

        def letter(path: str) -> str:
            ignored = settings.get(f"{names.get(path)}.ignore") or config.get("diff.ignoresubmodules")
            said = changes.get(path, "  ")[1]
            if ignored == "all":
                return " "
            if said != " " or ignored == "dirty" or not os.path.lexists(self._root / path / ".git"):
                return said
            with _Repository(self._root / path, self._deadline) as submodule:
                return "M" if submodule.status("no" if ignored == "untracked" else "normal")[1:] else " "

        with ThreadPoolExecutor(8) as pool:
            for path, found in zip(paths, list(pool.map(letter, paths)), strict=True):
                changes[path] = changes.get(path, " ")[0] + found


def _filters(config: dict[str, str]) -> set[str]:
    """The user's own are among them: Git LFS, for one, runs commands that a repository's config names."""
    names = {found[1] for key in config if (found := re.fullmatch(r"filter\.(.*)\.\w+", key))}
    # `git -c` ends a name at the first "=", and a name that is not UTF-8 cannot be given back as it was.
    if any("=" in name or "\N{REPLACEMENT CHARACTER}" in name for name in names):
        raise Unavailable("git's config names a filter that cannot be turned off")
    return names
