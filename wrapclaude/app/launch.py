"""Starting claude under supervision. Only what must come first is imported before it has started."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.program import Program, cannot_run
from wrapclaude.claude.quirks import Quirks
from wrapclaude.claude.settings import Settings
from wrapclaude.claude.setup import Choice, Setup, choose
from wrapclaude.config import layers
from wrapclaude.system.errors import cause, say
from wrapclaude.terminal.runner import Launch, Runner, for_this_terminal

if TYPE_CHECKING:
    from wrapclaude.app.supervision import Supervision

_M_ARENA_MAX = -8


def run(program: Program, arguments: Arguments) -> int:
    version = program.version()
    quirks = Quirks.of(version)
    settings = _settings(arguments, quirks)
    loaded = layers.load(Path.cwd(), arguments.policy_file, settings.files)
    choice = choose(loaded.policy, arguments, settings, program, version)
    runner = for_this_terminal(interactive=not arguments.prints)
    setup, typed, env = None, arguments.typed, dict[str, str]()
    try:
        if choice.link != "none":
            setup = Setup(loaded.policy, arguments, settings, program, quirks)
            typed, env = setup.with_mod() if choice.link == "mod" else setup.with_hooks(arguments)
    except OSError as error:
        choice = Choice("none", f"its files could not be written ({cause(error)})")
    launch = Launch([*program.command, *typed], os.environ | env)
    try:
        if setup and choice.link != "none":
            return _Supervised(loaded, setup, runner, choice).run(launch)
        say(f"{choice.why}, so there is no gauge, archive or handoff in this session.")
        return runner.run(launch, started=lambda: None)
    except OSError as error:
        raise cannot_run(program, error) from None
    finally:
        if setup:
            setup.close()


def _settings(arguments: Arguments, quirks: Quirks) -> Settings:
    given = arguments.values("--settings")
    if quirks.first_settings_flag_wins:
        given.reverse()
    return Settings.read(Path.cwd(), given[-1] if given else None, arguments.value("--setting-sources"))


def _share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and with a thread for each hook, those would come to 10 MB."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # musl has no such setting, and no such habit
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class _Supervised:
    """Loads the supervision while claude starts. A fault there costs the supervision, and never the relay."""

    def __init__(self, loaded: layers.Loaded, setup: Setup, runner: Runner, choice: Choice) -> None:
        self._loaded, self._setup, self._runner, self._choice = loaded, setup, runner, choice
        self._supervision: Supervision | None = None
        self._loading = threading.Thread(target=self._load, daemon=True)
        self._trouble = ""

    def run(self, launch: Launch) -> int:
        status = self._runner.run(launch, self._claude_started)
        self._loading.join()
        if self._supervision:
            self._supervision.finish(status)
        else:
            say(f"a fault at the start ({self._trouble}) left no gauge, archive or handoff in that session.")
        return status

    def _claude_started(self) -> None:
        sys.setswitchinterval(0.00002)  # so that building a summary does not hold up a key
        _share_one_heap()
        self._loading.start()

    def _load(self) -> None:
        try:
            from wrapclaude.app.supervision import Supervision

            self._supervision = Supervision(self._loaded, self._setup, self._runner, self._choice)
            self._supervision.start()
        except Exception as error:
            self._trouble = cause(error)
            for listener in self._setup.sockets:
                listener.close()  # so that claude is refused at once, and does not wait
