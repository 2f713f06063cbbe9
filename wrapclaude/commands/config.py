"""Show the policy in force in this folder, and where each value came from, or change a value in your own."""

import argparse
import json
from typing import Any

from wrapclaude.commands import shared
from wrapclaude.config import editing, layers
from wrapclaude.model.policy import Hook
from wrapclaude.system import files
from wrapclaude.system.errors import UserError, say
from wrapclaude.text.shorten import one_line

_READ_AT_LAUNCH = ("link", "redact")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--json | set KEY VALUE | unset KEY] [--wrap-config FILE]"
    parser.add_argument(
        "change", nargs="?", choices=("set", "unset"), help="edit your own policy, keeping its comments"
    )
    parser.add_argument("key", nargs="?", metavar="KEY", help="such as thresholds.red or models.opus.thresholds.red")
    parser.add_argument(
        "value", nargs="*", default=[], metavar="VALUE", help="such as 90, 150k or off; a list as 60,80"
    )
    parser.add_argument("--json", action="store_true", help="as data")


def run(options: argparse.Namespace) -> int:
    (_edit if options.change else _show)(options)
    return 0


def _edit(options: argparse.Namespace) -> None:
    if not options.key or bool(options.value) != (options.change == "set") or options.json:
        raise UserError("give `ctx config set KEY VALUE`, such as `set thresholds.red 90`, or `ctx config unset KEY`.")
    path, key = files.user_policy(), editing.key_named(options.key)
    name = one_line(key.dotted)
    if options.change == "set":
        value = editing.set_value(path, key, " ".join(options.value))
        print(f"Set {name} to {one_line(_shown(value), 60)} in {path}.")
    elif editing.unset(path, key):
        print(f"Removed {name} from {path}.")
    else:
        print(f"{name} is not set in {path}.")
        return
    if key.dotted in _READ_AT_LAUNCH:
        print("This applies from the next launch. Running sessions stay as they are.")
    else:
        print("Running sessions follow this within a step.")
    _say_what_holds(options, key.dotted)


def _say_what_holds(options: argparse.Namespace, key: str) -> None:
    """Where the value in force is not the one in the user's file."""
    try:
        loaded = shared.load_policy(options)
    except UserError as error:
        say(f"another file of the policy has a mistake: {error}")
        return
    source = loaded.sources.get(key)
    if source and source != str(files.user_policy()):
        value, source = one_line(_shown(loaded.values[key]), 60), one_line(source, 600)
        if source == layers.DEFAULTS:
            print(f"It is now {value}, the default.")
        else:
            print(f"Here it is {value}, since {source} {'overrides' if options.change == 'set' else 'sets'} it.")


def _show(options: argparse.Namespace) -> None:
    loaded = shared.load_policy(options)
    entries = {key: (_shown(loaded.values[key]), loaded.sources[key]) for key in sorted(loaded.values)}
    if options.json:
        print(
            json.dumps({key: {"value": value, "source": source} for key, (value, source) in entries.items()}, indent=2)
        )
    else:
        width = max(map(len, entries))
        for key, (value, source) in entries.items():
            print(
                f"{one_line(key):{width}}  {one_line(value, 60 if key.startswith('wording') else 400):12}  # "
                f"{one_line(source, 600)}"
            )
        print(f"\nYour own policy goes in {files.user_policy()}, and a project's in {layers.PROJECT_FILE}.")
    for notice in loaded.notices:
        say(notice)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_shown, value)) + "]"
    if isinstance(value, Hook):
        return f"at {value.at or 'each of hook_thresholds'}: {value}"
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    return str(value)
