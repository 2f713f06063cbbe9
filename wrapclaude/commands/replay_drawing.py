"""What `ctx replay` shows in a terminal: one chain's curve, or a table of several, and then the bill."""

import textwrap
from collections import Counter

from rich.console import Console
from rich.text import Text

from wrapclaude.app import bill
from wrapclaude.app.replay import Line
from wrapclaude.commands.colours import LEVEL_COLOURS
from wrapclaude.model.policy import Policy
from wrapclaude.text.numbers import plural, thousands
from wrapclaude.text.shorten import one_line

_ROWS = 10
_BLOCKS = " ▁▂▃▄▅▆▇█"
# Under the chart, a later one of these covers an earlier.
_LETTERS = {
    "yellow": "y", "orange": "o", "fork_offer": "f", "compaction": "c", "handoff": "H", "cold_handoff": "C",
    "in_place": "P", "new_session": "N",
}  # fmt: skip
_MEANINGS = {
    "yellow": "yellow warning", "orange": "orange warning, and the conversation saved", "handoff": "handoff",
    "cold_handoff": "handoff, since the cache had lapsed", "compaction": "compacted, as recorded",
    "in_place": "handed off in place, as recorded", "clear": "cleared by the user", "note": "note asked for",
    "plan": "plan asked for", "ask": "stopped to ask",
}  # fmt: skip
_ASSUMPTIONS = [
    f"Input costs 1, a cache write {bill.WRITE[bill.FIVE_MINUTES]} ({bill.WRITE[bill.AN_HOUR]} if it lasts an hour), "
    f"a cache read {bill.READ} and output {bill.OUTPUT}, whatever the model.",
    "The work takes the same steps after a handoff, and reads nothing again.",
    "Each handoff writes its whole new context to the cache. Each note reads the context, and writes "
    f"{bill.NOTE_TOKENS} tokens.",
    "Recorded compactions and handoffs stay where they were. The summaries and notes that they really took are not "
    "priced, and nor are subagents and topic questions.",
]


def draw(replays: list[list[Line]], total: Line, policy: Policy) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    if len(replays) == 1:
        _draw_one(console, replays[0])
    else:
        _draw_table(console, replays)
    _draw_bill(console, total, Counter(line["event"] for lines in replays for line in lines), policy)


def _draw_one(console: Console, lines: list[Line]) -> None:
    start, *played, end = lines
    steps = sum(line["event"] == "step" for line in played)
    how = " (a guess: set it with --usable)" if start["usable_is_inferred"] else ""
    console.print(f"{steps:,} steps, peak {thousands(end['peak'])}, usable context {thousands(start['usable'])}{how}")
    if len(start["sessions"]) > 1:
        console.print(f"A chain of {len(start['sessions'])} sessions, from {_short(start['sessions'][0])} on.")
    for session in start["deleted"]:
        console.print(f"The transcript of {_short(session)} is gone, so its steps are left out.")
    console.print()
    _draw_chart(console, played, steps)
    for line in played:
        if line["event"] != "step":
            at = f"{line['percent']:3.0f}%" if "percent" in line else ""
            console.print(f"{_LETTERS.get(_kind(line), ' ')}  turn {line['turn']:<5} {at:4}  {_meaning(line)}")
    console.print("\nWhat filled the window:")
    total = sum(end["filled_by"].values())
    for kind, tokens in list(end["filled_by"].items())[:8]:
        console.print(f"{thousands(tokens):>7} {100 * tokens / total:3.0f}%  {one_line(kind, 60)}")


def _draw_chart(console: Console, played: list[Line], steps: int) -> None:
    width = max(1, min(steps, console.width - 7))
    highest: dict[int, Line] = {}  # the step that each column shows
    letters, column, count = [" "] * width, 0, 0
    for line in played:
        if line["event"] == "step":
            column, count = count * width // steps, count + 1
            highest[column] = max(highest.get(column, line), line, key=lambda step: step["tokens"])
        elif letter := _LETTERS.get(_kind(line)):
            letters[column] = max(letters[column], letter, key=[" ", *_LETTERS.values()].index)
    for row in reversed(range(_ROWS)):
        text = Text(f"{(row + 1) * 100 // _ROWS:4}% │")
        for step in highest.values():
            eighths = round((step["percent"] / 100 * _ROWS - row) * 8)
            text.append(_BLOCKS[max(0, min(8, eighths))], LEVEL_COLOURS[step["level"]])
        console.print(text)
    console.print(f"      └{'─' * width}\n       {''.join(letters)}\n")


def _kind(line: Line) -> str:
    return "in_place" if line.get("is_handoff") else str(line["event"])


def _meaning(line: Line) -> str:
    if line["event"] == "fork_offer":
        return one_line(f"fork offered, from {line['from']} to {line['to']}", 59)
    if line["event"] == "new_session":
        return f"{'forked' if line['is_fork'] else 'handed off'} to session {_short(line['session'])}, as recorded"
    return one_line(line.get("hook") or _MEANINGS[_kind(line)])


def _short(session: str) -> str:
    return one_line(session)[:8]


def _draw_table(console: Console, replays: list[list[Line]]) -> None:
    row = "{:8} {:>6} {:>6} {:>7} {:>9} {:>5} {:>7} {:>11} {:>7}".format
    console.print(
        row("session", "steps", "peak", "usable", "handoffs", "cold", "bill", "re-writing", "saved"), style="bold"
    )
    for start, *played, end in replays:
        counts, cost = Counter(line["event"] for line in played), end["bill"]
        cells = (
            _short(start["sessions"][-1]), f"{counts['step']:,}", thousands(end["peak"]), thousands(start["usable"]),
            counts["handoff"] + counts["cold_handoff"], counts["cold_handoff"], _units(cost["recorded"]),
            f"{cost['rewriting_percent']:.1f}%", f"{cost['saved_percent']:.1f}%",
        )  # fmt: skip
        console.print(row(*cells))
    if any(lines[0]["usable_is_inferred"] for lines in replays):
        console.print("\nThe usable context is a guess from each peak. Set it with --usable.")


def _draw_bill(console: Console, cost: Line, counts: Counter[str], policy: Policy) -> None:
    if not cost["recorded"]:
        console.print("\nNo usage was recorded, so there is nothing to price.")
        return
    saved = cost["saved_percent"]
    outcome = f"saved {saved:.1f}%" if saved > 0 else f"cost {-saved:.1f}% more" if saved else "cost the same"
    handoffs = plural(counts["handoff"] + counts["cold_handoff"], "handoff")
    share = f"after {plural(cost['pauses'], 'pause')} was {cost['rewriting_percent']:.1f}% of that"
    rewriting = f"Re-writing the cache {share}." if cost["pauses"] else "The cache never lapsed."
    said = [
        f"As recorded, it was {_units(cost['recorded'])}. {rewriting}",
        f"This policy would have {outcome}, with {handoffs} ({counts['cold_handoff']} on a cold cache) and "
        f"{plural(counts['note'], 'note')}.",
    ]
    taken = ["You take every offer of a handoff when the cache has lapsed."] if policy.cold_cache == "offer" else []
    _draw_list(console, "The bill, where an input token costs 1:", said)
    _draw_list(console, "This assumes:", taken + _ASSUMPTIONS)


def _draw_list(console: Console, title: str, items: list[str]) -> None:
    console.print(f"\n{title}")
    for item in items:
        console.print(textwrap.fill(item, max(20, console.width), initial_indent="  - ", subsequent_indent="    "))


def _units(count: float) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else thousands(count)
