"""What the hooks and the status line say of the running claude: its limits, and how to start it again as it is."""

import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wrapclaude.claude import limits
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.setup import Setup
from wrapclaude.context.events import Limits
from wrapclaude.terminal.runner import Launch

_SKIP_PERMISSIONS = "--dangerously-skip-permissions"
_WORKTREE = re.compile(r".*[/\\]\.claude[/\\]worktrees[/\\][^/\\]+")
_LARGE_WINDOW = 200_000


class Surroundings:
    def __init__(self, setup: Setup, on_better_limits: Callable[[Limits], None]) -> None:
        self.project = Path.cwd()
        self.added: list[str] = []
        self._setup, self._on_better_limits = setup, on_better_limits
        self._model = self._first_model = self._effort = self._first_effort = self._name = self._first_prompt = ""
        self._mode = "default"
        self._window = 0

    def note(self, given: dict[str, Any]) -> Limits | None:
        """Take in a hook's or the status line's input. Returns the limits if they have changed."""
        before, model = (self._model, self._window), given.get("model")
        self._model = (model.get("id") if isinstance(model, dict) else model) or self._model
        self._window = (given.get("context_window") or {}).get("context_window_size") or self._window
        self._mode = given.get("permission_mode") or self._mode
        self._effort = (given.get("effort") or {}).get("level") or self._effort
        self._name = given.get("session_name") or self._name
        self.added = (given.get("workspace") or {}).get("added_dirs") or self.added
        self._first_model, self._first_effort = self._first_model or self._model, self._first_effort or self._effort
        self._first_prompt = self._first_prompt or given.get("prompt", "")
        # A worktree can be entered in mid-session. A plain `cd` is left to the summary.
        if found := _WORKTREE.match(given.get("cwd", "")):
            self.project = Path(found[0])
        if not self._window or (self._model, self._window) == before:
            return None
        if self._setup.is_new and self._window > _LARGE_WINDOW:
            threading.Thread(target=self._ask_for_limits, args=(self._model,), daemon=True).start()
        return self._limits(self._setup.arguments.value("--autocompact"))

    def launch(self, prompt: str, seed_parts: int, task_list: str, resume: str = "") -> Launch:
        setup, was = self._setup, self._setup.arguments
        changed = {"--permission-mode": self._mode}
        changed |= {"--model": self._model} if self._model != self._first_model else {}
        changed |= {"--effort": self._effort} if self._effort != self._first_effort else {}
        changed |= {"--name": self._name} if self._name else {}
        changed |= {"--resume": resume} if resume else {}
        typed = was.for_relaunch(self._first_prompt, _SKIP_PERMISSIONS, "--add-dir", *changed)
        # That flag would override the mode. This one only keeps bypassing among the modes to choose from.
        typed += ["--allow-dangerously-skip-permissions"] if was.has(_SKIP_PERMISSIONS) else []
        typed += [word for pair in changed.items() for word in pair]
        # The flag would ask again whether each folder is trusted, and the user may not be there to say.
        added = [str(Path(directory).absolute()) for directory in (*was.values("--add-dir"), *self.added)]
        typed += ["--", prompt] if prompt else []
        argv, env = setup.with_hooks(Arguments(typed), seed_parts, list(dict.fromkeys(added)))
        tasks = {"CLAUDE_CODE_TASK_LIST_ID": task_list} if task_list else {}
        folder = self.project if self.project.is_dir() else None
        return Launch([*setup.program.command, *argv], tasks | dict(os.environ) | env, folder)

    def _limits(self, chosen: str | None) -> Limits:
        usable = limits.usable(self._setup.settings, self._window, self._setup.is_new, chosen)
        return Limits(usable, self._window, self._model)

    def _ask_for_limits(self, model: str) -> None:
        chosen = [f"--autocompact={value}" for value in self._setup.arguments.values("--autocompact")]
        if (answer := limits.ask(self._setup.program, [f"--model={model}", *chosen])) and model == self._model:
            self._on_better_limits(self._limits(answer[1]))
