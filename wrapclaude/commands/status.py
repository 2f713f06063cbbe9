"""List the wrapped sessions that are running as this user."""

import argparse
import json
import time
from contextlib import suppress

import msgspec
lazy from rich.console import Console  # slow to import, and scripts do not need it
lazy from rich.live import Live

from wrapclaude.model.status import Status
from wrapclaude.store import journal
lazy from wrapclaude.commands.status_table import table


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
    console = Console()
    if not watch:
        console.print(table(_running(), console.width))
        return
    with Live(console=console, auto_refresh=False) as live:
        while True:
            live.update(table(_running(), console.width, console.height), refresh=True)
            time.sleep(1)
