"""The handoff's states, against a Claude Code that may do anything that the real one can, and a disk that may fail."""

import re
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from wrapclaude.config import layers, wording
from wrapclaude.core import handoff
from wrapclaude.core.job import Job
from wrapclaude.core.session import Session
from wrapclaude.model import actions as a
from wrapclaude.model import effects as fx
from wrapclaude.model import events as e
from wrapclaude.model.policy import Threshold
from wrapclaude.model.readings import RequestSent, Usage

FLAGS = ("restart", "compact", "compact_mid_turn", "queued", "is_too_soon")
ABILITIES = st.fixed_dictionaries(dict.fromkeys(FLAGS, st.booleans()))
WORDING = wording.load()


class AnyClaude(RuleBasedStateMachine):
    """Effects finish when the test chooses, so that anything can happen while the disk is busy."""

    @initialize(strategy=st.sampled_from(["restart", "compact", "ask", "off"]), can=ABILITIES, headless=st.booleans())
    def start(self, strategy, can, headless):
        self.session = Session(layers.load(Path("nowhere")).policy._replace(strategy=strategy), WORDING)
        self.headless, self.size, self.sessions = headless, 30_000, 0
        self.saved = self.running = self.stopping = self.unfinished = self.refused = False
        self.freeing, self.effects, self.prompts, self.fruitless = None, [], [], 0
        self.abilities_change(can)
        self.send(e.Limits(167_000, 200_000, "m"), e.SessionStarted("first", "", "", "new"))
        self.finish_effects()
        self.send(e.Readings([RequestSent(), Usage(20_000, 1)]))

    def send(self, *events):
        for output in (output for event in events for output in self.session.handle(event)):
            if isinstance(output, fx.Log):
                assert output.event != "fault", output
            elif isinstance(output, fx.Effect):
                self.effects.append(output)
            else:
                self.obey(output)

    def obey(self, action):
        if isinstance(action, a.Restart | a.Compact | a.ReplaceContext) or getattr(action, "summary", ""):
            assert self.saved, "nothing is shed before it is on disk"
        if isinstance(action, a.Restart | a.Compact):
            assert not self.freeing
            self.freeing = action
        elif isinstance(action, a.StopTurn):
            self.stopping = self.running
        elif isinstance(action, a.Submit) and action.text != "/skill":
            assert self.unfinished and not self.prompts, "finished work is not restarted, and no work twice"
            self.prompts.append(action.text)

    @precondition(lambda self: self.effects)
    @rule(disk_works=st.booleans())
    def an_effect_finishes(self, disk_works):
        effect = self.effects.pop(0)
        match effect:
            case fx.SaveArchive():
                self.saved |= disk_works
                self.send(e.Saved(effect.purpose, "a") if disk_works else e.SaveFailed(effect.purpose, "full"))
            case fx.ReadGit():
                self.send(e.GitRead(effect.purpose, None))
            case fx.OpenConversation():
                self.send(e.ConversationOpened())
        if effect.then:
            self.send(effect.then)

    def finish_effects(self, disk_works=True):
        while self.effects:
            self.an_effect_finishes(disk_works)

    @rule(can=ABILITIES)
    def abilities_change(self, can):
        self.send(e.Abilities("any", self.headless, skills=True, **can))

    @precondition(lambda self: not self.running)
    @rule(by_user=st.booleans())
    def a_turn_starts(self, by_user):
        if self.prompts:
            self.prompts.pop()
        elif by_user:
            self.send(e.Prompted("Go.", by_user=True))
        else:
            return
        self.running = self.unfinished = True
        self.refused = False
        self.send(e.TurnStarted())

    @precondition(lambda self: self.running and not self.stopping)
    @rule(size=st.sampled_from([30_000, 160_000, 170_000]), disk_works=st.booleans())
    def a_batch_ends(self, size, disk_works):
        self.saved &= self.session.state.handoff.is_past_return
        self.fruitless = 0
        self.send(e.Readings([RequestSent(), Usage(size, 1)]), e.BatchEnded())
        self.finish_effects(disk_works)  # claude waits for the answer

    @precondition(lambda self: self.running and not self.stopping)
    @rule()
    def a_hook_asks_for_a_skill(self):
        self.send(e.HookFinished("/skill", Threshold(80, True), "/skill", blocks=True, is_skill=True))

    @precondition(lambda self: self.running)
    @rule(outcome=st.sampled_from(["ended", "aborted", "too_long"]))
    def the_turn_ends(self, outcome):
        outcome = "ended" if self.stopping and outcome == "too_long" else outcome
        self.refused = outcome == "too_long"
        self.unfinished = outcome != "aborted" and (self.stopping or self.refused)
        self.running = self.stopping = False
        self.send(e.TurnEnded(outcome))

    @precondition(lambda self: self.freeing)
    @rule(took=st.booleans(), disk_works=st.booleans())
    def the_freeing_comes_out(self, took, disk_works):
        freeing, self.freeing, took = self.freeing, None, took and not self.running
        job = self.session.state.handoff.state.job
        self.fruitless += bool(took and disk_works and job and job.reason == "rescue")
        if took and isinstance(freeing, a.Compact):
            self.send(e.CompactionStarting("ours", replaceable=True))
            self.finish_effects(disk_works)
            self.send(e.SessionStarted(self.session.state.session.id, "", "", "compact"))
        elif took:
            self.sessions += 1
            self.send(e.SessionStarted(str(self.sessions), "", "", "clear"))
        self.send(e.ContextFreed(took))

    @rule(choice=st.sampled_from(["handoff", "compact", "snooze", "unsnooze"]))
    def the_user_asks(self, choice):
        self.send(e.Command("ctx", choice))

    @invariant()
    def work_that_we_stopped_is_carried_on(self):
        if self.unfinished and not self.refused:
            is_asking = isinstance(self.session.state.handoff.state, handoff.Asking)
            assert self.running or self.freeing or self.effects or self.prompts or is_asking

    @invariant()
    def there_is_no_loop(self):
        assert self.fruitless <= 2


TestAnyClaude = AnyClaude.TestCase


def test_a_move_that_is_not_in_the_table_raises():
    with pytest.raises(RuntimeError, match="from Working to Freeing"):
        handoff.Handoff("compact", "", "")._move(handoff.Freeing(Job("red"), "compact"))


def test_the_manual_has_the_same_table():
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \|.*\| ((?:`\w+`,? ?)+) \|$", manual, re.M)
    documented = {state: set(re.findall(r"\w+", following)) for state, following in rows}
    table = {old.__name__: {new.__name__ for new in following} for old, following in handoff.TRANSITIONS.items()}
    assert {state: documented.get(state) for state in table} == table


def test_a_turn_is_not_stopped_for_a_relaunch_that_a_draft_has_ruled_out_meanwhile():
    states = handoff.Handoff("restart", "Go on.", "")
    window = Session(layers.load(Path("nowhere")).policy, WORDING).state.window
    now = handoff.Situation(window, e.Abilities(restart=True), turn_running=True, at_red=True, can_wait=True, ties=list)
    assert states.batch_ended(now) == [fx.SaveArchive("handoff")]
    [notice] = states.saved(now._replace(can=e.Abilities(hindrance="you are typing")))
    assert "since you are typing" in notice.text and states.state == handoff.Working()
