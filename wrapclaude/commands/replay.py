"""Draw a session's context over time, with where each warning and handoff would have come under this policy."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from wrapclaude.app.recorder import Recorder
from wrapclaude.app.replay import Line, Replay
from wrapclaude.claude import sessions
from wrapclaude.claude.limits import USUAL_USABLE
from wrapclaude.claude.transcript.reader import Reader
from wrapclaude.commands import shared
from wrapclaude.config import schema
from wrapclaude.model.policy import Policy
from wrapclaude.model.readings import Usage
from wrapclaude.system.errors import UserError
from wrapclaude.text.numbers import thousands
from wrapclaude.text.redact import cleaner
from wrapclaude.text.shorten import one_line

if TYPE_CHECKING:
    from rich.console import Console

_OVERSHOOT = 1.2  # a request may pass the usable context before the compaction comes
_ROWS = 10
_BLOCKS = " ▁▂▃▄▅▆▇█"
# Under the chart, a later one of these covers an earlier.
_LETTERS = {"yellow": "y", "orange": "o", "fork_offer": "f", "compaction": "c", "handoff": "H"}
_MEANINGS = {
    "yellow": "yellow warning", "orange": "orange warning, and the conversation saved", "handoff": "handoff",
    "compaction": "compacted, as recorded", "clear": "cleared by the user", "note": "note asked for",
    "plan": "plan asked for", "ask": "stopped to ask",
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
    lines = _play(sessions.find(options.session, Path.cwd()), shared.load_policy(options).policy, usable)
    if options.json:
        print("\n".join(json.dumps(line) for line in lines))
    else:
        _draw(lines)
    return 0


def _play(transcript: Path, policy: Policy, given_usable: int | None) -> list[Line]:
    reader = Reader(transcript)
    peak = max((record.input for record in reader.read() if isinstance(record, Usage)), default=0)
    if not reader.parser.recognised:
        raise shared.not_a_transcript(transcript)
    # A transcript does not say how large its window was.
    usable = given_usable or next((size for size in USUAL_USABLE if peak <= size * _OVERSHOOT), peak)
    replay, recorder = Replay(policy, usable), Recorder(transcript, None, weighs=True, screen=cleaner(policy.redact))
    replay.remember(recorder.read_predecessors())
    filled_by = replay.play(recorder.read_from_start())
    return [
        {"event": "start", "usable": usable, "usable_is_inferred": given_usable is None},
        *replay.lines,
        {"event": "end", "peak": peak, "filled_by": dict(filled_by.most_common())},
    ]


def _draw(lines: list[Line]) -> None:
    from rich.console import Console  # slow to import, and scripts do not need it

    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    start, *played, end = lines
    steps = sum(line["event"] == "step" for line in played)
    how = " (told from the peak: set it with --usable)" if start["usable_is_inferred"] else ""
    console.print(f"{steps:,} steps, peak {thousands(end['peak'])}, usable context {thousands(start['usable'])}{how}\n")
    _draw_chart(console, played, steps)
    for line in played:
        if line["event"] != "step":
            at = f"{line['percent']:3.0f}%" if "percent" in line else ""
            console.print(f"{_LETTERS.get(line['event'], ' ')}  turn {line['turn']:<5} {at:4}  {_meaning(line)}")
    console.print("\nWhat filled the window:")
    total = sum(end["filled_by"].values())
    for kind, tokens in list(end["filled_by"].items())[:8]:
        console.print(f"{thousands(tokens):>7} {100 * tokens / total:3.0f}%  {one_line(kind, 60)}")


def _draw_chart(console: "Console", played: list[Line], steps: int) -> None:
    from rich.text import Text

    width = max(1, min(steps, console.width - 7))
    highest: dict[int, Line] = {}  # the step that each column shows
    letters, column, count = [" "] * width, 0, 0
    for line in played:
        if line["event"] == "step":
            column, count = count * width // steps, count + 1
            highest[column] = max(highest.get(column, line), line, key=lambda step: step["tokens"])
        elif letter := _LETTERS.get(line["event"]):
            letters[column] = max(letters[column], letter, key=[" ", *_LETTERS.values()].index)
    for row in reversed(range(_ROWS)):
        text = Text(f"{(row + 1) * 100 // _ROWS:4}% │")
        for step in highest.values():
            eighths = round((step["percent"] / 100 * _ROWS - row) * 8)
            text.append(_BLOCKS[max(0, min(8, eighths))], shared.LEVEL_COLOURS[step["level"]])
        console.print(text)
    console.print(f"      └{'─' * width}\n       {''.join(letters)}\n")


def _meaning(line: Line) -> str:
    if line["event"] == "fork_offer":
        return one_line(f"fork offered, from {line['from']} to {line['to']}")
    return one_line(line.get("hook") or _MEANINGS[line["event"]])
