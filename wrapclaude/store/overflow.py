"""The project's `.claude/overflow/` folder, and the user's own folder that stands in when it cannot be used."""

import os
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import translate
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from wrapclaude.model.entries import Media
from wrapclaude.system import files
from wrapclaude.system.errors import cause

FOLDER = ".claude/overflow"
_IGNORE_ALL = b"*\n"
_OURS = re.compile(
    r"(?:session|result|plan)-([\w-]+)-\d{8}T\d{6}Z?(?:-\w+)?\.(?:md|txt)|media-([\w-]+)-[0-9a-f]{16}\.\w{3,4}"
)
_MEDIA_TYPES = {
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/gif": "gif",
    "image/webp": "webp",
    "application/pdf": "pdf",
}


def safe_id(session: str) -> str:
    return re.sub(r"[^\w-]", "-", session)[:80]


def session_of(saved: Path) -> str:
    return found[1] or found[2] if (found := _OURS.fullmatch(saved.name)) else ""


def file_name(kind: str, session: str, suffix: str) -> str:
    return f"{kind}-{safe_id(session)}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}{suffix}"


def media_name(session: str, media: Media) -> str:
    """Its content decides it, so the same image is saved once."""
    digest = f"{zlib.crc32(media.data.encode(errors='replace')):08x}{len(media.data):08x}"
    return f"media-{safe_id(session)}-{digest}.{_MEDIA_TYPES.get(media.media_type, 'bin')}"


class Overflow:
    """Where one project's archives, spilled results and plans go."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.folder = project / FOLDER
        name = f"{project.name[:40]}-{zlib.crc32(os.fsencode(project)):08x}"
        self.spare = files.state_folder("overflow") / name
        # Not in the project, where a clone could supply one.
        self.index = files.state_folder("index") / f"{name}.sqlite"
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

    def write(self, name: str, data: bytes) -> Path:
        return self.save(name, lambda file: file.write(data))

    def saved(self, prefix: str = "") -> list[Path]:
        """Our own files, oldest first."""
        found: list[tuple[float, Path]] = []
        for folder, entry in self._ours(prefix):
            with suppress(OSError):
                found.append((entry.stat().st_mtime, folder / entry.name))
        return [path for _, path in sorted(found, key=itemgetter(0))]

    def has_files(self) -> bool:
        return any(self._ours(""))

    def _ours(self, prefix: str) -> Iterator[tuple[Path, os.DirEntry[str]]]:
        """Links are left out: a cloned repository could point them anywhere."""
        is_wanted = re.compile(translate(f"{prefix}*")).match
        for folder in [self.spare] if self.is_a_link() else [self.folder, self.spare]:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if is_wanted(entry.name) and _OURS.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                        yield folder, entry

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
