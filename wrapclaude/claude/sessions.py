"""Finding transcripts in Claude Code's folder."""

import os
import re
import subprocess
import zlib
from pathlib import Path

from wrapclaude.claude.settings_file import claude_folder
from wrapclaude.system import files, processes
from wrapclaude.system.errors import UserError

MOST_BYTES = 4 << 30
_UUID = re.compile(r"[0-9a-f-]{36}")
_ID = re.compile(r"[\w-]{4,}")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\wsl[$.]")
_PACKED = (b"\xfd7zXZ", b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")  # xz, gzip, zip, zstd
_LONGEST_SLUG = 200  # past this, Claude Code cuts the name and adds a hash


def find(given: str | None, folder: Path) -> Path:
    """The transcript that a file name or a session id stands for; with neither, the folder's latest."""
    path = latest(folder) if given is None else _named(given.strip().strip('"'))
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give a transcript (.jsonl) or a session id.")
    if not path.is_file():
        raise UserError(f"{path} is a pipe or a device. Save the transcript to a file first.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over {MOST_BYTES >> 30} GiB, which is too large for a transcript.")
    with path.open("rb") as file:
        if file.read(6).startswith(_PACKED):
            raise UserError(f"{path} is compressed, so it is not a transcript yet. Unpack it first.")
    return path.absolute()


def by_id(session: str, beside: Path | None = None) -> list[Path]:
    """The transcripts of the sessions whose id starts like this, or the one with this id in the folder `beside`."""
    if not _ID.fullmatch(session):
        return []
    if beside and (near := beside / f"{session}.jsonl").is_file():
        return [near]
    return sorted((claude_folder() / "projects").glob(f"*/{session}*.jsonl"), key=lambda path: path.stat().st_mtime)


def latest(folder: Path) -> Path:
    for place in dict.fromkeys((folder, files.project_root(folder))):
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(place))
        pattern = slug if len(slug) <= _LONGEST_SLUG else slug[:_LONGEST_SLUG] + "*"
        found = (claude_folder() / "projects").glob(f"{pattern}/*.jsonl")
        if sessions := [path for path in found if not path.name.startswith("agent-")]:
            return max(sessions, key=lambda path: path.stat().st_mtime)
    raise UserError(f"Claude Code has no session for {folder}. Give a transcript file or a session id.")


def is_an_id(text: str) -> bool:
    return bool(_UUID.fullmatch(text))


def id_of(transcript: Path) -> str:
    """A transcript is named for its session. A copy may be named anything, so there the id is read from its rows."""
    if _UUID.fullmatch(transcript.stem) or is_an_agents(transcript) or not transcript.is_file():
        return transcript.stem
    with transcript.open("rb") as file:
        found = re.search(rb'"sessionId": ?"([\w-]+)"', file.read(1 << 20).replace(b"\0", b""))
    return found[1].decode() if found else f"{transcript.stem}-{zlib.crc32(os.fsencode(transcript)):08x}"


def is_an_agents(transcript: Path) -> bool:
    return transcript.name.startswith("agent-") and "subagents" in transcript.parts


def agent_transcripts(transcript: Path) -> list[Path]:
    return sorted((transcript.with_suffix("") / "subagents").rglob("agent-*.jsonl"))


def agent_of(transcript: Path) -> str:
    return transcript.stem.removeprefix("agent-")


def _named(given: str) -> Path:
    if os.name != "nt" and _WINDOWS_PATH.match(given) and (wslpath := processes.find("wslpath")):
        given = subprocess.run([wslpath, "-u", given], capture_output=True, text=True).stdout.strip() or given
    path = Path(os.path.expanduser(given))  # noqa: PTH111  (Path's own raises for an unknown user)
    if os.path.exists(path):  # noqa: PTH110  (and for a name that is too long)
        return path
    found = by_id(given)
    if len({each.stem for each in found}) > 1:
        raise UserError(f"'{given}' starts the ids of {len(found)} sessions. Give more of it.")
    if not found:
        raise UserError(f"'{given}' is neither a file nor the id of a session in {claude_folder() / 'projects'}.")
    return found[-1]
