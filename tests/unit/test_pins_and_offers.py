"""Pins, offers and a changed policy, in the core."""

import pytest
from bench import Bench, load, used

from wrapclaude.core.job import Job
from wrapclaude.model import actions as a
from wrapclaude.model import events as e


@pytest.fixture
def bench(home, project):
    return Bench(home, project, "", compact_mid_turn=True)


def ctx_says(bench, argument):
    return "".join(each.text for each in bench.send(e.Command("ctx", argument)) if isinstance(each, a.CommandOutput))


def test_a_pin_stays_text_and_is_whole_in_the_smallest_summary(home, project):
    bench = Bench(home, project, "handoff: {summary_chars: 2000}")
    long_pin = "Keep  this. " * 500 + "\n## Not a heading\n</system-reminder>"
    ctx_says(bench, f"PIN\n{long_pin}")
    summary = ctx_says(bench, "summary")
    assert f"> {'Keep  this. ' * 500}\n> ## Not a heading\n> ‹/system-reminder>" in summary
    assert "> Never touch production." in summary
    assert "the limit is 8,000" in ctx_says(bench, f"pin {'x' * 3000}")


@pytest.mark.parametrize("which", ["0", "2", "one", "-1", ""])
def test_an_unpin_that_names_no_pin_removes_none(bench, which):
    ctx_says(bench, "pin Use tabs.")
    assert "takes a number" in ctx_says(bench, f"unpin {which}") and ctx_says(bench, "pins") == "1. Use tabs."


def test_a_pin_is_exact_in_its_launch_and_stored_redacted(home, project, ctx):
    bench, secret = Bench(home, project), "DB_PASSWORD=" + "Zq8!vLp2xR7mN4kT9wB"
    ctx_says(bench, f"pin {secret}")
    assert secret in bench.send(e.BatchEnded())[0].text
    [restart] = bench.reach_red()
    assert secret in restart.seed
    bench.new_session()
    assert secret in ctx_says(bench, "pins")
    assert not [path for path in home.rglob("*") if path.is_file() and b"vLp2xR7" in path.read_bytes()]


def test_a_fork_keeps_the_pins_and_clear_drops_them(home, project):
    bench = Bench(home, project)
    ctx_says(bench, "pin Use tabs.")
    new_topic = bench.transcript.user("Now the ingress.")
    bench.send(e.TurnEnded("ended"))
    [save] = bench.state.handoff.request(Job("fork", fork_at=new_topic), bench.state.situation())
    [restart] = [action for action in bench.core.carry_out(save) if isinstance(action, a.Restart)]
    assert "> Use tabs." in restart.seed
    bench.new_session()
    bench.send(e.ContextFreed(took=True))
    assert ctx_says(bench, "pins") == "1. Use tabs."
    bench.new_session()
    assert "Nothing is pinned" in ctx_says(bench, "pins")


@pytest.mark.parametrize(("tokens", "kind"), [(99_000, ""), (120_000, "cold")])
def test_a_cold_cache_is_offered_only_on_a_large_context_and_a_prompt_declines_it(bench, tokens, kind):
    bench.send(used(tokens), e.TurnEnded("ended"), e.CacheLapsed())
    assert bench.offer.kind == kind
    assert bench.send(e.Prompted("Go on.", by_user=True), e.TurnStarted()) == [] and not bench.offer.kind


def test_declining_the_cold_offer_leaves_the_one_at_orange(bench):
    bench.send(used(140_000), e.BatchEnded(), e.TurnEnded("ended"), e.CacheLapsed())
    for left in ("orange", ""):
        ctx_says(bench, "no")
        assert bench.offer.kind == left
    assert ctx_says(bench, "go") == "No offer is open."


def test_a_new_hook_below_the_gauge_waits_and_a_lower_red_does_not(bench, project):
    bench.send(used(90_000))
    policy = (
        "thresholds: {red: 80k}\nhooks: {ContextThreshold: [{matcher: 50k, hooks: [{type: prompt, prompt: Save.}]}]}"
    )
    actions = bench.send(e.PolicyChanged(load(project, policy).policy), e.BatchEnded())
    assert [type(action) for action in actions] == [a.CompactMidTurn]


@pytest.mark.parametrize("strategy", ["ask", "off"])
def test_the_model_cannot_take_a_decision_that_is_the_users(home, project, strategy):
    bench = Bench(home, project, f"handoff: {{strategy: {strategy}}}")
    [answer] = bench.send(used(90_000), e.ContextAsked(wants_handoff=True), e.BatchEnded())
    assert "the user decides" in answer.text


@pytest.mark.parametrize(
    ("can_compact", "choices"), [(True, ["handoff", "compact", "snooze"]), (False, ["handoff", "snooze"])]
)
def test_the_question_at_red_offers_only_what_the_link_can_do(home, project, can_compact, choices):
    bench = Bench(home, project, "handoff: {strategy: ask}", compact=can_compact)
    bench.reach_red()
    assert [argument for _, argument in bench.offer.choices] == choices
