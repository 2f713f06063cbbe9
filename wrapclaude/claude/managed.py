"""What an organisation has set for Claude Code on this machine, and whether a guard will stand above our mod.

With any managed settings, or a Team or Enterprise login, Claude Code seats a mod of its own above the user's. We call
that the guard. It keeps their mods from hook events, from compactions and from what is attached to a prompt.
"""

import getpass
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import plistlib

from wrapclaude.claude.settings_file import claude_folder, load, parse, state_file
from wrapclaude.system import files

_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
FOLDER = Path(_FOLDERS.get(sys.platform, "/etc/claude-code"))
PROFILES = Path("/Library/Managed Preferences")
_DATA_RULES = {"zdr": "zero data retention", "hipaa": "HIPAA rules"}
_COMPANY_LOGIN = re.compile(rb'"organizationType":\s*"claude_(?:team|enterprise)"')


def settings(from_host: str | None) -> dict[str, Any]:
    """The first source that has any is the only one used. `from_host` is the value of --managed-settings."""
    return next(filter(None, _sources(from_host)), {})


def _sources(from_host: str | None) -> Iterator[dict[str, Any] | None]:
    yield load(claude_folder() / "remote-settings.json")  # Claude Code's copy of what the server last sent
    yield from _profiles()
    yield _registry("HKEY_LOCAL_MACHINE")
    merged: dict[str, Any] = {}
    for path in (FOLDER / "managed-settings.json", *sorted((FOLDER / "managed-settings.d").glob("*.json"))):
        merged |= load(path) or {}
    yield merged
    yield _registry("HKEY_CURRENT_USER")
    yield parse(from_host or "")


def _profiles() -> Iterator[dict[str, Any]]:
    """What a Mac's device management has installed, for this user and then for all."""
    if not PROFILES.is_dir():
        return
    for folder in (PROFILES / getpass.getuser(), PROFILES):
        with suppress(Exception):  # it is missing or damaged, and Claude Code reports the second
            yield dict(plistlib.loads((folder / "com.anthropic.claudecode.plist").read_bytes()))


def _registry(hive: str) -> dict[str, Any] | None:
    if sys.platform == "win32":
        import winreg

        with suppress(OSError), winreg.OpenKey(getattr(winreg, hive), r"SOFTWARE\Policies\ClaudeCode") as key:
            return parse(str(winreg.QueryValueEx(key, "Settings")[0]))
    return None


def last_data_rules() -> list[str]:
    """From Claude Code's copy of the account's limits. A mod is told the rules in force, and hooks are not."""
    named = (load(claude_folder() / "policy-limits.json") or {}).get("compliance_taints")
    return [rule for rule in _DATA_RULES if isinstance(named, list) and rule in named]


def why_not_stored(data_rules: list[str]) -> str:
    """A rule that is new to us is taken to be as strict as those that we know."""
    return f"This account is under {_DATA_RULES.get(data_rules[0], 'a data rule')}" if data_rules else ""


def expects_guard(managed: dict[str, Any]) -> bool:
    """Only the mod can know. This is for what has to be prepared before it is there to ask."""
    if managed or _reminder().exists():
        return True
    with suppress(OSError):
        return bool(_COMPANY_LOGIN.search(state_file().read_bytes()))
    return False


def remember_guard(is_there: bool) -> None:
    """For the next launch."""
    with suppress(OSError):
        if not is_there:
            _reminder().unlink(missing_ok=True)
        elif not _reminder().exists():
            files.write(_reminder(), b"", durable=False)


def _reminder() -> Path:
    return files.state_folder("mod") / "was-guarded"
