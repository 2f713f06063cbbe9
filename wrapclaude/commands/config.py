"""Show the policy in force in this folder, and where each value came from."""

import argparse
import json
from typing import Any

from wrapclaude.commands import shared
from wrapclaude.config import layers
from wrapclaude.model.policy import Hook
from wrapclaude.system import files
from wrapclaude.system.errors import say
from wrapclaude.text.shorten import one_line


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="as data")


def run(options: argparse.Namespace) -> int:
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
    return 0


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_shown, value)) + "]"
    if isinstance(value, Hook):
        return f"at {value.at or 'each of hook_thresholds'}: {value}"
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    return str(value)
