"""Delete this project's old archives, spilled results and plans, and your old logs. It lists them first, and asks."""

import argparse
import sys
import time
from pathlib import Path

from wrapclaude.commands.places import overflows_here
from wrapclaude.store import journal, memo, search
from wrapclaude.store.overflow import session_of
from wrapclaude.system import files
from wrapclaude.text.numbers import plural
from wrapclaude.text.printable import printable

_DAY = 86_400


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", help="only this session's files, of any age: a transcript file or an id")
    parser.add_argument("--older-than", type=float, default=30, metavar="DAYS", help="default: 30; 0 for everything")
    parser.add_argument("-y", "--yes", action="store_true", help="delete without asking")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only list")


def run(options: argparse.Namespace) -> int:
    doomed = _doomed(Path(options.session).stem if options.session else "", time.time() - options.older_than * _DAY)
    if not doomed:
        print("Nothing to delete" + ("." if options.session else f" that is over {options.older_than:g} days old."))
        return 0
    sizes = {path: path.stat().st_size for path in doomed}
    print(f"This will delete {plural(len(doomed), 'file')}, {sum(sizes.values()) / 1e6:.1f} MB:")
    for path, size in sizes.items():
        print(f"{size:>12,}  {printable(str(path))}")
    if options.dry_run or not (options.yes or _confirmed()):
        print("Nothing was deleted. To delete these, add --yes.")
        return 0
    for overflow in overflows_here():
        search.forget(overflow.index)
    for path in doomed:
        path.unlink(missing_ok=True)
    print("Deleted.")
    return 0


def _doomed(session: str, before: float) -> list[Path]:
    statuses = journal.statuses()
    running = [status for status in statuses.values() if status]
    in_use = {each for status in running for each in memo.sessions_behind(status.session)}
    saved = [path for overflow in overflows_here() for path in overflow.saved() if session_of(path) not in in_use]
    chosen = [
        path for path in saved if (session_of(path).startswith(session) if session else path.stat().st_mtime < before)
    ]
    gone = set(map(session_of, chosen)) - set(map(session_of, set(saved) - set(chosen)))
    chosen += [path for path in map(memo.path_of, sorted(gone)) if path.exists()]
    if not session:
        logs = set(files.state_folder("logs").glob("*.jsonl")) - {Path(status.log) for status in running}
        chosen += sorted(log for log in logs if log.stat().st_mtime < before)
        chosen += [path for path, status in statuses.items() if not status]
    return chosen


def _confirmed() -> bool:
    try:
        return sys.stdin.isatty() and input("Delete them? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
