"""The choice between the links, which is known only once claude is running."""

from wrapclaude.claude.guarded import GuardedLink
from wrapclaude.claude.hooks.link import HooksLink
from wrapclaude.claude.link import Host, Request, Script
from wrapclaude.claude.mod import protocol as p
from wrapclaude.claude.mod.link import ModLink
from wrapclaude.claude.setup import MOD_ROUTE, Setup
from wrapclaude.claude.transcript import rows
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.model.actions import Action
from wrapclaude.model.events import Abilities, Event, Fault
from wrapclaude.terminal.runner import Runner


class Links:
    """One Link: the hooks, until the mod has said hello. Then it is the mod, or beneath a guard, both."""

    def __init__(self, host: Host, setup: Setup, runner: Runner) -> None:
        self.heard = False
        self._host, self._setup, self._headless = host, setup, not runner.draws
        self._early: list[Action] = []  # from before any was heard
        self._mod = ModLink(host, setup, self._headless)
        self._hooks = HooksLink(host, setup, runner)

    @property
    def weighs_transcript(self) -> bool:
        return self._in_use.weighs_transcript

    def abilities(self) -> Abilities:
        return self._in_use.abilities()

    def wants(self, route: str) -> bool:
        """From any thread. The hooks that stand by are turned away before they reach the queue."""
        return route == MOD_ROUTE or not self._mod.is_up or self._mod.is_guarded

    def answer(self, request: Request) -> Script[bytes | None]:
        if request.route == MOD_ROUTE:
            return (yield from self._answer_mod(request))
        if not self.heard:
            self.heard = True
            yield from self._hooks.carry_out(self._early)
        try:
            if isinstance(self._mod, GuardedLink):
                return (yield from self._mod.answer_hook(request))
            return (yield from self._hooks.answer(request))
        except Exception as error:
            yield from self.carry_out((yield Fault.of(error)))
            return b""

    def observe(self, records: list[Record], is_past: bool) -> list[Event]:
        return self._in_use.observe(records, is_past)

    def carry_out(self, actions: list[Action]) -> Script[None]:
        if self.heard:
            yield from self._in_use.carry_out(actions)
        else:
            self._early += actions

    def _answer_mod(self, request: Request) -> Script[bytes | None]:
        envelope = rows.decode(request.body, p.ENVELOPE)
        # A mod that comes up after the first prompt is not switched to.
        if not envelope or self._hooks.has_had_a_prompt or not self._mod.admits(envelope):
            return None
        if envelope.is_guarded and not self._mod.is_guarded:
            self._mod = GuardedLink(self._host, self._setup, self._headless)
        if not self.heard:
            self.heard = True
            yield from self._mod.carry_out(self._early)
        return (yield from self._mod.answer(envelope))

    @property
    def _in_use(self) -> ModLink | HooksLink:
        return self._mod if self._mod.is_up else self._hooks
