"""Claude Code's command line, read only as far as is needed. It is always passed on as it was typed."""

import re
from pathlib import Path
from typing import NamedTuple

from wrapclaude.system.errors import UserError

OUR_FLAG = "--wrap-config"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUBCOMMANDS = _names(
    "accept-program agents attach auth auto-mode config daemon doctor gateway import install kill logs mcp"
    " migrate-installer plugin plugins purge rc remote-control respawn rm setup-token stop ultrareview update upgrade"
)
_LIKE_A_SUBCOMMAND = re.compile(r"[a-z][a-z0-9_-]{0,60}")
_NO_SESSION_HERE = _names("-h --help -v -V --version --bg --background --desktop --cloud --environment --tmux")
_SWITCHES = _names(
    "-c --continue -p --print --verbose --bare --brief --chrome --no-chrome --ide --safe-mode --restricted"
    " --fork-session"
    " --dangerously-skip-permissions --allow-dangerously-skip-permissions --allow-account-switch --ax-screen-reader"
    " --disable-slash-commands --exclude-dynamic-system-prompt-sections --forward-subagent-text --include-hook-events"
    " --include-partial-messages --mcp-debug --no-session-persistence --replay-user-messages --strict-mcp-config"
    " --init --init-only --maintenance -h --help -v -V --version --bg --background --desktop --tmux"
)
_ONE_VALUE = _names(
    "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file --effort"
    " --environment --managed-settings"
    " --fallback-model --input-format --json-schema --max-budget-usd --max-turns --model -n --name --output-format"
    " --permission-mode --permission-prompts --permission-prompt-tool --plugin-dir --plugin-url --session-id"
    " --remote-control-session-name-prefix --setting-sources --settings --system-prompt --system-prompt-file"
    f" --system-prompt-snapshot --teammate-mode {OUR_FLAG}"
)
_OPTIONAL_VALUE = _names(
    "--cloud -d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport -w --worktree"
)
_MANY_VALUES = _names(
    "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config --tools"
)
# What names a session or starts one. A relaunch that repeated these would not be a new session in the same place.
_NOT_REPEATED = _names(
    "-c --continue -r --resume --session-id --fork-session --from-pr --teleport -w --worktree --init --maintenance"
)


class Piece(NamedTuple):
    """A flag with its values, or with no flag, a positional argument."""

    flag: str
    values: list[str]
    typed: list[str]


class Arguments:
    """What the user typed, in pieces, less our own flag."""

    def __init__(self, argv: list[str]) -> None:
        pieces = _split(argv)
        ours = [piece for piece in pieces if piece.flag == OUR_FLAG]
        if any(not piece.values or not piece.values[0] for piece in ours):
            raise UserError(f"{OUR_FLAG} needs a file.")
        self.policy_file = Path(ours[-1].values[0]).expanduser() if ours else None
        self.pieces = [piece for piece in pieces if piece.flag != OUR_FLAG]

    @property
    def typed(self) -> list[str]:
        return self.without()

    def without(self, *flags: str) -> list[str]:
        return [word for piece in self.pieces if piece.flag not in flags for word in piece.typed]

    def has(self, *flags: str) -> bool:
        return any(piece.flag in flags for piece in self.pieces)

    def values(self, *flags: str) -> list[str]:
        return [value for piece in self.pieces if piece.flag in flags for value in piece.values]

    def value(self, *flags: str) -> str | None:
        return next(reversed(self.values(*flags)), None)

    def set_value(self, flags: tuple[str, ...], value: str) -> None:
        """Where the flag stands by itself, and not run together with others."""
        for at, piece in enumerate(self.pieces):
            if piece.flag in flags and piece.typed and piece.typed[0].partition("=")[0] == piece.flag:
                self.pieces[at] = Piece(piece.flag, [value], [piece.flag, value])

    @property
    def prints(self) -> bool:
        return self.has("-p", "--print")

    @property
    def has_prompt(self) -> bool:
        return any(piece.flag in ("", "--") for piece in self.pieces)

    @property
    def first_word(self) -> str:
        """A subcommand, or else a prompt of one word. Empty if it can be no subcommand."""
        first = next((piece for piece in self.pieces if piece.flag in ("", "--")), None)
        if not first or first.flag or (self.prints and first is not self.pieces[0]):
            return ""
        return first.values[0] if _LIKE_A_SUBCOMMAND.fullmatch(first.values[0]) else ""

    @property
    def starts_a_session(self) -> bool:
        """As far as the words show. Only claude knows all of its subcommands."""
        return not ((self.first_word in _SUBCOMMANDS and not self.prints) or self.has(*_NO_SESSION_HERE))

    def for_relaunch(self, first_prompt: str, *replaced: str) -> list[str]:
        """The flags alone. A word after a flag that is not known here is its value, unless it was the prompt."""
        kept = []
        for piece in self.pieces:
            if piece.flag not in ("", "--", *_NOT_REPEATED, *replaced):
                is_prompt = not _is_known(piece.flag) and piece.typed[1:] == [first_prompt]
                kept += piece.typed[:1] if is_prompt else piece.typed
        return kept


def _is_known(flag: str) -> bool:
    return any(flag in group for group in (_SWITCHES, _ONE_VALUE, _OPTIONAL_VALUE, _MANY_VALUES))


def _split(argv: list[str]) -> list[Piece]:
    pieces: list[Piece] = []
    rest = argv[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            return [*pieces, Piece("--", rest[::-1], [word, *rest[::-1]])]
        if not word.startswith("-") or word == "-":
            pieces.append(Piece("", [word], [word]))
        elif word.startswith("--") and "=" in word:
            flag, _, value = word.partition("=")
            pieces.append(Piece(flag, [value], [word]))
        elif not word.startswith("--") and len(word) > 2:
            pieces += _cluster(word, rest)
        else:
            values = _take_values(word, rest)
            pieces.append(Piece(word, values, [word, *values]))
    return pieces


def _cluster(word: str, rest: list[str]) -> list[Piece]:
    """Short flags run together, as in -pc or -rID. The word as typed goes with the last of them."""
    pieces: list[Piece] = []
    while len(word) - len(pieces) > 2 and f"-{word[1 + len(pieces)]}" in _SWITCHES:
        pieces.append(Piece(f"-{word[1 + len(pieces)]}", [], []))
    flag, attached = f"-{word[1 + len(pieces)]}", word[2 + len(pieces) :]
    values = [] if attached else _take_values(flag, rest)
    return [*pieces, Piece(flag, [attached] if attached else values, [word, *values])]


def _take_values(flag: str, rest: list[str]) -> list[str]:
    values = [rest.pop()] if rest and (flag in _ONE_VALUE or flag in _MANY_VALUES) else []
    while rest and not rest[-1].startswith("-") and flag not in _SWITCHES and (not values or flag in _MANY_VALUES):
        values.append(rest.pop())
    return values
