"""List the wrapped sessions that are running as this user."""

import argparse
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from wrapclaude.commands.shared import LEVEL_COLOURS
from wrapclaude.model.status import Status
from wrapclaude.store import journal
from wrapclaude.text.numbers import bar, thousands
from wrapclaude.text.shorten import one_line

if TYPE_CHECKING:
    from rich.console import RenderableType

_STATES = {"working": "working", "waiting": "needs you", "idle": "waiting"}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--watch", action="store_true", help="keep it up to date, until Ctrl+C")
    parser.add_argument("--json", action="store_true", help="a JSON list; with --watch, one a second")


def run(options: argparse.Namespace) -> int:
    with suppress(KeyboardInterrupt):
        (_print_json if options.json else _draw)(options.watch)
    return 0


def _running() -> list[Status]:
    return [status for status in journal.statuses().values() if status]


def _print_json(watch: bool) -> None:
    while True:
        print(json.dumps(msgspec.to_builtins(_running())), flush=True)
        if not watch:
            return
        time.sleep(1)


def _draw(watch: bool) -> None:
    from rich.console import Console  # slow to import, and scripts do not need it

    console = Console()
    if not console.is_terminal:
        console.width = 200
    if not watch:
        console.print(_table())
        return
    from rich.live import Live

    with Live(_table(), console=console, auto_refresh=False) as live:
        while True:
            live.update(_table(), refresh=True)
            time.sleep(1)


def _table() -> "RenderableType":
    from rich.table import Table
    from rich.text import Text

    running = _running()
    if not running:
        return "No wrapped session is running."
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    for title in ("name", "project", "model", "context", "a step", "to red", "handoffs", "agents", "state"):
        table.add_column(title, overflow="fold", no_wrap=title == "context")
    for status in running:
        gauge = "not known yet" if status.percent is None else f"{bar(status.percent)} {status.percent:3.0f}%"
        place = Path(status.project).name + (f" ({status.branch})" if status.branch else "")
        cells = [
            status.name or status.session[:8] or f"pid {status.pid}", place, status.model.removeprefix("claude-"),
            gauge,
            f"+{thousands(status.tokens_per_step)}",
            "-" if status.steps_to_red is None else f"{status.steps_to_red} steps",
            str(status.handoffs), str(status.subagents), _STATES.get(status.state, status.state),
        ]  # fmt: skip
        texts = [Text(one_line(cell, 60)) for cell in cells]
        texts[3].stylize(LEVEL_COLOURS.get(status.level, "none"))
        table.add_row(*texts)
    return table
