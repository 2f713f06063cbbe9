"""The choice between the two links, which is known only once claude is running."""

from wrapclaude.claude.hooks.link import HooksLink
from wrapclaude.claude.link import Host, Request, Script
from wrapclaude.claude.mod.link import ModLink
from wrapclaude.claude.setup import MOD_ROUTE, Setup
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.model.actions import Action
from wrapclaude.model.events import Abilities, Event, Fault
from wrapclaude.terminal.runner import Runner


class Links:
    """One Link, which is the mod once that has said hello, and until then, the hooks."""

    def __init__(self, host: Host, setup: Setup, runner: Runner) -> None:
        self.heard = False
        self._early: list[Action] = []  # from before either was heard
        self._mod = ModLink(host, not runner.draws, setup.policy.wording["compaction"])
        self._hooks = HooksLink(host, setup, runner)

    @property
    def weighs_transcript(self) -> bool:
        return self._in_use.weighs_transcript

    def abilities(self) -> Abilities:
        return self._in_use.abilities()

    def wants(self, route: str) -> bool:
        """From any thread. The hooks that stand by are turned away before they reach the queue."""
        return route == MOD_ROUTE or not self._mod.is_up

    def answer(self, request: Request) -> Script[bytes | None]:
        if not self.heard:
            self.heard = True
            yield from (self._mod if request.route == MOD_ROUTE else self._hooks).carry_out(self._early)
        if request.route != MOD_ROUTE:
            try:
                return (yield from self._hooks.answer(request))
            except Exception as error:
                yield from self._hooks.carry_out((yield Fault.of(error)))
                return b""
        if self._hooks.has_had_a_prompt:  # a mod that comes up this late is not switched to
            return None
        return (yield from self._mod.answer(request))

    def observe(self, records: list[Record], is_past: bool) -> list[Event]:
        return self._in_use.observe(records, is_past)

    def carry_out(self, actions: list[Action]) -> Script[None]:
        if self.heard:
            yield from self._in_use.carry_out(actions)
        else:
            self._early += actions

    @property
    def _in_use(self) -> ModLink | HooksLink:
        return self._mod if self._mod.is_up else self._hooks
