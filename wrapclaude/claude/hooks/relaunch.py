"""The hooks link's only way to start a session or a turn: end claude, and start it again."""

from collections.abc import Callable

from wrapclaude.claude.hooks.shapes import Outbox
from wrapclaude.claude.hooks.surroundings import Surroundings
from wrapclaude.context import events as e
from wrapclaude.terminal.runner import Launch, Runner


class Relauncher:
    """The user's keys are held from the decision until the next claude reads them."""

    def __init__(self, runner: Runner, around: Surroundings, out: Outbox) -> None:
        self.in_progress = False
        self._runner, self._around, self._out = runner, around, out

    def restart(self, once_ended: Callable[[], tuple[e.Restart, str]]) -> None:
        """Into a new session. `once_ended` gives the seed and the prompt, when claude has written all that it will."""

        def launch() -> Launch:
            restart, prompt = once_ended()
            # A goal or a plan is conversation, and goes with the seed: anyone can read a command line.
            first_line, more, _ = prompt.partition("\n")
            self._out.add(e.Brief(f"{restart.seed}\n{prompt}" if more else restart.seed))
            return self._around.launch(first_line, self._out.seed_parts, restart.task_list)

        self._replace(launch)

    def resume(self, session: str, prompt: str, once_ended: Callable[[], object]) -> None:
        def launch() -> Launch:
            once_ended()
            return self._around.launch(prompt, self._out.seed_parts, "", resume=session)

        self._replace(launch)

    def _replace(self, launch: Callable[[], Launch]) -> None:
        def successor() -> Launch:
            following = launch()
            self._runner.hold_input(True)
            self.in_progress, self._out.stop = False, None
            return following

        self.in_progress = True
        self._runner.hold_input(True)
        self._runner.replace(successor)
