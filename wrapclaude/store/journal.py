"""What one wrapped claude tells the outside: a log of what was seen and done, and its line in `ctx status`.

Neither holds any of the conversation's text, and neither may fail the session.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil

from wrapclaude.model.status import Status
from wrapclaude.system import files

FORMAT = 1  # of the log
_LAUNCHES_SEARCHED = 20


class Journal:
    """One launch's log and status file."""

    def __init__(self, name: str = "") -> None:
        stem = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.getpid()}-{os.urandom(2).hex()}"
        self._log = files.state_folder("logs") / f"{stem}.jsonl"
        self._status = files.state_folder("live") / f"{stem}.json"
        self._ours = {"pid": os.getpid(), "started": _start_time(psutil.Process()), "name": name, "log": str(self._log)}
        self._project = str(Path.cwd())
        self._is_closed = False
        with suppress(OSError):
            self._log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def log(self, event: str, **fields: object) -> None:
        line = {"format": FORMAT, "time": round(time.time(), 3), "event": event, "tokens": 0, **fields}
        with suppress(OSError, UnicodeError), open(self._log, "ab", opener=files.owner_only) as file:
            file.write(msgspec.json.encode(line) + b"\n")

    def publish(self, status: Status) -> None:
        if self._is_closed:
            return
        whole = msgspec.structs.replace(status, project=status.project or self._project, **self._ours)
        with suppress(OSError, UnicodeError):
            files.write(self._status, msgspec.json.encode(whole), durable=False)

    def close(self) -> None:
        self._is_closed = True
        with suppress(OSError):
            self._status.unlink()


def last_launch() -> dict[str, dict[str, Any]]:
    """The latest line of each kind in the latest log. A launch in which no session began is skipped."""
    for path in sorted(files.state_folder("logs").glob("*.jsonl"), reverse=True)[:_LAUNCHES_SEARCHED]:
        latest: dict[str, dict[str, Any]] = {}
        with suppress(OSError, msgspec.DecodeError, LookupError, TypeError), path.open("rb") as file:
            for line in map(msgspec.json.decode, file):
                latest[line["event"]] = line
        launched = latest.get("launched")
        if launched and (launched.get("link") == "none" or latest.keys() & {"session", "unheard"}):
            return latest
    return {}


def statuses() -> dict[Path, Status | None]:
    """Every status file, with None for one whose process is gone."""
    found: dict[Path, Status | None] = {}
    for path in sorted(files.state_folder("live").glob("*.json")):
        found[path] = None
        with suppress(OSError, ValueError, msgspec.DecodeError, psutil.Error):
            status = msgspec.json.decode(path.read_bytes(), type=Status)
            process = psutil.Process(status.pid)
            if abs(_start_time(process) - status.started) < 0.5 and process.status() != psutil.STATUS_ZOMBIE:
                found[path] = status
    return found


def _start_time(process: psutil.Process) -> float:
    # Linux counts it from boot, and the time of boot moves with the clock, as WSL's does after every sleep.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
