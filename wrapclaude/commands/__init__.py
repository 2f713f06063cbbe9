"""`wrapclaude ctx VERB`. Each verb is a module here, with `arguments(parser)` and `run(options)`."""

import argparse
import importlib
import io
import os
import sys
from pathlib import Path

from wrapclaude.config.schema import nearest
from wrapclaude.system.errors import UserError

VERBS = {
    "demo": "watch a handoff in the real Claude Code, with no account",
    "status": "list the wrapped sessions that are running",
    "summary": "print the summary that a handoff would give",
    "archive": "save a conversation as Markdown",
    "recall": "search this project's archives",
    "replay": "draw a session's context, and what this policy would have saved",
    "config": "show the policy in force, or set a value in yours",
    "trust": "allow this project's hooks and other guarded settings",
    "doctor": "check the set-up, with a real handoff",
    "prune": "delete old archives, spilled results and logs",
}
EXAMPLES = """\
examples:
  wrapclaude ctx demo
  wrapclaude ctx summary                  this folder's latest session
  wrapclaude ctx summary 3f9c --json      a session by the start of its id
  wrapclaude ctx recall retry backoff
  wrapclaude ctx replay --wrap-config stricter.yaml
  wrapclaude ctx replay --all             the saving over this project's sessions
  wrapclaude ctx config set thresholds.red 90
  wrapclaude ctx status --watch
  wrapclaude ctx prune --older-than 60

`wrapclaude ctx VERB --help` says more. Anything else after `wrapclaude` goes to claude.
"""


def main(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    verb = argv[0] if argv else "help"
    if verb in ("help", "-h", "--help"):
        verbs = "\n".join(f"  {name:9}{purpose}" for name, purpose in VERBS.items())
        print(f"usage: wrapclaude ctx VERB [options]\n\nverbs:\n{verbs}\n\n{EXAMPLES}", end="")
        return 0
    if verb not in VERBS:
        raise UserError(f"ctx has no verb '{verb}'.{nearest(verb, list(VERBS))} Verbs: {', '.join(VERBS)}.")
    module = importlib.import_module(f"{__name__}.{verb}")
    parser = argparse.ArgumentParser(f"wrapclaude ctx {verb}", description=module.__doc__)
    parser.add_argument("--wrap-config", type=Path, metavar="FILE", help="a policy file to apply last")
    module.arguments(parser)
    try:
        status: int = module.run(parser.parse_intermixed_args(argv[1:]))
        sys.stdout.flush()
    except BrokenPipeError:  # as into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
