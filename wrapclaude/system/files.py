"""Where wrapclaude keeps things, and how it writes them."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs


def user_policy() -> Path:
    return platformdirs.user_config_path("wrapclaude", appauthor=False, roaming=True) / "config.yaml"


def state_folder(name: str) -> Path:
    return platformdirs.user_state_path("wrapclaude", appauthor=False) / name


def project_root(folder: Path) -> Path:
    """The top of the checkout that holds `folder`, or the folder itself outside git."""
    return next((above for above in (folder, *folder.parents) if os.path.lexists(above / ".git")), folder)


def main_checkout(folder: Path) -> Path:
    """The folder itself, or if it is in a linked worktree, the same place in the checkout that it belongs to."""
    root = project_root(folder)
    with suppress(OSError, ValueError):
        private = root / (root / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        common = (private / (private / "commondir").read_text("utf-8").strip()).resolve()
        # Only a worktree that the main checkout knows of counts: a stray .git file cannot send us elsewhere.
        known = (private / (private / "gitdir").read_text("utf-8").strip()).samefile(root / ".git")
        if known and common.name == ".git" and private.resolve().parent.parent == common:
            same_place = common.parent / folder.relative_to(root)
            return same_place if same_place.is_dir() else common.parent
    return folder


def owner_only(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Write a file whole or not at all, readable by its owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=owner_only) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _move(draft, path, tries=6 if durable else 1)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, data: bytes, durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.write(data)


def _move(draft: Path, path: Path, tries: int) -> None:
    """Windows refuses to replace a file that another program has open, such as a virus scanner for a moment."""
    for _ in range(tries - 1):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.02)
    draft.replace(path)
