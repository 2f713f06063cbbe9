"""The project's `.claude/overflow/` folder, and the user's own folder that stands in when it cannot be used."""

import os
import re
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from wrapclaude.system import files
from wrapclaude.system.errors import cause

FOLDER = ".claude/overflow"
_IGNORE_ALL = b"*\n"
_OURS = re.compile(r"(?:session|result|plan)-([\w-]+)-\d{8}T\d{6}Z?(?:-\w+)?\.(?:md|txt)")


def safe_id(session: str) -> str:
    return re.sub(r"[^\w-]", "-", session)[:80]


def session_of(saved: Path) -> str:
    return found[1] if (found := _OURS.fullmatch(saved.name)) else ""


def file_name(kind: str, session: str, suffix: str) -> str:
    return f"{kind}-{safe_id(session)}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}{suffix}"


class Overflow:
    """Where one project's archives, spilled results and plans go."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.folder = project / FOLDER
        name = f"{project.name[:40]}-{zlib.crc32(os.fsencode(project)):08x}"
        self.spare = files.state_folder("overflow") / name
        self.trouble = ""  # why the spare folder was last used

    def save(self, name: str, write: Callable[[BinaryIO], object]) -> Path:
        """Raises OSError if neither folder takes the file."""
        try:
            self._prepare()
            with files.replacing(self.folder / name) as file:
                write(file)
            return self.folder / name
        except OSError as error:
            trouble = f"{FOLDER} cannot be written ({cause(error)}), so files are saved in {self.spare}"
        with files.replacing(self.spare / name) as file:
            write(file)
        self.trouble = trouble
        return self.spare / name

    def saved(self, prefix: str = "") -> list[Path]:
        """Our own files, oldest first. Links are left out: a cloned repository could point them anywhere."""
        folders = [self.spare] if self.is_a_link() else [self.folder, self.spare]
        found = [
            path
            for folder in folders
            for path in folder.glob(f"{prefix}*")
            if _OURS.fullmatch(path.name) and path.is_file() and not path.is_symlink()
        ]
        return sorted(found, key=lambda path: path.stat().st_mtime)

    def is_a_link(self) -> bool:
        return Path(os.path.realpath(self.folder)) != Path(os.path.realpath(self.project)) / FOLDER

    def _prepare(self) -> None:
        if self.is_a_link():
            raise OSError("it is a link to elsewhere")
        self.folder.parent.mkdir(exist_ok=True)  # not its parents: a deleted project stays deleted
        self.folder.mkdir(mode=0o700, exist_ok=True)
        ignore = self.folder / ".gitignore"
        if ignore.is_symlink() or not ignore.is_file() or ignore.read_bytes() != _IGNORE_ALL:
            files.write(ignore, _IGNORE_ALL, durable=False)
