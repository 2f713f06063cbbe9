"""Save a conversation as Markdown in this project's .claude/overflow/, and print the file's path."""

import argparse
from pathlib import Path

from wrapclaude.app.recorder import Recorder
from wrapclaude.claude import sessions
from wrapclaude.commands import shared
from wrapclaude.commands.places import overflow_here
from wrapclaude.store.archive import Archive
from wrapclaude.system.errors import say


def arguments(parser: argparse.ArgumentParser) -> None:
    shared.session_argument(parser)


def run(options: argparse.Namespace) -> int:
    transcript = sessions.find(options.session, Path.cwd())
    archive = Archive(sessions.id_of(transcript), shared.load_policy(options).policy.redact)
    recorder = Recorder(transcript, archive, weighs=False)
    recorder.find_seed()
    for _ in recorder.read_from_start():
        pass
    if not recorder.reader.parser.recognised:
        raise shared.not_a_transcript(transcript)
    overflow = overflow_here()
    print(recorder.save(overflow))
    if overflow.trouble:
        say(f"{overflow.trouble}.")
    return 0
