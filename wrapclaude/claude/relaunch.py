"""The hooks link's way to a new session: end claude, and start it again as the user last had it."""

import os
import re
from pathlib import Path
from typing import Any

from wrapclaude.claude import limits
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.setup import Setup
from wrapclaude.terminal.runner import Launch

_SKIP_PERMISSIONS = "--dangerously-skip-permissions"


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

    def note(self, given: dict[str, Any], first_of_session: bool) -> None:
        model, workspace = given.get("model"), given.get("workspace")
        if workspace:
            self._added = workspace.get("added_dirs") or self._added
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

    def usable(self, reported: str | None = None) -> int:
        chosen = reported or self._setup.arguments.value("--autocompact")
        return limits.usable(self._setup.settings, self.window, self._setup.is_new, chosen)

    def ask_compaction_window(self) -> str | None:
        chosen = [f"--autocompact={value}" for value in self._setup.arguments.values("--autocompact")]
        answer = limits.ask(self._setup.program, [f"--model={self.model}", *chosen])
        return answer and answer[1]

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
        return Launch(
            [*setup.program.command, *argv],
            tasks | dict(os.environ) | env,
            self.project if self.project.is_dir() else None,
        )
