"""The real core, links and effects with no claude and no threads, so that their logic is tested in milliseconds."""

import json

from transcripts import Transcript

from wrapclaude.app.effects import Effects
from wrapclaude.app.loop import Loop
from wrapclaude.app.offline import Offline
from wrapclaude.claude import quirks
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.link import Request
from wrapclaude.claude.links import Links
from wrapclaude.claude.program import Program
from wrapclaude.claude.settings import Settings
from wrapclaude.claude.setup import Setup
from wrapclaude.config import layers, wording
from wrapclaude.core.session import Session
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.effects import CatchUp
from wrapclaude.model.readings import RequestSent, Usage
from wrapclaude.store.journal import Journal
from wrapclaude.terminal.keys import Keys

ROUTINE = ("yellow", "orange", "handed_off")


def load(project, policy):
    (path := project.parent / "policy.yaml").write_text(policy, "utf-8")
    return layers.load(project, path)


def used(tokens):
    """A request of this size was answered."""
    return e.Readings([RequestSent(), Usage(tokens, 10)])


class Bench:
    """The core and its effects, with the test in the place of a link."""

    def __init__(self, home, project, policy="handoff: {strategy: restart}", **abilities):
        self.home, self.project, self.notices, self.offer = home, project, [], a.Offer()
        loaded = load(project, policy)
        self.effects = Effects(loaded, Journal(), weighs=lambda: False)
        self.core = Offline(loaded.policy, self.effects.perform)
        self.state = self.core.session.state
        self.send(e.Abilities("bench", **{"restart": True, "compact": True} | abilities))
        self.send(e.Limits(167_000, 200_000, "claude-test"))
        self.new_session()
        self.transcript.user("Never touch production.")
        self.send(e.TurnStarted(), used(20_000))

    def new_session(self):
        self.transcript = Transcript.of(self.home, self.project)
        return self.send(
            e.SessionStarted(self.transcript.session, str(self.transcript.path), str(self.project), "clear")
        )

    def send(self, *events):
        """Gives the actions, other than those that only show something."""
        actions = self.core.carry_out(CatchUp()) + self.core.handle(*events)
        self.notices += [action for action in actions if isinstance(action, a.Notice)]
        self.offer = [self.offer, *(action for action in actions if isinstance(action, a.Offer))][-1]
        return [each for each in actions if not isinstance(each, a.Notice | a.ShowGauge | a.Offer | a.KeepTasks)]

    def reach_red(self):
        actions = self.send(used(160_000), e.BatchEnded())
        return self.send(e.TurnEnded("ended")) if actions else []

    def troubles(self):
        return [notice.kind for notice in self.notices if notice.kind not in ROUTINE]


class Runner:
    """In the place of the terminal: it only notes what it is asked."""

    draws, child = True, None

    def __init__(self):
        self.keys, self.cues, self.successor, self.is_held = Keys(), {}, None, False

    def hold_input(self, held):
        self.is_held = held

    def replace(self, successor):
        self.successor = successor


class Rig(Loop):
    """The loop and both links, on a clock that the test moves. Slow work is done on the spot."""

    def __init__(self, project, policy="", version=None, link="mod"):
        loaded, self.now, self.runner = load(project, policy), 0.0, Runner()
        claude = Program(project / "claude", ["claude"])
        self.setup = Setup(loaded.policy, Arguments([]), Settings([], {}, {}), claude, quirks.Quirks.of(version))
        self.setup.with_mod() if link == "mod" else self.setup.with_hooks(Arguments([]))
        self.session = Session(loaded.policy, wording.load())
        effects = Effects(loaded, Journal(), weighs=lambda: self.link.weighs_transcript)
        super().__init__(self.session, effects, workers=self, clock=lambda: self.now)
        self.link = Links(self, self.setup, self.runner)

    def run(self, lane, work, loop):
        for step in work:
            self.post(step)

    def pass_time(self, seconds):
        end = self.now + seconds
        while True:
            while self.run_one(block=False):
                pass
            if not self._timers or self._timers[0][0] > end:
                self.now = end
                return
            self.now = self._timers[0][0]

    def call(self, script, seconds=None):
        answers = []
        self.start(script, answers.append)
        self.pass_time(0)
        while not answers:
            self.pass_time(0.01)
        return answers[0]

    def ask(self, route, body):
        answer = self.call(self.link.answer(Request(route, json.dumps(body).encode())))
        return json.loads(answer) if answer.startswith(b"{") else answer.decode()

    def from_mod(self, *messages):
        return self.ask("/mod", {"instance": "one", "events": messages})

    def hook(self, transcript, name, route="/hook", **fields):
        given = {"session_id": transcript.session, "transcript_path": str(transcript.path), "cwd": transcript.cwd}
        window = {"model": "claude-test", "context_window": {"context_window_size": 200_000}}
        return self.ask(route, given | window | {"hook_event_name": name} | fields)

    def close(self):
        for listener in self.setup.sockets:
            listener.close()
        self.setup.close()
