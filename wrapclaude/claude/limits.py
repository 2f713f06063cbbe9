"""Where Claude Code compacts or refuses, for when it does not say so itself."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from wrapclaude.claude.program import Program
from wrapclaude.claude.settings import Settings
from wrapclaude.context.policy import COMPACTION_RESERVE
from wrapclaude.processes import output_of

REFUSAL_RESERVE = 23_000  # with compaction off, it refuses to send this far below its window
_OLD_REFUSAL_RESERVE = 3000
_OUTPUT_RESERVE = 20_000


def usable(settings: Settings, window: int, is_new: bool, chosen: str | None = None) -> int:
    """`chosen` is the window that is compacted against, where one has been given or reported."""
    if not settings.compacts_by_itself():
        return window - (REFUSAL_RESERVE if is_new else _OLD_REFUSAL_RESERVE)
    chosen = chosen or settings.variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW")
    window = min(window, tokens(chosen or "") or window)
    with suppress(ValueError):
        if 0 < (percent := float(settings.variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE") or "")) < 100:
            return min(window - COMPACTION_RESERVE, int((window - _OUTPUT_RESERVE) * percent / 100))
    return window - COMPACTION_RESERVE


def ask(
    claude: Program, flags: list[str], env: dict[str, str] | None = None, cwd: Path | None = None
) -> tuple[str, str] | None:
    """The model, and the window that it is compacted against. No hook gives that; /context does, with no model call."""
    command = [*claude.command, "-p", "/context", "--safe-mode", "--no-session-persistence", *flags]
    with suppress(OSError, subprocess.TimeoutExpired):
        said = output_of(command, 30, env=env, cwd=cwd)
        if found := re.search(r"Model:\*\* (\S+).*?Tokens:\*\* \S+ / (\S+)", said, re.S):
            return found[1], found[2]
    return None


def tokens(text: str) -> int | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([km]?)", text.strip().lower())
    return int(float(found[1]) * {"k": 1e3, "m": 1e6, "": 1}[found[2]]) if found else None
