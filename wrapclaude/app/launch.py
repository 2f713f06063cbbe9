"""Starting claude under supervision. Only what must come first is imported before it has started."""

import os
import re
import select
import sys
import threading
from contextlib import suppress
from pathlib import Path

from wrapclaude.claude import sessions
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.program import Program, cannot_run
from wrapclaude.claude.quirks import Quirks
from wrapclaude.claude.settings import Settings, is_restricted
from wrapclaude.claude.setup import Choice, Setup, choose
from wrapclaude.config import layers
from wrapclaude.system import memory
from wrapclaude.system.errors import UserError, cause, say
from wrapclaude.terminal.runner import Launch, Runner, for_this_terminal
lazy from wrapclaude.app.supervision import Supervision
lazy from wrapclaude.store import memo
lazy from wrapclaude.store.journal import Journal

_FIRST_PROMPT = re.compile("❯".encode())
_REFUSED = 1  # claude's exit status when it will not start


def run(program: Program, arguments: Arguments) -> int:
    _resume_the_latest(arguments)
    version = program.version()
    quirks = Quirks.of(version)
    settings = Settings.read(Path.cwd(), arguments, quirks)
    loaded = layers.load(Path.cwd(), arguments.policy_file, settings.files, is_restricted(arguments))
    choice = choose(loaded.policy, arguments, settings, program, version)
    runner = for_this_terminal(interactive=not arguments.prints)
    setup, typed, env = None, arguments.typed, dict[str, str]()
    try:
        if choice.link != "none":
            setup = Setup(loaded.policy, arguments, settings, program, quirks)
            typed, env = setup.with_mod() if choice.link == "mod" else setup.with_hooks(arguments)
    except OSError as error:
        choice = Choice("none", f"its files could not be written ({cause(error)})")
    if setup:
        setup.pipes.refill()
    launch = Launch([*program.command, *typed], os.environ | env)
    try:
        if setup and choice.link != "none":
            supervised = _Supervised(loaded, setup, runner, choice)
            status = supervised.run(launch)
            if not (status == _REFUSED and not supervised.was_heard and program.refuses_plugins(setup.folder)):
                return status
            # By a policy that could not be seen from here, such as one that has only now come from the server.
            choice = Choice("none", "Claude Code refuses plugins from the command line here")
            launch = Launch([*program.command, *arguments.typed], dict(os.environ))
            setup.pipes.refill()
        _log_unprotected(choice.why)
        say(f"{choice.why}, so there is no gauge, archive or handoff in this session.")
        return runner.run(launch, started=lambda: None)
    except OSError as error:
        raise cannot_run(program, error) from None
    finally:
        if setup:
            setup.close()


def _log_unprotected(why: str) -> None:
    """For `ctx doctor`."""
    Journal().log("launched", link="none", why=why)


def _resume_the_latest(arguments: Arguments) -> None:
    """Every session of a chain has the same name, so for `--resume NAME` claude would only offer a list."""
    name = arguments.value("-r", "--resume")
    if not name or sessions.is_an_id(name):
        return
    with suppress(UserError, OSError):
        if latest := memo.latest_titled(name, sessions.latest(Path.cwd()).parent):
            arguments.set_value(("-r", "--resume"), latest)


class _Supervised:
    """Loads the supervision while claude starts. A fault there costs the supervision, and never the relay."""

    def __init__(self, loaded: layers.Loaded, setup: Setup, runner: Runner, choice: Choice) -> None:
        self._loaded, self._setup, self._runner, self._choice = loaded, setup, runner, choice
        self._supervision: Supervision | None = None
        self._loading = threading.Thread(target=self._load, daemon=True)
        self._trouble = ""
        self._has_drawn = threading.Event()
        if runner.keys and not setup.arguments.has_prompt:
            runner.cues[_FIRST_PROMPT] = self._has_drawn.set
        else:
            self._has_drawn.set()

    @property
    def was_heard(self) -> bool:
        return self._supervision is not None and self._supervision.was_heard

    def run(self, launch: Launch) -> int:
        status = self._runner.run(launch, self._claude_started)
        self._has_drawn.set()
        self._loading.join()
        if self._supervision:
            self._supervision.finish(status)
        else:
            say(f"a fault at the start ({self._trouble}) left no gauge, archive or handoff in that session.")
        return status

    def _claude_started(self) -> None:
        sys.setswitchinterval(0.00002)  # so that building a summary does not hold up a key
        memory.share_one_heap()
        memory.do_without_openssl()
        self._loading.start()

    def _load(self) -> None:
        try:
            self._let_claude_draw()
            self._supervision = Supervision(self._loaded, self._setup, self._runner, self._choice)
            self._supervision.start()
        except Exception as error:
            self._trouble = cause(error)
            for listener in self._setup.sockets:
                listener.close()  # so that claude is refused at once, and does not wait

    def _let_claude_draw(self) -> None:
        """Loading beside claude would put off its first prompt. Once it calls us, it is waiting for us."""
        while not self._has_drawn.wait(0.02) and not select.select(self._setup.sockets, [], [], 0)[0]:
            pass
        self._runner.cues.pop(_FIRST_PROMPT, None)
