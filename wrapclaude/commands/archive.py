"""Save a conversation as Markdown in this project's .claude/overflow/, and print the file's path."""

import argparse

from wrapclaude.commands import shared
from wrapclaude.commands.places import overflow_here
from wrapclaude.errors import say


def arguments(parser: argparse.ArgumentParser) -> None:
    shared.session_argument(parser)


def run(options: argparse.Namespace) -> int:
    conversation = shared.read(options.session, shared.policy(options).redact, archiving=True)
    overflow = overflow_here()
    print(conversation.save(overflow))
    if overflow.trouble:
        say(f"{overflow.trouble}.")
    return 0
