"""Where Claude Code keeps its files, and how one of settings is read. wrapclaude never writes them."""

import json
import os
from pathlib import Path
from typing import Any

_MOST_BYTES = 4 << 20


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def load(path: Path) -> dict[str, Any] | None:
    try:
        # A pipe, as from a process substitution, can be read only once, and that is for claude to do.
        return parse(path.read_bytes()) if path.is_file() and path.stat().st_size <= _MOST_BYTES else None
    except OSError:
        return None


def parse(data: bytes | str) -> dict[str, Any] | None:
    """Claude Code itself tells the user about a file that is broken."""
    try:
        values = json.loads(data)
    except ValueError, RecursionError:
        return None
    return values if isinstance(values, dict) else None
