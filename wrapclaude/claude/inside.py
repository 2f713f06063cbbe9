"""Telling whether this process was started from inside a Claude Code session."""

import os
import re
from collections.abc import Collection
from itertools import pairwise

from wrapclaude.system import processes

# Claude Code sets these for its shells and its hooks.
_VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION")
# The program by its name, as its installer keeps it, and as npm does.
_CLAUDE = re.compile(r"(?:^|/)(?:claude(?:\.exe)?|claude/versions/[^/]+|@anthropic-ai/claude-code/cli\.js)$")
_JAVASCRIPT = re.compile(r"(?:^|/)(?:node|nodejs|bun)(?:\.exe)?$")


def sign_of_a_session(wrappers: Collection[int]) -> str | None:
    """What shows it, in a few words. `wrappers` are the process ids of the running wrapclaude sessions.

    A command can unset a variable and make itself a terminal, so its ancestors are looked at too.
    """
    for ancestor in processes.ancestors():
        if ancestor.pid in wrappers:
            return f"it runs beneath wrapclaude, process {ancestor.pid}"
        if _is_claude(ancestor):
            return f"it runs beneath claude, process {ancestor.pid}"
    return next((f"{name} is set" for name in _VARIABLES if os.environ.get(name)), None)


def _is_claude(process: processes.Ancestor) -> bool:
    if ("ctx", "trust") in pairwise(process.argv):
        return False  # a launcher of ours that is named `claude`
    paths = [path.replace("\\", "/") for path in (process.program, *process.argv)]
    is_a_script = any(_JAVASCRIPT.search(path) for path in paths[:2])
    # Otherwise an argument does not count: `su claude` is no session.
    return any(_CLAUDE.search(path) for path in (paths if is_a_script else paths[:2]))
