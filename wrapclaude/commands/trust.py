"""Allow what this project's files ask for: their hooks, their wording and `redact: off`.

Trust lapses when any of those changes, or a script that a command names.
"""

import argparse
import sys

from wrapclaude.commands import shared


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first, as is so without a terminal")
    parser.add_argument("--revoke", action="store_true", help="take trust away")


def run(options: argparse.Namespace) -> int:
    claims = shared.load_policy(options).claims
    if options.revoke:
        claims.revoke()
        print("This project is not trusted.")
        return 0
    if not claims.asked:
        print("This project's files ask for nothing that needs trust.")
        return 0
    # Through repr, so that no control character can hide a part of what is being trusted.
    for source, key, value in claims.asked:
        for each in value if isinstance(value, list) else [value]:
            print(f"{source!r} sets {key}: {str(each)!r}")
    for script in claims.scripts():
        print(f"It names the script {str(script)!r}")
    if sys.stdin.isatty() and not options.yes and input("Trust these? [y/N] ").strip().lower() not in ("y", "yes"):
        print("Not trusted.")
        return 1
    claims.grant()
    print("Trusted, until one of these changes.")
    return 0
