"""A scratch HOME and project, an environment built from nothing, and a model that follows a script."""

import importlib.util
import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from wrapclaude.demo.api import BYTES_PER_TOKEN, Block, Request, ScriptedApi, text
from wrapclaude.system import processes

MODEL = "claude-sonnet-4-6"  # a 200k window, of which 167k is usable
WRAPCLAUDE = [sys.executable, "-m", "wrapclaude"]
type Step = list[Block] | Callable[[Request], list[Block]]
_KEY = "sk-ant-api03-" + "demo" * 10  # good for the scripted API alone
_WINDOWS_NEEDS = ("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMFILES", "CLAUDE_CODE_GIT_BASH_PATH")


def bundled_claude() -> Path | None:
    """The Claude Code in the claude-agent-sdk wheel, if that is installed."""
    package = importlib.util.find_spec("claude_agent_sdk")
    name = "_bundled/claude.exe" if sys.platform == "win32" else "_bundled/claude"
    return next(Path(package.origin).parent.glob(name), None) if package and package.origin else None


def filler(tokens: int, seed: int = 0) -> str:
    pick = random.Random(seed).choice
    words = ("order", "batch", "ledger", "total", "stock", "price", "route", "parcel", "depot", "audit", "month")
    return "\n".join(" ".join(pick(words) for _ in range(16)) for _ in range(int(tokens * BYTES_PER_TOKEN / 99)))


class Sandbox:
    """All that one claude needs to run with no account, and the record of what it asked."""

    def __init__(self, claude: Path, window: int = 200_000) -> None:
        self.script: list[Step] = []
        self.turns_ended = 0
        self.replies: dict[str, Callable[[Request], list[Block]]] = {
            "main": self.next_in_script,
            "title": lambda _: [text('{"title": "Demo"}')],
            "compaction": lambda _: [text("<summary>Claude Code's own summary.</summary>")],
            "note": lambda _: [
                text("<handoff-note>Read one shard at a time, since all at once do not fit.</handoff-note>")
            ],
            "subagent": lambda _: [text("Nothing found.")],
        }
        self.api = ScriptedApi(lambda request: self.replies[request.kind](request), window)
        self.home = Path(tempfile.mkdtemp(prefix="wrapclaude-demo-")).resolve()
        self.project = self.home / "a project"
        for folder in (self.project, self.home / ".claude", self.home / "tmp"):
            folder.mkdir()
        trusted = {name: {"hasTrustDialogAccepted": True} for name in (str(self.project), self.project.as_posix())}
        state = {"hasCompletedOnboarding": True, "theme": "dark", "customApiKeyResponses": {"approved": [_KEY[-20:]]}}
        (self.home / ".claude.json").write_text(json.dumps(state | {"projects": trusted}))
        self.env = self._environment(claude)
        self.policy = self.home / "policy.yaml"
        self.policy.touch()
        self.arguments = ["--model", MODEL, "--permission-mode", "default", "--wrap-config", str(self.policy)]

    def _environment(self, claude: Path) -> dict[str, str]:
        home, temporary = str(self.home), str(self.home / "tmp")
        tools = [str(found.parent) for name in ("node", "git") if (found := processes.find(name))]
        env = {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
        env |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home)
        env |= dict.fromkeys(("WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), home)  # for platformdirs
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), temporary)
        return env | {
            "PATH": os.pathsep.join([*tools, os.environ["PATH"] if sys.platform == "win32" else os.defpath]),
            "LANG": "C.UTF-8", "TERM": "xterm-256color", "SHELL": "/bin/bash",
            "WRAPCLAUDE_CLAUDE": str(claude), "ANTHROPIC_BASE_URL": self.api.url, "ANTHROPIC_API_KEY": _KEY,
            "DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }  # fmt: skip

    def next_in_script(self, request: Request) -> list[Block]:
        if not self.script:
            self.turns_ended += 1
            return [text(f"Finished {self.turns_ended}.")]
        step = self.script.pop(0)
        return step(request) if callable(step) else step

    def requests(self, kind: str = "main") -> list[Request]:
        return [request for request in self.api.requests if request.kind == kind and not request.refused]

    def sheds(self) -> list[tuple[Request, Request]]:
        """The requests on either side of each fall in context."""
        return [(before, after) for before, after in pairwise(self.requests()) if after.tokens < 0.7 * before.tokens]

    def saved(self, pattern: str = "[!.]*") -> list[Path]:
        return sorted((self.project / ".claude/overflow").glob(pattern), key=lambda path: path.stat().st_mtime)

    def close(self) -> None:
        self.api.close()
        shutil.rmtree(self.home, ignore_errors=True)
