"""What several verbs have in common."""

import argparse
from pathlib import Path

from wrapclaude.claude.settings import Settings
from wrapclaude.config import layers
from wrapclaude.system.errors import UserError


def session_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", help="a transcript file or a session id (default: this folder's latest)")


def load_policy(options: argparse.Namespace) -> layers.Loaded:
    return layers.load(Path.cwd(), options.wrap_config, Settings.read(Path.cwd()).files)


def not_a_transcript(path: Path) -> UserError:
    if not path.stat().st_size:
        return UserError(f"{path} is empty.")
    return UserError(f"{path} is not a Claude Code transcript: no line is one of its rows.")
