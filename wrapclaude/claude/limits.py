"""Where Claude Code compacts or refuses, for when it does not say so itself."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wrapclaude.claude.program import Program
from wrapclaude.claude.quirks import Quirks
from wrapclaude.claude.settings import Settings
from wrapclaude.system.processes import output_of
from wrapclaude.text.numbers import amount

# Where Claude Code compacts by default: a 200k window, a 1M window, and a 1M window that is used in full.
USUAL_USABLE = (167_000, 367_000, 967_000)
_COMPACTION_RESERVE = 33_000  # how far below its window it compacts
_OUTPUT_RESERVE = 20_000
_QUICK = 3  # steps


class Reported(NamedTuple):
    model: str
    window: str  # that it is compacted against, such as 400k


class Thrashing:
    """Claude Code ends a turn at the third compaction in a row that comes within three steps of the one before."""

    def __init__(self) -> None:
        self.steps = _QUICK  # since the last compaction
        self._quick_ones = 0

    @property
    def is_near(self) -> bool:
        return self._quick_ones >= 2 and self.steps < _QUICK

    def compacted(self) -> None:
        self._quick_ones = self._quick_ones + 1 if self.steps < _QUICK else 0
        self.steps = 0


def usable(settings: Settings, window: int, quirks: Quirks, chosen: str | None = None) -> int:
    """`chosen` is the window that is compacted against, where one has been given or reported."""
    if not settings.compacts_by_itself():
        return window - quirks.refusal_reserve
    chosen = chosen or settings.variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW")
    window = min(window, tokens(chosen or "") or window)
    return lowered(compacts_at(window), settings.variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))


def compacts_at(window: int) -> int:
    """By default. 0 for a window that is not known."""
    return max(0, window - _COMPACTION_RESERVE)


def lowered(threshold: int, percent_override: str | None) -> int:
    """Where it compacts under the user's CLAUDE_AUTOCOMPACT_PCT_OVERRIDE, which the figure that it reports ignores."""
    with suppress(ValueError):
        if 0 < (percent := float(percent_override or "")) < 100:
            return min(threshold, int((threshold + _COMPACTION_RESERVE - _OUTPUT_RESERVE) * percent / 100))
    return threshold


def ask(
    claude: Program, flags: list[str], env: dict[str, str] | None = None, cwd: Path | None = None
) -> Reported | None:
    """No hook says where a large window compacts. /context does, with no model call."""
    command = [*claude.command, "-p", "/context", "--safe-mode", "--no-session-persistence", *flags]
    with suppress(OSError, subprocess.TimeoutExpired):
        said = output_of(command, 30, env=env, cwd=cwd)
        if found := re.search(r"Model:\*\* (\S+).*?Tokens:\*\* \S+ / (\S+)", said, re.S):
            return Reported(found[1], found[2])
    return None


def tokens(text: str) -> int | None:
    found = amount(text)
    return int(found[0]) if found and found[1] != "%" else None
