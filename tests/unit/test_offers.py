"""Plan-and-continue, the note, the fork and /ctx, with the test in the place of a link."""

import os
import shutil
import subprocess
import time
from datetime import UTC, datetime

import pytest
from bench import Bench, used

from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.readings import Entered

PLANS = "plan_and_continue: {at: 50, wait: 5}\n"


def told(actions):
    return " ".join(action.text for action in actions if isinstance(action, a.Tell))


@pytest.fixture
def planning(home, project):
    bench = Bench(home, project, PLANS)
    assert "planning subagent" in told(bench.send(used(90_000), e.BatchEnded()))
    return bench


def test_the_request_for_a_plan_ends_with_its_window(home, project):
    bench = Bench(home, project, PLANS + "handoff: {strategy: restart}")
    assert not told(bench.send(used(170_000), e.BatchEnded(), e.TurnEnded("ended")))
    bench.new_session()
    carried_on = bench.send(
        e.ContextFreed(True), e.Prompted("[wrapclaude] Go on.", False), used(30_000), e.BatchEnded()
    )
    assert [type(action) for action in carried_on] == [a.Submit]


def test_an_explanation_is_no_plan(planning):
    given = {
        "description": "explanation of the plan parser",
        "prompt": "Give an explanation",
        "subagent_type": "Explore",
    }
    planning.transcript.tool("Agent", given, "It is recursive descent.")
    assert planning.send(e.BatchEnded(), e.TurnEnded("ended")) == [] and not planning.offer.kind


@pytest.mark.parametrize("how", ["tagged", "by the planner", "by the planner, in the background"])
def test_a_plan_is_offered_and_starts_if_nobody_is_there(planning, how):
    t, planner = planning.transcript, {"description": "the rest", "subagent_type": "Plan"}
    if how == "tagged":
        t.reply("Here: <remaining-plan>1. Migrate.</remaining-plan>")
    elif how == "by the planner":
        t.tool("Agent", planner, "1. Migrate.")
    else:
        t.tool("Agent", planner, "Async agent launched.\nagentId: a1")
        t.user("<task-notification><task-id>a1</task-id><status>completed</status><result>1. Migrate.</result>")
    assert planning.send(e.TurnEnded("ended")) == [a.Wake(5)] and planning.offer.kind == "plan"
    [restart] = planning.send(e.TimerFired())
    assert "\n  1. Migrate." in restart.seed.partition("## The plan to carry out")[2] and "Not finished" in restart.seed
    planning.new_session()
    assert "Carry out this plan" in planning.send(e.ContextFreed(True))[0].text


def test_a_key_stops_the_plans_countdown_and_leaves_the_offer(planning):
    planning.transcript.reply("<remaining-plan>1. Migrate.</remaining-plan>")
    planning.send(e.TurnEnded("ended"), e.KeyPressed(is_escape=False))
    assert planning.send(e.TimerFired()) == [] and planning.offer.kind == "plan"


def test_a_note_is_asked_for_once_and_passed_on_if_it_is_late(home, project):
    bench = Bench(home, project, note=True)
    asked = bench.send(used(145_000), e.BatchEnded(), used(150_000), e.BatchEnded())
    assert [type(action) for action in asked] == [a.AskNote]
    bench.reach_red()
    bench.new_session()
    bench.send(e.ContextFreed(True), e.NoteArrived("<handoff-note>Chose sqlite.</handoff-note>", 9))
    assert "| Chose sqlite." in told(bench.send(used(30_000), e.BatchEnded()))


def test_a_hook_fires_once_though_an_estimate_ran_far_ahead(home, project):
    bench = Bench(home, project, "hooks: {ContextThreshold: [{matcher: '50', hooks: [{type: prompt, prompt: WRAP}]}]}")
    assert "WRAP" in told(bench.send(used(60_000), e.Readings([Entered("Read", "word " * 20_000)]), e.Answered()))
    assert not told(bench.send(used(60_500), used(90_000), e.Answered()))


@pytest.mark.parametrize("dialog_is_open", [False, True])
def test_esc_cancels_the_continuation_unless_it_closes_a_dialog(home, project, dialog_is_open):
    bench = Bench(home, project)
    bench.reach_red()
    bench.send(e.Activity("waiting" if dialog_is_open else "idle", 0), e.KeyPressed(is_escape=True))
    bench.new_session()
    assert bool(bench.send(e.ContextFreed(True))) == dialog_is_open


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_fork_keeps_the_users_rules_and_not_the_old_topic(home, project):
    subprocess.run(["git", "init", "-q"], check=True)
    bench = Bench(home, project)
    for part in ("parser", "totals", "rounding", "export", "limits"):
        bench.transcript.user(f"Improve the invoice {part}.")
        bench.transcript.edit("billing.py")
    (project / "billing.py").touch()
    os.utime(project / "billing.py", (time.time() - 60,) * 2)
    switch, began = "Now let's work on TLS in deploy/ingress.yaml.", datetime.fromtimestamp(time.time() - 30, UTC)
    bench.send(e.Prompted(switch, by_user=True))
    bench.transcript.user(switch, timestamp=began.isoformat())
    (project / "generated.yaml").touch()
    [restart] = bench.send(e.TurnEnded("ended"), e.Command("ctx", "fork"))
    files = restart.seed.partition("## Files modified")[2].partition("\n## ")[0]
    assert "generated.yaml" in files and "billing.py" not in files
    assert "> Never touch production." in restart.seed and "invoice" not in restart.seed
    assert restart.title == switch
