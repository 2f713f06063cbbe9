"""Draw a session's context over time, with where each warning and handoff would have come under this policy."""

import argparse
import json

from wrapclaude.commands import shared
from wrapclaude.config import schema
from wrapclaude.context.replay import Line, Replay
from wrapclaude.errors import UserError
from wrapclaude.text import one_line, thousands

_ROWS = 10
_BLOCKS = " ▁▂▃▄▅▆▇█"
_COLOURS = {"green": "green", "yellow": "yellow", "orange": "dark_orange", "red": "red"}
_LETTERS = {
    "yellow": "y",
    "orange": "o",
    "fork_offer": "f",
    "compaction": "c",
    "handoff": "H",
}  # a later one covers an earlier
_MEANINGS = {
    "yellow": "yellow warning", "orange": "orange warning, and the conversation saved", "handoff": "handoff",
    "compaction": "compacted, as recorded", "clear": "cleared by the user", "note": "note asked for",
    "plan": "plan asked for",
}  # fmt: skip


def arguments(parser: argparse.ArgumentParser) -> None:
    shared.session_argument(parser)
    parser.add_argument(
        "--usable", metavar="TOKENS", help="the usable context, such as 167k (default: told from the peak)"
    )
    parser.add_argument("--json", action="store_true", help="an object a line, each with an `event`")


def run(options: argparse.Namespace) -> int:
    try:
        usable = schema.whole_number(1000, 100_000_000)(options.usable) if options.usable else None
    except schema.Invalid as allowed:
        raise UserError(f"--usable takes {allowed}") from None
    policy = shared.policy(options)
    replay = Replay(policy)
    shared.read(options.session, policy.redact, listener=replay.add)
    lines = replay.lines(usable)
    if options.json:
        print("\n".join(json.dumps(line) for line in lines))
    else:
        _draw(lines)
    return 0


def _draw(lines: list[Line]) -> None:
    from rich.console import Console  # slow to import, and scripts do not need it
    from rich.text import Text

    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    start, end, steps = lines[0], lines[-1], [line for line in lines if line["event"] == "step"]
    how = " (told from the peak: set it with --usable)" * start["usable_is_inferred"]
    console.print(
        f"{len(steps):,} steps, peak {thousands(end['peak'])}, usable context {thousands(start['usable'])}{how}\n"
    )
    width = max(1, min(len(steps), console.width - 7))
    columns: dict[int, Line] = {}
    letters, column, count = [" "] * width, 0, 0
    for line in lines:
        if line["event"] == "step":
            column, count = count * width // len(steps), count + 1
            columns[column] = max(columns.get(column, line), line, key=lambda step: step["tokens"])
        elif letter := _LETTERS.get(line["event"]):
            letters[column] = max(letters[column], letter, key=[" ", *_LETTERS.values()].index)
    for row in reversed(range(_ROWS)):
        text = Text(f"{(row + 1) * 100 // _ROWS:4}% │")
        for step in columns.values():
            text.append(
                _BLOCKS[max(0, min(8, round((step["percent"] / 100 * _ROWS - row) * 8)))], _COLOURS[step["level"]]
            )
        console.print(text)
    console.print(f"      └{'─' * width}\n       {''.join(letters)}\n")
    for line in lines[1:-1]:
        if line["event"] != "step":
            meaning = (
                _MEANINGS.get(line["event"]) or line.get("hook") or f"fork offered, from {line['from']} to {line['to']}"
            )
            at = f"{line['percent']:3.0f}%" if "percent" in line else ""
            console.print(f"{_LETTERS.get(line['event'], ' ')}  turn {line['turn']:<5} {at:4}  {one_line(meaning)}")
    console.print("\nWhat filled the window:")
    for kind, tokens in list(end["filled_by"].items())[:8]:
        console.print(
            f"{thousands(tokens):>7} {100 * tokens / sum(end['filled_by'].values()):3.0f}%  {one_line(kind, 60)}"
        )
