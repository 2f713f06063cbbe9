"""The hooks link's only way to start a session or a turn is to start claude again. This says how, as it now is."""

import os
import re
from pathlib import Path

from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.hooks import protocol as p
from wrapclaude.claude.setup import Setup
from wrapclaude.terminal.runner import Launch

_SKIP_PERMISSIONS = "--dangerously-skip-permissions"
_WORKTREE = re.compile(r".*[/\\]\.claude[/\\]worktrees[/\\][^/\\]+")


class RunningClaude:
    """What hooks and the status line have said of claude: what the user has changed since it was started."""

    def __init__(self, setup: Setup) -> None:
        self.project = Path.cwd()
        self.model = ""
        self.window = 0
        self.added_directories: list[str] = []
        self._setup = setup
        self._first_model = self._effort = self._first_effort = self._name = self._first_prompt = ""
        self._mode = "default"

    def note(self, given: p.Input) -> None:
        self.model = given.model_id or self.model
        self._mode = given.permission_mode or self._mode
        self._name = given.session_name or self._name
        if given.context_window:
            self.window = given.context_window.context_window_size or self.window
        if given.effort:
            self._effort = given.effort.level or self._effort
        if given.workspace:
            self.added_directories = given.workspace.added_dirs or self.added_directories
        if isinstance(given, p.UserPromptSubmit):
            self._first_prompt = self._first_prompt or given.prompt
        self._first_model = self._first_model or self.model
        self._first_effort = self._first_effort or self._effort
        # A worktree can be entered in mid-session. A plain `cd` is left to the summary.
        if found := _WORKTREE.match(given.cwd):
            self.project = Path(found[0])

    def prepare(self, seed_chars: int, task_list: str = "", resume: str = "", title: str = "") -> Launch:
        """Write the next claude's files, and give its command line, without a prompt. Raises OSError."""
        setup, was = self._setup, self._setup.arguments
        # --add-dir would ask again whether each folder is trusted, and the user may not be there to say.
        added = [str(Path(directory).absolute()) for directory in (*was.values("--add-dir"), *self.added_directories)]
        argv, env = setup.with_hooks(self._arguments(resume, title), seed_chars, list(dict.fromkeys(added)))
        tasks = {"CLAUDE_CODE_TASK_LIST_ID": task_list} if task_list else {}
        folder = self.project if self.project.is_dir() else None
        return Launch([*setup.program.command, *argv], tasks | dict(os.environ) | env, folder)

    def _arguments(self, resume: str, title: str) -> Arguments:
        was = self._setup.arguments
        changed = {"--permission-mode": self._mode}
        if self.model != self._first_model:
            changed["--model"] = self.model
        if self._effort != self._first_effort:
            changed["--effort"] = self._effort
        if (name := title or self._name) and self._setup.quirks.names_sessions:
            changed["--name"] = name.lstrip("-")
        if resume:
            changed["--resume"] = resume
        typed = was.for_relaunch(self._first_prompt, _SKIP_PERMISSIONS, "--add-dir", *changed)
        if was.has(_SKIP_PERMISSIONS):
            # That flag would override the mode. This one only keeps bypassing among the modes to choose from.
            typed.append("--allow-dangerously-skip-permissions")
        return Arguments(typed + [word for pair in changed.items() for word in pair])


def with_prompt(launch: Launch, prompt: str) -> Launch:
    return launch._replace(argv=[*launch.argv, "--", prompt]) if prompt else launch
