"""Print the summary that a handoff would give the model. Nothing is written."""

import argparse
import sys
from pathlib import Path

import msgspec

from wrapclaude.app.offline import Offline, ReadOnlyEffects
from wrapclaude.claude import sessions
from wrapclaude.commands import shared
from wrapclaude.model import events as e
from wrapclaude.model.actions import CommandOutput, Notice
from wrapclaude.summary import facts
from wrapclaude.system.errors import UserError

FORMAT = 2


def arguments(parser: argparse.ArgumentParser) -> None:
    shared.session_argument(parser)
    parser.add_argument("--json", action="store_true", help="as data, with the size that the next request would have")


def run(options: argparse.Namespace) -> int:
    loaded, transcript = shared.load_policy(options), sessions.find(options.session, Path.cwd())
    effects = ReadOnlyEffects(loaded, weighs=options.json)
    core = Offline(loaded.policy._replace(fork_offer="off"), effects.perform)
    actions = core.handle(
        e.SessionStarted(sessions.id_of(transcript), str(transcript), str(Path.cwd()), "resume"),
        e.Command("ctx", "summary"),
    )
    for action in actions:
        if isinstance(action, Notice) and action.kind == "fault":
            raise UserError(f"{transcript} could not be summarised: {action.text}", 1)
    if not (effects.recorder and effects.recorder.reader.parser.recognised):
        raise shared.not_a_transcript(transcript)
    text = next(action.text for action in actions if isinstance(action, CommandOutput))
    if not options.json:
        sys.stdout.write(text)
        return 0
    state = core.session.state
    data = {
        "format": FORMAT,
        "session": state.session.id,
        "context_tokens": state.window.gauge.tokens,
        "text": text,
        "archive": state.conversation.archive or None,
        **msgspec.structs.asdict(facts.gather(state.history, state.conversation.checkout)),
    }
    print(msgspec.json.encode(data).decode())
    return 0
