"""Print the summary that a handoff would give the next session. Nothing is written."""

import argparse
import sys
from pathlib import Path

import msgspec

from wrapclaude.commands import shared
from wrapclaude.context.gauge import Gauge
from wrapclaude.context.marker import BRIEFING
from wrapclaude.handoff import summary

FORMAT = 1


def arguments(parser: argparse.ArgumentParser) -> None:
    shared.session_argument(parser)
    parser.add_argument("--json", action="store_true", help="as data, with the size that the next request would have")


def run(options: argparse.Namespace) -> int:
    policy, gauge = shared.policy(options), Gauge()
    conversation = shared.read(options.session, policy.redact, listener=gauge.add if options.json else None)
    digest, memo = conversation.digest(conversation.ledger), conversation.memo
    archive = Path(memo.archive) if memo.archive and Path(memo.archive).exists() else None
    closing = summary.closing(archive, conversation.transcript)
    first_line = f"{BRIEFING} on session {conversation.session[:40]}, at turn {conversation.ledger.turn}."
    built = summary.build(conversation.ledger, digest, policy.summary_chars, first_line, closing)
    if not options.json:
        sys.stdout.write(built.text)
        return 0
    data = {"format": FORMAT, "session": conversation.session, "context_tokens": gauge.tokens, "text": built.text}
    data |= msgspec.structs.asdict(digest)
    data |= {"working_set": [line._asdict() for line in built.lines], "archive": archive and str(archive)}
    print(msgspec.json.encode(data).decode())
    return 0
