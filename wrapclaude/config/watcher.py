"""Noticing that one of the policy's files has changed, for a session that is running."""

import threading
from collections.abc import Callable
from pathlib import Path

from wrapclaude.config.layers import Loaded


class PolicyWatcher:
    """Looking costs a few microseconds, so it is done at each request from claude, and never on a timer."""

    def __init__(self, paths: list[Path], load: Callable[[], Loaded]) -> None:
        self._paths, self._load = paths, load
        self._seen = self._stamps()
        self._lock = threading.Lock()

    def changed(self) -> Loaded | None:
        """The policy, if a file has changed since the last call. Raises UserError, once, for one that is broken."""
        with self._lock:
            seen, self._seen = self._seen, self._stamps()
            return self._load() if seen != self._seen else None

    def _stamps(self) -> list[tuple[int, int, int] | None]:
        return [_stamp(path) for path in self._paths]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return (stat.st_ino, stat.st_size, stat.st_mtime_ns) if path.is_file() else None  # a pipe can be read only once
