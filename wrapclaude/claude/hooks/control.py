"""Carrying out the core's actions with hooks alone: ending a turn, waiting for its end, and relaunching claude."""

from pathlib import Path

from wrapclaude.claude.hooks import protocol as p
from wrapclaude.claude.hooks.outbox import Outbox, split
from wrapclaude.claude.hooks.relaunch import RunningClaude, with_prompt
from wrapclaude.claude.hooks.watcher import Watcher
from wrapclaude.claude.link import Host, Pause, ReadTranscript, Run, Script
from wrapclaude.claude.setup import PART_CHARS, Setup, parts_for
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.system.errors import cause
from wrapclaude.terminal.runner import Launch, Runner

_SLOW_STATUS_LINE = 3  # seconds after a turn in which a status line may still be an old one
_SLOW_TRANSCRIPT = 2  # seconds in which a message that is queued may not be on disk
_SPARE_PARTS = 2  # for a seed that grows as claude exits
_SECONDS_TO_REFRESH = 10
_NOT_CARRIED_ON = "The turn was stopped for a handoff that did not happen. Tell Claude to go on."


class Control:
    """Steers the running claude. The user's keys are held from a decision to stop until claude reads them again."""

    def __init__(self, host: Host, setup: Setup, runner: Runner) -> None:
        self.session = ""
        self.watcher = Watcher(runner.keys)
        self.outbox = Outbox(setup.quirks)
        self.claude = RunningClaude(setup)
        self.is_relaunching = False
        self.just_submitted = False  # so the input box is empty, even where keys cannot be seen
        self.turns_just_ended = 0
        self._host, self._setup, self._runner = host, setup, runner
        self._is_starting = False

    def take_up(self, given: p.Input) -> None:
        """A session has begun."""
        self.session, self.watcher = given.session_id, Watcher(self._runner.keys)
        self.claude.project = Path(given.cwd)
        self.outbox.brief("")
        self._is_starting = True

    def heard_from(self, given: p.Input) -> None:
        """Keys that were held go to the new claude once it reads them, which it does not yet at SessionStart."""
        if self._is_starting and not isinstance(given, p.SessionStart):
            self._is_starting = False
            self._runner.hold_input(False)

    def prompt_queued(self) -> None:
        """The transcript will say so too, but not at once."""
        self.watcher.just_queued.add(prompt := object())
        self._host.start(self._await_queue(prompt))

    def hindrance(self) -> str:
        """What a relaunch would lose at this moment, if anything."""
        keys = self._runner.keys
        if not self._runner.draws:
            return "this is print mode"
        if self._setup.arguments.has("--remote-control"):
            return "Remote Control is active"
        if lives_on := self.watcher.what_lives_on():
            return lives_on
        if not keys:
            return "" if self.just_submitted else "a draft cannot be seen in this terminal"
        return "you may have a draft or a dialog open" if keys.may_have_draft or keys.in_dialog else ""

    def emit(self, event: e.Event, is_launched: bool = False) -> Script[list[a.Action]]:
        """With `is_launched`, any prompt that comes of the event was already on claude's command line."""
        actions = yield event
        yield from self.carry_out([each for each in actions if not (is_launched and isinstance(each, a.Submit))])
        return actions

    def carry_out(self, actions: list[a.Action]) -> Script[None]:
        for action in actions:
            match action:
                case a.Restart():
                    yield from self._restart(action)
                case a.Submit():
                    if not (yield from self.resume(action.text)):
                        self.outbox.add(a.Notice("not_freed", _NOT_CARRIED_ON))
                case a.StopTurn():
                    self._runner.hold_input(True)
                    self.outbox.stop = action.reason
                    self._host.start(self._await_stop())
                case a.Wake():
                    self._host.start(self._wake(action.seconds))
                case _:
                    self.outbox.add(action)

    def turn_ended(self, outcome: e.TurnOutcome) -> Script[None]:
        self.watcher.interrupted, self.watcher.unwritten_prompt = False, ""
        self._host.start(self._distrust_status_line())
        yield from self.emit(e.TurnEnded(outcome))
        agents = len(self.watcher.agents)
        yield from self.emit(e.Activity("working" if agents else "idle", agents))

    def resume(self, prompt: str) -> Script[bool]:
        """No hook can start a turn, so the same session is resumed with the prompt. An empty one cannot be."""
        session = self.session if self._host.hints().accepted else ""
        launch = yield from self._prepare(0, resume=session)
        if launch:
            self._replace(launch, self._prompted(launch, prompt))
        return launch is not None

    def _restart(self, restart: a.Restart) -> Script[None]:
        chars = (len(split(restart.seed + self._host.hints().continuation)) + _SPARE_PARTS) * PART_CHARS
        launch = yield from self._prepare(chars, restart.task_list, title=restart.title)
        if not launch:
            yield from self.emit(e.ContextFreed(took=False))
            return
        self.outbox.start_with(restart.seed, restart.last_answer)
        self._replace(launch, self._seeded(launch, restart, parts_for(chars)))

    def _prepare(
        self, seed_chars: int, task_list: str = "", resume: str = "", title: str = ""
    ) -> Script[Launch | None]:
        """All that can fail is done before claude is ended."""
        if self.is_relaunching or self.hindrance():
            return None
        self._runner.hold_input(True)
        self.claude.added_directories += self.watcher.added_directories
        prepared: list[Launch] = []
        try:
            yield Run(lambda: prepared.append(self.claude.prepare(seed_chars, task_list, resume, title)))
        except OSError as error:
            self._runner.hold_input(False)
            yield from self.emit(e.Notify("not_freed", f"claude could not be started again ({cause(error)})."))
            return None
        return prepared[0]

    def _replace(self, launch: Launch, once_exited: Script[Launch]) -> None:
        def successor() -> Launch:
            following = self._host.call(once_exited, _SECONDS_TO_REFRESH)
            self.session, self.outbox.stop, self.is_relaunching = "", "", False
            self._runner.hold_input(True)
            self._setup.pipes.refill()
            return following or launch

        self.is_relaunching = True
        self._runner.replace(successor)

    def _prompted(self, launch: Launch, prompt: str) -> Script[Launch]:
        yield ReadTranscript()
        return with_prompt(launch, prompt)

    def _seeded(self, launch: Launch, restart: a.Restart, most_parts: int) -> Script[Launch]:
        """Claude has now written all that it will, and the user has had their chance to press Esc."""
        yield ReadTranscript()
        yield ReadTranscript(self.watcher.missing_rows(), to_the_end=True)
        actions = yield e.ClaudeExited()
        yield from self.carry_out([action for action in actions if not isinstance(action, a.Restart)])
        seeds = [restart.seed, *(action.seed for action in actions if isinstance(action, a.Restart))]
        # A goal or a plan is conversation, and goes with the seed: anyone can read a command line.
        prompt = self._host.hints().continuation
        first_line, more, _ = prompt.partition("\n")
        for seed in seeds:
            text = f"{seed}\n{prompt}" if more else seed
            if len(split(text)) <= most_parts:
                self.outbox.start_with(text, restart.last_answer)
        return with_prompt(launch, first_line)

    def _await_stop(self) -> Script[None]:
        """A stopped turn fires no hook. It is over when all of its last batch is on disk."""
        watcher, waited = self.watcher, 0.0
        try:
            yield Pause(0)  # the hook that stops the turn is answered first
            yield ReadTranscript()
            while waited < watcher.seconds_to_settle():
                if waited > 1:
                    self._runner.hold_input(False)  # another tool of the batch may be asking for permission
                pause = 0.01 if waited < 2 else 0.1
                waited += pause
                yield Pause(pause)
                yield ReadTranscript()
            yield from self.turn_ended("ended")
        finally:
            if not self.is_relaunching:
                self._runner.hold_input(False)

    def _wake(self, seconds: float) -> Script[None]:
        yield Pause(seconds)
        yield from self.emit(e.TimerFired())

    def _await_queue(self, prompt: object) -> Script[None]:
        yield Pause(_SLOW_TRANSCRIPT)
        self.watcher.just_queued.discard(prompt)

    def _distrust_status_line(self) -> Script[None]:
        self.turns_just_ended += 1
        yield Pause(_SLOW_STATUS_LINE)
        self.turns_just_ended -= 1
