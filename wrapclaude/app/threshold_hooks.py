"""Running one of the user's ContextThreshold commands, and reading what it had to say."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from wrapclaude.model.policy import Hook
from wrapclaude.system.errors import cause
from wrapclaude.system.processes import helper, in_shell
from wrapclaude.text.shorten import ends, one_line

MOST_CHARS = 8000  # given to the model; Claude Code's own limit on a hook's output is 10,000
_FLOOD_BYTES = 1 << 20
_BLOCKS = 2  # the exit status


class Outcome(NamedTuple):
    """What a hook had to say."""

    text: str = ""  # for the model
    blocks: bool = False
    trouble: str = ""  # for the user


def run(hook: Hook, given: dict[str, object], cwd: Path) -> Outcome:
    argv = in_shell(hook.command) if hook.args is None else [hook.command, *hook.args]
    try:
        # Files, not pipes: a hook may ignore its input, or leave a child behind that holds its output open.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(json.dumps(given).encode())
            stdin.seek(0)
            env = os.environ | {"CLAUDE_PROJECT_DIR": str(cwd)}
            with helper(argv, stdin=stdin, stdout=stdout, stderr=stderr, cwd=cwd, env=env) as process:
                if trouble := _wait(process, hook.timeout, [stdout.fileno(), stderr.fileno()]):
                    return Outcome(trouble=trouble)
            stdout.seek(0)
            stderr.seek(0)
            printed = [file.read().decode("utf-8-sig", "replace").strip() for file in (stdout, stderr)]
            return _read(process.returncode, *printed)
    except (OSError, ValueError) as error:
        return Outcome(trouble=f"could not be started ({cause(error)})")


def _wait(process: subprocess.Popen[bytes], seconds: float, outputs: list[int]) -> str:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.01)
        if any(os.fstat(output).st_size > _FLOOD_BYTES for output in outputs):
            return f"printed over {_FLOOD_BYTES >> 20} MiB, and was stopped"
        if process.returncode is not None:
            return ""
        if time.monotonic() > deadline:
            return f"timed out after {seconds:g} s"


def _read(status: int, stdout: str, stderr: str) -> Outcome:
    if status not in (0, _BLOCKS):
        return Outcome(trouble=f"failed with status {status}" + (f": {one_line(stderr[-300:], 120)}" if stderr else ""))
    text, blocks = (stderr or stdout, True) if status == _BLOCKS else (stdout, False)
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(stdout), dict):
            specific = answer.get("hookSpecificOutput")
            if answer.get("decision") == "block":
                text, blocks = str(answer.get("reason") or stderr), True
            elif isinstance(specific, dict) and not blocks:
                text = str(specific.get("additionalContext") or "")
    cut = f"printed {len(text):,} characters, of which {MOST_CHARS:,} were passed on" if len(text) > MOST_CHARS else ""
    return Outcome(ends(text, MOST_CHARS), blocks and bool(text), cut)
