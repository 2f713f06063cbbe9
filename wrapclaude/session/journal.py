"""What one wrapped claude tells the outside: a log of what was seen and done, and its line in `ctx status`.

Neither holds any of the conversation's text, and neither may fail the session.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from wrapclaude import files

FORMAT = 1


class Status(msgspec.Struct):
    format: int = FORMAT
    pid: int = 0
    started: float = 0  # a pid counts only with its start time
    session: str = ""
    name: str = ""
    project: str = ""
    branch: str = ""
    model: str = ""
    link: str = ""
    tokens: int = 0
    usable: int | None = None
    percent: float | None = None
    level: str = "green"
    tokens_per_step: int = 0
    steps_to_red: int | None = None
    handoffs: int = 0
    subagents: int = 0
    state: str = "idle"
    log: str = ""


class Journal:
    def __init__(self) -> None:
        name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.getpid()}-{os.urandom(2).hex()}"
        self._log = files.state_folder("logs") / f"{name}.jsonl"
        self._status = files.state_folder("live") / f"{name}.json"
        self._published = b""
        self.status = Status(pid=os.getpid(), started=_start_time(psutil.Process()), log=str(self._log))
        with suppress(OSError):
            self._log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def log(self, event: str, **fields: object) -> None:
        line = {"format": FORMAT, "time": round(time.time(), 3), "event": event, "tokens": self.status.tokens, **fields}
        with suppress(OSError, UnicodeError), open(self._log, "ab", opener=files.owner_only) as file:
            file.write(msgspec.json.encode(line) + b"\n")

    def publish(self) -> None:
        with suppress(OSError, UnicodeError):
            if (data := msgspec.json.encode(self.status)) != self._published:
                files.write(self._status, data, durable=False)
                self._published = data

    def close(self) -> None:
        with suppress(OSError):
            self._status.unlink()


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
