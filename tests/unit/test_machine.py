"""The handoff's state machine, against a Claude Code that may do anything that the real one can."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from wrapclaude.context import events as e
from wrapclaude.handoff.machine import Handoff, Wish

ABILITIES = st.builds(
    e.Abilities, restart=st.booleans(), compact=st.booleans(), squeeze=st.booleans(), queued=st.booleans()
)


class Session(RuleBasedStateMachine):
    @initialize(strategy=st.sampled_from(["restart", "compact", "ask", "off"]), can=ABILITIES, headless=st.booleans())
    def start(self, strategy, can, headless):
        self.handoff, self.can = Handoff(strategy, "go on", self, self, [].append), can
        self.headless = headless
        self.disk_works, self.saved, self.running, self.stopping, self.red = True, False, False, False, False
        self.unfinished = self.refused = False
        self.shedding, self.prompts, self.fruitless = None, [], 0

    def abilities(self):
        return self.can

    def save(self):
        self.saved = self.saved or self.disk_works
        return self.disk_works

    def seed(self, fork_at, lean):
        return e.Restart("seed", "") if self.save() else None

    def briefing(self, lean, with_unread):
        return "summary" * self.save()

    def do(self, actions, asked=False):
        for action in actions:
            if isinstance(action, e.Restart | e.Compact) or getattr(action, "summary", ""):
                assert self.saved, "nothing is shed before it is on disk"
            if isinstance(action, e.Restart):
                assert self.can.restart and (self.unfinished or asked or self.handoff.wish.why == "asked")
            if isinstance(action, e.Restart | e.Compact):
                assert not self.shedding
                self.shedding = action
            elif isinstance(action, e.Stop):
                self.stopping = True
            elif isinstance(action, e.Submit):
                assert self.unfinished and not self.prompts, "finished work is not restarted, and no work twice"
                self.prompts.append(action.text)

    @rule(can=ABILITIES, disk_works=st.booleans(), red=st.booleans())
    def circumstances_change(self, can, disk_works, red):
        self.can, self.disk_works, self.red = can, disk_works, red

    @precondition(lambda self: not self.running)
    @rule(by_user=st.booleans())
    def a_turn_starts(self, by_user):
        if self.prompts:
            self.prompts.pop()
        elif by_user:
            self.handoff.user_took_over()
        else:
            return
        self.running = self.unfinished = self.handoff.turn_running = True
        self.saved = self.refused = self.saved and bool(self.shedding)

    @precondition(lambda self: self.running and not self.stopping)
    @rule(can_wait=st.booleans())
    def a_batch_ends(self, can_wait):
        self.saved, self.fruitless = self.saved and bool(self.shedding), 0
        self.handoff.replied()
        self.do(self.handoff.batch_ended(self.red, can_wait, 1))

    @precondition(lambda self: self.running)
    @rule(outcome=st.sampled_from(["ended", "aborted", "too_long"]))
    def the_turn_ends(self, outcome):
        outcome = "ended" if self.stopping and outcome == "too_long" else outcome
        self.refused = outcome == "too_long"
        self.unfinished = outcome != "aborted" and (self.stopping or self.refused)
        self.running = self.stopping = False
        self.do(self.handoff.turn_ended(outcome, self.red))

    @precondition(lambda self: self.shedding)
    @rule(took=st.booleans())
    def the_shed_comes_out(self, took):
        shed, self.shedding, took = self.shedding, None, took and not self.running
        if took and isinstance(shed, e.Compact):
            self.do(self.handoff.compacting(False, True, ""))
        self.fruitless += (
            took and self.handoff.wish is not None and self.handoff.wish.why == "rescue" and self.disk_works
        )
        self.do(self.handoff.shed_done(took))

    @rule()
    def the_user_asks(self):
        self.do(self.handoff.request(Wish("asked")), asked=True)

    @invariant()
    def work_that_we_stopped_is_carried_on(self):
        if self.unfinished and not self.refused:
            assert self.running or self.shedding or self.prompts or self.handoff.state == "asking"

    @invariant()
    def there_is_no_loop(self):
        assert self.fruitless <= 2


TestSession = Session.TestCase
