"""Asking git how the checkout stands. A git that is missing or slow costs only this part of the summary."""

import os
import subprocess
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from wrapclaude.model.events import Checkout
from wrapclaude.system import files
from wrapclaude.system.processes import output_of

SECONDS = 1.0
_MOST_FILES = 300
_HOW = {"?": "new", "A": "added", "D": "deleted", "R": "renamed", "U": "in conflict"}
# No lock is taken from under the user, and no program that the repository's config names is run.
_GIT = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]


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
    status, log = _ask(
        root,
        ["status", "--porcelain", "--branch", "-z", "--untracked-files=all", "--no-renames"],
        ["log", f"--since=@{began:.0f}", "-n", "40", "--first-parent", "--format=%x01%h %s", "--name-only", "-z"],
    )
    if not status:
        return None
    header, *entries = status.split("\0")[:-1]
    main = files.main_checkout(root)
    found = Checkout(str(root), header[3:].removeprefix("No commits yet on ").partition("...")[0])
    found.worktree_of = str(main) if main != root else ""
    for commit in reversed(log.split("\x01")[1:]):
        line, *paths = commit.split("\0")
        found.commits.append(line)
        found.touched |= {str(root / path.lstrip("\n")): "committed" for path in paths[:_MOST_FILES] if path.strip()}
    for entry in sorted(entries, key=lambda entry: entry.startswith("?"))[:_MOST_FILES]:
        path, how = root / entry[3:], _HOW.get(entry[:2].strip()[:1], "modified")
        found.uncommitted[str(path)] = how
        # What was dirty before the work began is not its doing. A deletion shows in its folder's time.
        with suppress(OSError):
            if next(p for p in (path, *path.parents) if os.path.lexists(p)).lstat().st_mtime >= began:
                found.touched[str(path)] = how
    return found


def _ask(root: Path, *questions: list[str]) -> list[str]:
    try:
        return [output_of([*_GIT, *question], SECONDS, cwd=root) for question in questions]
    except OSError:
        raise Unavailable("git could not be run") from None
    except subprocess.TimeoutExpired:
        raise Unavailable(f"git did not answer in {SECONDS:g} s") from None
