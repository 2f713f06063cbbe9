"""Putting together all that runs beside the relay, and taking it down when claude has ended."""

import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from wrapclaude.app.loop import Loop
from wrapclaude.app.server import Server
from wrapclaude.app.subagents import EffectsWithSubagents
from wrapclaude.app.workers import Threads
from wrapclaude.claude import managed, sessions
from wrapclaude.claude.link import Request
from wrapclaude.claude.links import Links
from wrapclaude.claude.settings import is_restricted
from wrapclaude.claude.setup import NO_HISTORY, Choice, Setup
from wrapclaude.config import layers, wording
from wrapclaude.config.layers import Loaded
from wrapclaude.config.watcher import PolicyWatcher
from wrapclaude.core.session import Session
from wrapclaude.model.events import Activity, Notify, PolicyChanged, StorageForbidden
from wrapclaude.store.journal import Journal
from wrapclaude.system.errors import UserError, cause, say
from wrapclaude.system.processes import end_helpers
from wrapclaude.terminal.runner import Runner

_QUITTING = (0, 129, 130, 143)  # by itself, or at SIGHUP, SIGINT or SIGTERM
_SECONDS_TO_SALVAGE = 5


class Supervision:
    """The server, the loop, the core and the links of one launch."""

    def __init__(self, loaded: Loaded, setup: Setup, runner: Runner, choice: Choice) -> None:
        self._setup, self._runner, self._began = setup, runner, time.time()
        self._journal = Journal(setup.arguments.value("-n", "--name") or "")
        self._journal.log("launched", link=choice.link, why=choice.why)
        self._workers = Threads()
        self._effects = EffectsWithSubagents(loaded, self._journal, weighs=lambda: self._links.weighs_transcript)
        self._loop = Loop(Session(loaded.policy, wording.load()), self._effects, self._workers)
        self._links: Links = Links(self._loop, setup, runner)
        self._loop.link = self._links
        self._loop.send(Activity("idle", 0))  # so that `ctx status` lists the session from the start
        self._notices = loaded.notices
        here, arguments = Path.cwd(), setup.arguments
        load = partial(layers.load, here, arguments.policy_file, setup.settings.files, is_restricted(arguments))
        self._policy_files = PolicyWatcher(layers.places(here, arguments.policy_file), load)

    @property
    def was_heard(self) -> bool:
        return self._links.heard

    def start(self) -> None:
        if self._runner.keys:
            self._runner.keys.on_press = self._loop.key_pressed
        for notice in self._notices:
            self._loop.send(Notify("policy", notice))
        if not self._setup.settings.keeps_transcripts():
            self._loop.send(StorageForbidden(NO_HISTORY, has_transcript=False))
        elif why := managed.why_not_stored(managed.last_data_rules()):
            self._loop.send(StorageForbidden(why, has_transcript=True))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        server = Server(self._setup.secret, self.answer)
        for listener in self._setup.sockets:
            server.serve(listener)

    def answer(self, request: Request) -> bytes | None:
        if not self._links.wants(request.route):
            return b""
        self._follow_policy()
        return self._loop.call(self._links.answer(request))

    def _follow_policy(self) -> None:
        try:
            loaded = self._policy_files.changed()
        except (UserError, OSError) as error:
            self._loop.send(Notify("policy", f"{error} This session keeps the policy that it had."))
            return
        if loaded:
            self._effects.follow(loaded)
            self._setup.policy = loaded.policy
            self._loop.send(PolicyChanged(loaded.policy))
            for notice in set(loaded.notices) - set(self._notices):
                self._loop.send(Notify("policy", notice))
            self._notices = loaded.notices

    def finish(self, status: int) -> None:
        interactive = not self._setup.arguments.prints
        end_helpers()
        died = status < 0 or (interactive and status not in _QUITTING)
        if died and not self._runner.told_to_end:
            self._salvage()
        elif self._runner.draws and Path(sys.argv[0]).stem != "claude" and (line := self._effects.way_back()):
            with suppress(OSError):  # the terminal may have closed
                print(line, flush=True)
        with suppress(TimeoutError):
            self._workers.last("journal", lambda: self._journal.log("exited", status=status), seconds=0.5)
        self._journal.close()
        if not self.was_heard and interactive and self._had_a_conversation():
            self._journal.log("unheard")
            say("Claude Code ran neither our mod nor our hooks, so nothing was protected. Try `wrapclaude ctx doctor`.")

    def _salvage(self) -> None:
        try:
            line = self._workers.last("transcript", self._effects.salvage, _SECONDS_TO_SALVAGE)
        except Exception as error:
            line = f"claude died, and the conversation could not be saved ({cause(error)})."
        if line:
            say(line)

    def _had_a_conversation(self) -> bool:
        try:
            return sessions.latest(Path.cwd()).stat().st_mtime > self._began
        except UserError, OSError:
            return False
