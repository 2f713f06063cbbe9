"""Starting claude under supervision. Only what must come first is imported before it has started."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.program import FIRST_WITH_MODS, Program, cannot_run
from wrapclaude.claude.settings import Settings
from wrapclaude.claude.setup import Choice, Setup, choose
from wrapclaude.config import layers
from wrapclaude.errors import UserError, cause, say
from wrapclaude.processes import end_helpers
from wrapclaude.terminal.runner import Launch, Runner, for_this_terminal

if TYPE_CHECKING:
    from wrapclaude.claude.server import Links

_M_ARENA_MAX = -8
_QUITTING = (0, 129, 130, 143)  # by itself, or at SIGHUP, SIGINT or SIGTERM


def run(program: Program, arguments: Arguments) -> int:
    given = arguments.values("--settings")
    if len(given) > 1 and (program.version() or FIRST_WITH_MODS) < FIRST_WITH_MODS:
        given.reverse()  # of two the last wins, except in old versions
    settings = Settings.read(Path.cwd(), given[-1] if given else None, arguments.value("--setting-sources"))
    loaded = layers.load(Path.cwd(), arguments.policy_file, settings)
    version = program.version()
    choice = choose(loaded.policy, arguments, settings, program, version)
    runner = for_this_terminal(interactive=not arguments.prints)
    setup, typed, env = None, arguments.typed, dict[str, str]()
    try:
        if choice.link != "none":
            setup = Setup(loaded.policy, arguments, settings, program, version)
            typed, env = setup.with_mod() if choice.link == "mod" else setup.with_hooks(arguments)
    except OSError as error:
        choice = Choice("none", f"its files could not be written ({cause(error)})")
    if choice.link == "none":
        say(f"{choice.why}, so there is no gauge, archive or handoff in this session.")
    session = _Session(loaded, setup if choice.link != "none" else None, runner, choice)
    try:
        status = runner.run(Launch([*program.command, *typed], os.environ | env), session.start)
        session.finish(status, interactive=not arguments.prints)
        return status
    except OSError as error:
        raise cannot_run(program, error) from None
    finally:
        if setup:
            setup.close()


def _share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and with a thread for each hook, those would come to 10 MB."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # musl has no such setting, and no such habit
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class _Session:
    """All that runs beside the relay. A fault here costs the supervision, and never the relay."""

    def __init__(self, loaded: layers.Loaded, setup: Setup | None, runner: Runner, choice: Choice) -> None:
        self._loaded, self._setup, self._runner, self._choice = loaded, setup, runner, choice
        self._links: Links | None = None
        self._starting = threading.Thread(target=self._supervise, daemon=True)
        self._trouble = ""
        self._began = time.time()

    def start(self) -> None:
        if self._setup:
            sys.setswitchinterval(0.00002)  # so that building a summary does not hold up a key
            _share_one_heap()
            self._starting.start()

    def _supervise(self) -> None:
        assert self._setup
        try:
            from wrapclaude.claude.server import Links
            from wrapclaude.session.journal import Journal
            from wrapclaude.supervisor import Supervisor

            journal = Journal()
            journal.status.name = self._setup.arguments.value("-n", "--name") or ""
            journal.status.project = str(Path.cwd())
            journal.log("launched", link=self._choice.link, why=self._choice.why)
            journal.publish()
            self._links = Links(
                self._setup, self._runner, lambda link: Supervisor(self._loaded, link, self._runner.keys, journal)
            )
            self._links.serve()
        except Exception as error:
            self._trouble = f"a fault at the start ({cause(error)}) left no gauge, archive or handoff in that session."
            for listener in self._setup.sockets:
                listener.close()  # so that claude is refused at once, and does not wait

    def finish(self, status: int, interactive: bool) -> None:
        if not self._setup:
            return
        self._starting.join()
        if not self._links:
            say(self._trouble)
            return
        links = self._links
        died = not self._runner.told_to_end and (status < 0 or (interactive and status not in _QUITTING))
        end_helpers()
        locked = links.lock.acquire(timeout=5 if died else 0.2)  # and kept: nothing more is answered
        if locked and (line := links.supervisor.finish(status, died)):
            say(line)
        links.supervisor.journal.close()
        if not links.heard and interactive and self._had_a_conversation():
            say("Claude Code ran neither our mod nor our hooks, so nothing was protected. Try `wrapclaude ctx doctor`.")

    def _had_a_conversation(self) -> bool:
        from wrapclaude.claude import sessions

        try:
            return sessions.latest(Path.cwd()).stat().st_mtime > self._began
        except (UserError, OSError):
            return False
