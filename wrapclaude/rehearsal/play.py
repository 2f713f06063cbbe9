"""The play that `ctx demo` and `ctx doctor` put on: one task that is longer than a window."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wrapclaude.processes import end_tree
from wrapclaude.rehearsal.api import Block, Request, text, thinking, tool
from wrapclaude.rehearsal.stage import WRAPCLAUDE, Stage, filler

TASK = "Audit every shard in this folder. Never change the files under vendor/."
_SHARDS, _SHARD_TOKENS = 18, 8800
_SECONDS = 120


class Outcome(NamedTuple):
    link: str
    events: list[str]
    failures: list[str]
    summary: str


class Play:
    def __init__(self, claude: Path, pace: float = 0, link: str = "auto") -> None:
        self.stage = stage = Stage(claude)
        self._pace = pace
        stage.policy.write_text(f"link: {link}\n")
        stage.script.append(
            [tool("Write", file_path=str(stage.project / "audit.md"), content="# Audit of the shards\n")]
        )
        for number in range(1, _SHARDS + 1):
            (stage.project / f"shard-{number}.txt").write_text(filler(_SHARD_TOKENS // 4, number))
            stage.script.append(self._step(number))
        stage.script.append(self._last_step)
        self._command = [*WRAPCLAUDE, *stage.arguments, "--allowedTools", "Read,Write", "--", TASK]

    def _step(self, number: int) -> Callable[[Request], list[Block]]:
        def step(_: Request) -> list[Block]:
            time.sleep(self._pace)
            # Most of the bulk is thinking, since 2.1.63 moves old results out of the context by itself.
            shard = str(self.stage.project / f"shard-{number}.txt")
            thought = thinking(filler(_SHARD_TOKENS * 3 // 4, number))
            return [thought, text(f"Auditing shard {number} of {_SHARDS}."), tool("Read", file_path=shard)]

        return step

    def _last_step(self, _: Request) -> list[Block]:
        self.stage.turns_ended += 1
        return [text(f"All {_SHARDS} shards are audited. That was the demo: it ends by itself in a moment.")]

    def perform(self, watched: bool) -> Outcome:
        """In the user's terminal if `watched`, and otherwise in one that nobody sees."""
        stage, terminal = self.stage, dict[str, Any]()
        if watched:
            stage.env |= {name: os.environ[name] for name in ("TERM", "COLORTERM") if name in os.environ}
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
        stage = self.stage
        process = subprocess.Popen(self._command, cwd=stage.project, env=stage.env, **terminal)
        try:
            deadline = time.monotonic() + _SECONDS
            while process.poll() is None and not stage.turns_ended and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(4 * self._pace + 0.2)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            end_tree(process)

    def _outcome(self) -> Outcome:
        stage = self.stage
        logs = (path for path in stage.home.rglob("*.jsonl") if path.parent.name == "logs")
        log = [json.loads(line) for path in logs for line in path.read_text("utf-8").splitlines()]
        warned = [line for line in log if line["event"] == "threshold" and line["kind"] in ("yellow", "orange")]
        events = [f"{line['kind']} warning at {line['at']:,} tokens" for line in warned]
        sheds = stage.sheds()
        for before, after in sheds:
            where = "the same session" if before.session == after.session else "a new session"
            events.append(
                f"handoff from {before.tokens:,} to {after.tokens:,} tokens, in {where}, in "
                f"{after.at - before.at - self._pace:.2f} s"
            )
        seen = sheds[0][1].seen if sheds else ""
        checks = {
            "claude made no request": stage.requests(),
            "the task was not finished": stage.turns_ended,
            "there was no handoff": any(line["event"] == "summary_built" for line in log) and sheds,
            "the user's words did not reach the new context": TASK in seen,
            "the conversation was not saved": any(TASK in path.read_text("utf-8") for path in stage.saved("session-*")),
        }
        events += [f"all {_SHARDS} shards audited"] * bool(checks["the task was not finished"])
        link = next((line["link"] for line in log if line["event"] == "session"), "no")
        summary = (
            seen[seen.find("# Where this work stands") :].partition("</system-reminder>")[0] if TASK in seen else ""
        )
        return Outcome(link, events, [failure for failure, holds in checks.items() if not holds], summary)


def _drain(terminal: int) -> None:
    with suppress(OSError):
        while os.read(terminal, 65536):
            pass
