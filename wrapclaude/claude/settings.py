"""Claude Code's settings, gathered from the same files that it would read."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wrapclaude.claude import managed
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.quirks import RECENT, Quirks
from wrapclaude.claude.settings_file import claude_folder, load, parse, state_file
from wrapclaude.config.layers import Layer
from wrapclaude.system import files
from wrapclaude.system.processes import is_on

_LOCAL_FILE = ".claude/settings.local.json"


def is_restricted(arguments: Arguments) -> bool:
    return arguments.has("--restricted") or is_on(os.environ.get("CLAUDE_CODE_RESTRICTED"))


class Settings(NamedTuple):
    """Claude Code's settings, as it would read them in one folder."""

    files: list[Layer]  # later ones win
    given: dict[str, Any] | None  # by --settings; None if that could not be read
    managed: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, arguments: Arguments | None = None, quirks: Quirks = RECENT) -> Settings:
        arguments = arguments or Arguments([])
        user = claude_folder() / "settings.json"
        places = {
            "user": [user],
            "project": [folder / ".claude/settings.json"],
            "local": [folder / _LOCAL_FILE, _repository_root(folder, quirks) / _LOCAL_FILE],
        }
        named = "" if is_restricted(arguments) else arguments.value("--setting-sources")
        sources = list(places) if named is None else [name.strip() for name in named.split(",")]
        chosen = dict.fromkeys(path for name, paths in places.items() if name in sources for path in paths)
        layers = [Layer(str(path), values, path != user) for path in chosen if (values := load(path))]
        given, policy = _given(folder, arguments, quirks), managed.settings(arguments.value("--managed-settings"))
        layers += [Layer(*each) for each in (("--settings", given or {}), ("managed settings", policy)) if each[1]]
        return cls(layers, given, policy)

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
            enabled = (load(state_file()) or {}).get("autoCompactEnabled")
        return enabled is not False

    def keeps_transcripts(self) -> bool:
        return not is_on(self.variable("CLAUDE_CODE_SKIP_PROMPT_HISTORY"))


def _given(folder: Path, arguments: Arguments, quirks: Quirks) -> dict[str, Any] | None:
    if not (values := arguments.values("--settings")):
        return {}
    value = values[0] if quirks.first_settings_flag_wins else values[-1]
    return parse(value) if value.lstrip().startswith("{") else load(folder / value)


def _repository_root(folder: Path, quirks: Quirks) -> Path:
    """Where the local file is kept: at the top of the main checkout, if that is the user's own and not their home."""
    if sys.platform != "win32" and quirks.keeps_local_settings_at_root:
        root = files.project_root(files.main_checkout(folder))
        with suppress(OSError):
            owners = {(root / name).lstat().st_uid for name in (".", ".git", ".claude")}
            if owners == {os.geteuid()} and root != Path.home():
                return root
    return folder
