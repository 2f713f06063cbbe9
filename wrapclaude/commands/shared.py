"""What the verbs that read a transcript have in common."""

import argparse
from collections.abc import Callable
from pathlib import Path

from wrapclaude.claude import sessions
from wrapclaude.config import layers
from wrapclaude.config.schema import Policy
from wrapclaude.context import records as r
from wrapclaude.errors import UserError
from wrapclaude.handoff.conversation import Conversation, cleaner


def session_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", help="a transcript file or a session id (default: this folder's latest)")


def policy(options: argparse.Namespace) -> Policy:
    return layers.load(Path.cwd(), options.wrap_config).policy


def read(
    given: str | None, redacting: bool, archiving: bool = False, listener: Callable[[r.Record], object] | None = None
) -> Conversation:
    transcript = sessions.find(given, Path.cwd())
    conversation = Conversation(transcript, cleaner(redacting), archiving)
    if listener:
        conversation.listeners.append(listener)
        conversation.reader.weighs = True
    conversation.catch_up(to_the_end=True)
    if not conversation.reader.recognised:
        what = (
            "is empty"
            if not transcript.stat().st_size
            else "is not a Claude Code transcript: no line is one of its rows"
        )
        raise UserError(f"{transcript} {what}.")
    return conversation
