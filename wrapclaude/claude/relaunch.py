"""The hooks link's way to a new session: end claude, and start it again as the user last had it."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.mod_link import REFUSAL_RESERVE
from wrapclaude.claude.setup import Setup
from wrapclaude.context.policy import COMPACTION_RESERVE
from wrapclaude.terminal.runner import Launch

_SKIP_PERMISSIONS = "--dangerously-skip-permissions"
_OLD_REFUSAL_RESERVE, _OUTPUT_RESERVE = 3000, 20_000


class Surroundings:
    """What the hooks and the status line have said about the running claude."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.project = Path.cwd()
        self.model = self.first_prompt = ""
        self.window = 0
        self._first_model = self._effort = self._first_effort = self._name = ""
        self._mode = "default"
        self._added: list[str] = []
        self._has_status_line = False
        self._compacts = setup.settings.compacts_by_itself()

    def note(self, given: dict[str, Any], first_of_session: bool) -> None:
        model, workspace = given.get("model"), given.get("workspace")
        if workspace:
            self._has_status_line, self._added = True, workspace.get("added_dirs") or self._added
            self._name = given.get("session_name") or self._name
        if first_of_session:
            self.project = Path(given["cwd"])
        # A worktree can be entered in mid-session. A plain `cd` is left to the summary.
        if found := re.match(r".*[/\\]\.claude[/\\]worktrees[/\\][^/\\]+", given.get("cwd", "")):
            self.project = Path(found[0])
        self.model = (model.get("id") if isinstance(model, dict) else model) or self.model
        self.window = (given.get("context_window") or {}).get("context_window_size") or self.window
        self._mode = given.get("permission_mode") or self._mode
        self._effort = (given.get("effort") or {}).get("level") or self._effort
        self._first_model, self._first_effort = self._first_model or self.model, self._first_effort or self._effort

    def add_directory(self, directory: str) -> None:
        self._added = [*self._added, directory]

    def usable(self, compaction_window: int | None) -> int:
        setup = self._setup
        if not self._compacts:
            return self.window - (REFUSAL_RESERVE if setup.is_new else _OLD_REFUSAL_RESERVE)
        chosen = setup.arguments.value("--autocompact") or setup.settings.variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW")
        window = min(self.window, compaction_window or _tokens(chosen or "") or self.window)
        usable = window - COMPACTION_RESERVE
        with suppress(ValueError):
            if 0 < (percent := float(setup.settings.variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE") or "")) < 100:
                return min(usable, int((window - _OUTPUT_RESERVE) * percent / 100))
        return usable

    def ask_compaction_window(self) -> int | None:
        """A large window is compacted far below its size, and no hook says where. /context does, with no model call."""
        setup = self._setup
        chosen = [word for value in setup.arguments.values("--autocompact") for word in ("--autocompact", value)]
        command = [*setup.program.command, "-p", "/context", "--safe-mode", "--no-session-persistence", "--model", self.model, *chosen]
        with suppress(OSError, subprocess.TimeoutExpired):
            said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, start_new_session=True).stdout
            if found := re.search(rb"Tokens:\*\* \S+ / (\S+)", said):
                return _tokens(found[1].decode())
        return None

    def launch(self, prompt: str, seed_parts: int, task_list: str, resume: str = "") -> Launch:
        setup, was = self._setup, self._setup.arguments
        changed = {"--permission-mode": self._mode}
        changed |= {"--model": self.model} if self.model != self._first_model else {}
        changed |= {"--effort": self._effort} if self._effort != self._first_effort else {}
        changed |= {"--name": self._name} if self._name else {}
        changed |= {"--resume": resume} if resume else {}
        typed = was.for_relaunch(self.first_prompt, _SKIP_PERMISSIONS, *changed)
        # That flag would override the mode. This one only keeps bypassing among the modes to choose from.
        typed += [f"--allow-{_SKIP_PERMISSIONS[2:]}"] * was.has(_SKIP_PERMISSIONS)
        typed += [word for pair in changed.items() for word in pair]
        typed += [f"--add-dir={directory}" for directory in dict.fromkeys(self._added) if Path(directory).is_dir()]
        argv, env = setup.with_hooks(Arguments([*typed, *(["--", prompt] if prompt else [])]), seed_parts)
        tasks = {"CLAUDE_CODE_TASK_LIST_ID": task_list} if task_list else {}
        return Launch([*setup.program.command, *argv], tasks | dict(os.environ) | env, self.project if self.project.is_dir() else None)


def _tokens(text: str) -> int | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([km]?)", text.strip().lower())
    return int(float(found[1]) * {"k": 1e3, "m": 1e6, "": 1}[found[2]]) if found else None
