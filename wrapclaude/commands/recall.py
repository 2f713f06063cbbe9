"""Search all of this project's archives, and print the best passages with their turn numbers."""

import argparse
import json
import textwrap
from pathlib import Path

from wrapclaude.commands.places import overflows_here
from wrapclaude.store import search
from wrapclaude.system.errors import UserError, say
from wrapclaude.text.printable import printable


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+")
    parser.add_argument("--session", help="only this session: a transcript file, or the start of an id")
    parser.add_argument("-n", "--limit", type=int, default=8, help="the most passages to print (default: 8)")
    parser.add_argument("--json", action="store_true", help="an object a line")


def run(options: argparse.Namespace) -> int:
    query = " ".join(options.words)
    if not query.strip():
        raise UserError("give some words to search for.")
    prefix = f"-{Path(options.session).stem}" if options.session else ""
    overflows = overflows_here()
    saved = [path for overflow in overflows for path in overflow.saved() if prefix in path.name]
    if not saved:
        raise UserError(f"there is no archive in {overflows[0].folder} yet. `wrapclaude ctx archive` writes one.", 1)
    passages = search.search(overflows[0].index, saved, query, options.limit)
    for passage in passages:
        if options.json:
            print(json.dumps(passage._asdict(), ensure_ascii=False))
        else:
            turn = f", turn {passage.turn} ({passage.speaker})" if passage.turn else ""
            print(f"{printable(passage.file)}{turn}\n{textwrap.indent(passage.text, '  | ', lambda _: True)}\n")
    if not passages:
        say(f"nothing in {len(saved)} saved files matches '{query}'.")
    return 0 if passages else 1
