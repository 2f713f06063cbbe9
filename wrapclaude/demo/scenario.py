"""What `ctx demo` and `ctx doctor` run: one task that is longer than a window."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wrapclaude.claude.transcript.rows import strings
from wrapclaude.demo.api import Block, Request, text, thinking, tool
from wrapclaude.demo.sandbox import WRAPCLAUDE, Sandbox, filler
from wrapclaude.system.processes import end_tree

TASK = "Audit every shard in this folder. Never change the files under vendor/."
_SHARDS, _SHARD_TOKENS = 18, 8800
_SECONDS = 120


class Outcome(NamedTuple):
    link: str
    events: list[str]
    failures: list[str]
    summary: str


class Scenario:
    """A scripted task in a sandbox of its own, and the checks on what happened."""

    def __init__(self, claude: Path, pace: float = 0, link: str = "auto", policy: Path | None = None) -> None:
        self.sandbox = sandbox = Sandbox(claude)
        self._pace = pace
        (sandbox.project / ".wrapclaude.yaml").write_text(f"link: {link}\n")
        if policy:
            shutil.copyfile(policy, sandbox.policy)
        sandbox.script.append(
            [tool("Write", file_path=str(sandbox.project / "audit.md"), content="# Audit of the shards\n")]
        )
        for number in range(1, _SHARDS + 1):
            (sandbox.project / f"shard-{number}.txt").write_text(filler(_SHARD_TOKENS // 4, number))
            sandbox.script.append(self._step(number))
        sandbox.script.append(self._last_step)
        self._command = [*WRAPCLAUDE, *sandbox.arguments, "--allowedTools", "Read,Write", "--", TASK]

    def _step(self, number: int) -> Callable[[Request], list[Block]]:
        def step(_: Request) -> list[Block]:
            time.sleep(self._pace)
            # Most of the bulk is thinking, since 2.1.63 moves old results out of the context by itself.
            shard = str(self.sandbox.project / f"shard-{number}.txt")
            thought = thinking(filler(_SHARD_TOKENS * 3 // 4, number))
            return [thought, text(f"Auditing shard {number} of {_SHARDS}."), tool("Read", file_path=shard)]

        return step

    def _last_step(self, _: Request) -> list[Block]:
        self.sandbox.turns_ended += 1
        return [text(f"All {_SHARDS} shards are audited. That was the demo: it ends by itself in a moment.")]

    def perform(self, watched: bool) -> Outcome:
        """In the user's terminal if `watched`, and otherwise in one that nobody sees."""
        sandbox, terminal = self.sandbox, dict[str, Any]()
        if watched:
            sandbox.env |= {name: os.environ[name] for name in ("TERM", "COLORTERM") if name in os.environ}
        elif sys.platform == "win32":
            terminal = {"creationflags": subprocess.CREATE_NO_WINDOW}
        else:
            near, far = os.openpty()
            terminal = {"stdin": far, "stdout": far, "stderr": far, "start_new_session": True}
            threading.Thread(target=_drain, args=(near,), daemon=True).start()
        if sys.platform == "win32" and watched:  # ending wrapclaude there is a kill, so it cannot tidy up
            from wrapclaude.terminal import windows

            with windows.console_restored():
                self._run(terminal)
                windows.undo_modes()
        else:
            self._run(terminal)
        return self._outcome()

    def _run(self, terminal: dict[str, Any]) -> None:
        sandbox = self.sandbox
        process = subprocess.Popen(self._command, cwd=sandbox.project, env=sandbox.env, **terminal)
        try:
            deadline = time.monotonic() + _SECONDS
            while process.poll() is None and not sandbox.turns_ended and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(4 * self._pace + 0.2)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            end_tree(process)

    def _outcome(self) -> Outcome:
        sandbox = self.sandbox
        logs = (path for path in sandbox.home.rglob("*.jsonl") if path.parent.name == "logs")
        log = [json.loads(line) for path in logs for line in path.read_text("utf-8").splitlines()]
        warned = [line for line in log if line["event"] == "threshold" and line["kind"] in ("yellow", "orange")]
        events = [f"{line['kind']} warning at {line['at']:,} tokens" for line in warned]
        sheds = sandbox.sheds()
        for before, after in sheds:
            where = "the same session" if before.session == after.session else "a new session"
            events.append(
                f"handoff from {before.tokens:,} to {after.tokens:,} tokens, in {where}, in "
                f"{after.at - before.at - self._pace:.2f} s"
            )
        seen = sheds[0][1].seen if sheds else ""
        checks = {
            "claude made no request": sandbox.requests(),
            "the task was not finished": sandbox.turns_ended,
            "there was no handoff": any(line["event"] == "summary_built" for line in log) and sheds,
            "the user's words did not reach the new context": TASK in seen,
            "the conversation was not saved": any(
                TASK in path.read_text("utf-8") for path in sandbox.saved("session-*")
            ),
        }
        if sandbox.turns_ended:
            events.append(f"all {_SHARDS} shards audited")
        link = next((line["link"] for line in log if line["event"] == "session"), "no")
        summary = "\n".join(strings(sheds[0][1].body["messages"])) if sheds else ""
        return Outcome(link, events, [failure for failure, holds in checks.items() if not holds], summary)


def _drain(terminal: int) -> None:
    with suppress(OSError):
        while os.read(terminal, 65536):
            pass
