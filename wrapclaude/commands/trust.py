"""Allow what this project's files ask for: their hooks, their wording and `redact: off`.

Trust lapses when any of those changes, or a script that a command names. It cannot be given from inside a session.
"""

import argparse
import sys
from pathlib import Path

from wrapclaude.claude import inside
from wrapclaude.commands import shared
from wrapclaude.config.trust import Claims
from wrapclaude.store import journal
from wrapclaude.system.errors import UserError


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first; needed where there is no terminal")
    parser.add_argument("--revoke", action="store_true", help="take trust away")


def run(options: argparse.Namespace) -> int:
    if options.revoke:
        Claims(Path.cwd(), []).revoke()  # the policy is not read, so a broken one cannot stand in the way
        print("This project is not trusted.")
        return 0
    claims = shared.load_policy(options).claims
    if not claims.asked:
        print("This project's files ask for nothing that needs trust.")
        return 0
    _show(claims)
    _refuse_inside_a_session()
    if not (options.yes or _user_agrees()):
        print("Not trusted.")
        return 1
    claims.grant()
    print("Trusted, until one of these changes.")
    return 0


def _show(claims: Claims) -> None:
    # Through repr, so that no control character can hide a part of what is being trusted.
    for source, key, value in claims.asked:
        for each in value if isinstance(value, list) else [value]:
            print(f"{source!r} sets {key}: {str(each)!r}")
    for script in claims.scripts():
        print(f"It names the script {str(script)!r}")
    sys.stdout.flush()  # so that an error comes after the list


def _refuse_inside_a_session() -> None:
    """The project's own text could have talked the model into running this."""
    wrappers = {status.pid for status in journal.statuses().values() if status}
    if sign := inside.sign_of_a_session(wrappers):
        raise UserError(
            f"trust cannot be given from inside a Claude Code session, and this command is in one ({sign}). "
            "Run `wrapclaude ctx trust` yourself, in this folder, in a terminal outside Claude Code."
        )


def _user_agrees() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError(
            "trust was not given, because there is no terminal to ask on. "
            "Run `wrapclaude ctx trust` in a terminal, or read the list above and add --yes."
        )
    try:
        return input("Trust these? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
