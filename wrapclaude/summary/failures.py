"""Which failures still stand."""

import re

from wrapclaude.model.entries import Ran

_SETUP = re.compile(
    r"^(?:\s*(?:cd|source|export|Set-Location)\s[^&;\n]*(?:&&|;|\n)|\s*[A-Z_]+=\S*\s|\s*(?:timeout \d+|sudo|time)\s)+"
)
_PLUMBING = re.compile(r"\s\d?>&?\s?\S+|\s\|\s*(?:tail|head|grep|tee|cat|Select-\w+|Out-\w+)\b.*", re.S)
_LOOKING = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|sed|awk|wc|echo|printf|pwd|which|test|diff|cmp|sleep|true|tree|stat|file|for|if"
    r"|mkdir|rm|cp|mv|touch|chmod|cd|ps|pgrep|pkill|kill|git|jq|type|Get-\w+|Select-\w+|Write-\w+|Test-Path)\b|[#$\[({]"
)
_ONLY_A_STATUS = re.compile(r"\s*(?:Error: )?Exit code 1\s*")
_LATEST = 400
_FORGOTTEN_AFTER = 5  # turns, for a tool that only looks: the model has plainly moved on


def gist(run: Ran) -> list[str]:
    """The words that say what a call did, without the change of directory, the redirections or the options."""
    if run.kind == "edit":
        return ["file", run.subject]
    if run.kind != "shell":
        return [run.tool, run.subject]
    command = _PLUMBING.sub("", _SETUP.sub("", run.subject))
    return [word for word in command.split() if not word.startswith("-")] or [""]


def unresolved(runs: list[Ran], turn: int) -> list[Ran]:
    """Newest first. A failure is resolved when the same thing, or a wider form of it, later succeeds."""
    standing: list[Ran] = []
    later: dict[str, list[tuple[set[str], bool]]] = {}
    for run in reversed(runs[-_LATEST:]):
        program, *rest = gist(run)
        words = set(rest)
        tries = later.setdefault(program, [])
        if run.failed and _is_a_blocker(run, turn) and not any(_settles(other, ok, words) for other, ok in tries):
            standing.append(run)
        tries.append((words, not run.failed))
    return standing


def _is_a_blocker(run: Ran, turn: int) -> bool:
    if run.kind == "shell":
        return not (_ONLY_A_STATUS.fullmatch(run.output) and _LOOKING.match(gist(run)[0]))  # grep found nothing
    return run.kind != "read" or turn - run.turn < _FORGOTTEN_AFTER


def _settles(later: set[str], succeeded: bool, failed: set[str]) -> bool:
    if not succeeded:
        return later == failed  # the later failure stands for both
    return later <= failed or len(later & failed) > 0.7 * len(later | failed)
