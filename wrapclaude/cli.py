"""The `wrapclaude` command: a `ctx` verb of ours, something that goes straight to claude, or a session."""

import gc
import os
import signal
import sys
import warnings
from typing import NoReturn
lazy import subprocess

from wrapclaude.system.errors import UserError, cause, say
lazy from wrapclaude import commands
lazy from wrapclaude.app import launch
lazy from wrapclaude.claude import program
lazy from wrapclaude.claude.arguments import Arguments
lazy from wrapclaude.terminal.runner import exit_like


def main() -> NoReturn:
    gc.set_threshold(50_000)  # reading a transcript makes many objects and no cycles
    # PYTHONWARNINGS is set for the user's own code. Ours would print over claude's screen, or end a relaunch.
    warnings.simplefilter("ignore")
    try:
        policy_flag, rest = _take_policy_flag(sys.argv[1:])
        if rest[:1] == ["ctx"]:
            status = commands.main(rest[1:] + policy_flag)
            gc.freeze()  # or the exit would walk them all
            sys.exit(status)
        _claude(sys.argv[1:])
    except UserError as error:
        say(str(error))
        sys.exit(error.status)
    except OSError as error:
        say(f"{error.filename}: {cause(error)}" if error.filename else cause(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _take_policy_flag(argv: list[str]) -> tuple[list[str], list[str]]:
    """Our one flag may stand before `ctx`, as it does in an alias."""
    if argv[:1] == ["--wrap-config"]:
        return argv[:2], argv[2:]
    if argv and argv[0].startswith("--wrap-config="):
        return argv[:1], argv[1:]
    return [], argv


def _claude(argv: list[str]) -> NoReturn:
    arguments, claude = Arguments(argv), program.find()
    if arguments.starts_a_session and not (arguments.first_word and claude.has_subcommand(arguments.first_word)):
        exit_like(launch.run(claude, arguments))
    command = [*claude.command, *arguments.typed]
    try:
        if sys.platform == "win32":  # which cannot replace a process
            signal.signal(signal.SIGINT, lambda *_: None)  # claude gets Ctrl+C from the console
            exit_like(subprocess.call(command, close_fds=False))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(command[0], command)
    except OSError as error:
        raise program.cannot_run(claude, error) from None
