"""Reading Claude Code's settings files, which wrapclaude never writes."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from wrapclaude.config.layers import Layer

_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
_MOST_BYTES = 4 << 20


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def is_on(variable: str | None) -> bool:
    return str(variable).lower() in ("1", "true", "yes", "on")


class Settings(NamedTuple):
    """Claude Code's settings, as it would read them in one folder."""

    files: list[Layer]  # later ones win
    given: dict[str, Any] | None  # by --settings; None if that could not be read
    managed: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, given: str | None = None, sources: str | None = None) -> "Settings":
        """`given` and `sources` are the values of --settings and --setting-sources."""
        user = claude_folder() / "settings.json"
        places = {
            "user": user,
            "project": folder / ".claude/settings.json",
            "local": folder / ".claude/settings.local.json",
        }
        chosen = dict.fromkeys(path for name, path in places.items() if sources is None or name in sources)
        files = [Layer(str(path), values, path != user) for path in chosen if (values := _load(path))]
        flag = {} if given is None else _parse(given) if given.lstrip().startswith("{") else _load(folder / given)
        root = Path(_MANAGED.get(sys.platform, "/etc/claude-code"))
        managed: dict[str, Any] = {}
        for path in (root / "managed-settings.json", *sorted((root / "managed-settings.d").glob("*.json"))):
            managed |= _load(path) or {}
        files += [Layer(*each) for each in (("--settings", flag or {}), ("managed settings", managed)) if each[1]]
        return cls(files, flag, managed)

    def get(self, key: str) -> Any:
        return next((file.values[key] for file in reversed(self.files) if key in file.values), None)

    def variable(self, name: str) -> str | None:
        """An environment variable as Claude Code sees it: the `env` of its settings wins."""
        for file in reversed(self.files):
            if isinstance(env := file.values.get("env"), dict) and name in env:
                return str(env[name])
        return os.environ.get(name)

    def compacts_by_itself(self) -> bool:
        if is_on(self.variable("DISABLE_AUTO_COMPACT")) or is_on(self.variable("DISABLE_COMPACT")):
            return False
        enabled = self.get("autoCompactEnabled")
        if enabled is None:
            state = _load(Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json")
            enabled = (state or {}).get("autoCompactEnabled")
        return enabled is not False


def _load(path: Path) -> dict[str, Any] | None:
    try:
        # A pipe, as from a process substitution, can be read only once, and that is for claude to do.
        return _parse(path.read_bytes()) if path.is_file() and path.stat().st_size <= _MOST_BYTES else None
    except OSError:
        return None


def _parse(data: bytes | str) -> dict[str, Any] | None:
    """Claude Code itself tells the user about a file that is broken."""
    try:
        values = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return values if isinstance(values, dict) else None
