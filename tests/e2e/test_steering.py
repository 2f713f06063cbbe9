"""What the user sees of a handoff, and how they and the model steer it."""

import json
import re
import threading
import time

import pytest
from world import FREED, PAST_RED, agent, bash

from wrapclaude.demo.api import text, tool

RULE = "Never touch production."
RECEIPT = r"Handed off: \d+k → \d+k"
TAKE, DECLINE = "\x18g", "\x18n"


def own_tool(name, **given):
    def call(request):
        return [
            tool(next(each["name"] for each in request.body["tools"] if each["name"].endswith(f"__{name}")), **given)
        ]

    return call


@pytest.mark.parametrize("strategy", ["compact", "restart"])
def test_a_handoff_leaves_one_receipt_whatever_hooks_the_user_has(any_link, strategy):
    world, talks = any_link, {"type": "command", "command": """echo '{"systemMessage": "THEIRS"}'"""}
    (world.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": [talks]}]}}))
    world.configure(f"handoff: {{strategy: {strategy}}}")
    screen = world.start()
    world.turn(RULE, world.jump_to(150_000), world.jump_to(168_000), [bash("sleep 0.5")])
    screen.expect("· 1 handoff")
    assert len(re.findall(RECEIPT, screen.shown)) == 1
    assert re.search(r"kept 1 prompt.* · saved in\s+\.claude/overflow/session-", screen.shown, re.S)


def test_what_is_carried_is_not_drawn_again_and_can_be_asked_for(mod):
    mod.configure("handoff: {strategy: compact}")
    screen = mod.start(rows=60)
    mod.turn(RULE, mod.jump_to(150_000))
    mod.turn(
        "SECOND-PROMPT", [text("ONE-REMARK"), bash("true")], mod.jump_to(PAST_RED), [text("ONE-REMARK"), bash("true")]
    )
    screen.expect(RECEIPT)
    assert [screen.shown.count(words) for words in ("SECOND-PROMPT", "ONE-REMARK", "Briefing", "recall")] == [
        1,
        2,
        0,
        0,
    ]
    assert "blocked" not in screen.shown
    screen.submit("/ctx show")
    screen.expect("Getting the rest back")


def test_a_handoff_between_turns_runs_the_users_hooks_once_and_is_not_called_blocked(mod):
    hook = [{"hooks": [{"type": "command", "command": "echo ran >> hooks.log"}]}]
    screen = mod.start("--settings", json.dumps({"hooks": {"PreCompact": hook}}))
    mod.turn(RULE, [bash("true")])
    screen.submit("/ctx compact")
    screen.expect(RECEIPT)
    assert not screen.until(lambda: "blocked" in screen.shown, 3)
    assert (mod.project / "hooks.log").read_text() == "ran\n" and not mod.requests("compaction")


def test_a_handoff_between_turns_that_fails_leaves_all_the_messages_to_the_summariser(mod):
    module = mod.install_a_copy() / "core/briefing.py"
    module.write_text(f"{module.read_text()}\nin_place = None\n")
    mod.expects_faults = True
    screen = mod.start()
    mod.turn(RULE, [bash("true")])
    mod.turn("SECOND-PROMPT", [bash("true")])
    screen.submit("/ctx compact")
    screen.expect("Compacted")
    [request] = mod.requests("compaction")
    assert RULE in request.seen and "SECOND-PROMPT" in request.seen


def test_an_earlier_receipt_and_a_commands_output_are_not_drawn_again(mod):
    mod.configure("handoff: {strategy: compact}")
    screen = mod.start(rows=70)
    mod.turn(RULE, mod.jump_to(50_000), [bash("true")])
    for line, shows in (("/ctx pin PINNED", "Pinned"), ("/ctx compact", RECEIPT), ("/ctx pins", "1. PINNED")):
        screen.submit(line)
        screen.expect(shows)
        screen.pump(1)
    mod.turn("Go on.", mod.jump_to(PAST_RED), [bash("true")])
    screen.expect("· 2 handoffs")
    assert len(re.findall(RECEIPT, screen.shown)) == 2
    assert screen.shown.count("Pinned.") == screen.shown.count("1. PINNED") == 1
    screen.submit("/ctx pins")
    assert screen.until(lambda: screen.shown.count("1. PINNED") == 2, 10)


def test_a_pin_goes_through_a_handoff_a_resume_and_a_compaction_of_claudes(any_link):
    world, pin = any_link, "The staging port is 8443 (café)"
    screen = world.start()
    answers = {f"pin {pin}": "unpin 1", "pin SOON-GONE": "unpin 2", "unpin 2": "Unpinned", "pins": f"1. {pin}"}
    for command, answer in answers.items():
        screen.submit(f"/ctx {command}")
        screen.expect(re.escape(answer))
    assert not world.api.requests
    world.turn("Go.", world.jump_to(PAST_RED, bash("sleep 0.5")))
    world.quit()
    world.start("--continue")
    world.turn("More.", world.jump_to(PAST_RED, bash("sleep 0.5")))
    last = world.requests()[-1]
    assert len({request.session for request in world.requests()}) == 3
    assert f"> {pin}" in last.seen and "SOON-GONE" not in last.seen
    world.turn("And more.")
    world.screen.submit("/compact")
    world.screen.expect("Compacted")
    world.turn("Go on.")
    assert f"> {pin}" in world.requests()[-1].latest


@pytest.mark.parametrize("world", ["mod", "guarded"], indirect=True)
@pytest.mark.parametrize("is_idle", [True, False])
def test_one_chord_takes_the_offer_at_orange_and_the_draft_stays(world, is_idle):
    world.configure("handoff: {strategy: compact}")
    screen = world.start(rows=24, columns=80)
    world.script = [world.jump_to(136_000), [bash("true" if is_idle else "until [ -e go ]; do sleep 0.1; done")]]
    screen.submit(RULE)
    screen.expect("ctrl\\+x g")
    screen.until(lambda: world.turns_ended or not is_idle)
    screen.send("half a thought")
    screen.pump(0.5)
    screen.send(TAKE)
    assert screen.until(lambda: world.log("command"))
    screen.pump(0.5)
    (world.project / "go").touch()
    screen.expect("· 1 handoff")
    world.wait(lambda: world.turns_ended)
    assert "Approaching limit" not in screen.shown.partition("Handed off")[2]
    assert "half a thought" in screen.shown and "ctrl+x g" not in screen.shown
    world.turn(" and the rest")
    assert world.requests()[-1].tokens < FREED and f"> {RULE}" in world.requests()[-1].seen


def test_the_other_chord_declines_it(mod):
    screen = mod.start()
    mod.turn(RULE, mod.jump_to(136_000), [bash("true")])
    screen.expect("Hand off")
    screen.send(DECLINE)
    assert screen.until(lambda: "Hand off" not in screen.shown, 10) and not mod.log("freed")


def test_an_absent_user_is_told_that_ask_is_waiting(mod):
    hook = {"hooks": [{"type": "command", "command": "cat >> ~/notified"}]}
    (mod.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"Notification": [hook]}}))
    mod.configure("handoff: {strategy: ask}")
    screen, notified = mod.start(), mod.home / "notified"
    mod.script = [mod.jump_to(PAST_RED)]
    screen.submit(RULE)
    assert screen.until(lambda: notified.exists() and "nearly full" in notified.read_text(), 20)


@pytest.mark.parametrize("policy", ["offer", "auto", "off"])
def test_a_large_session_that_is_resumed_on_a_cold_cache(mod, policy):
    mod.configure(f"handoff: {{strategy: compact}}\ncold_cache: {policy}")
    mod.start()
    mod.turn(RULE, mod.jump_to(120_000), [bash("true")])
    mod.quit()
    [transcript] = mod.home.glob(".claude/projects/*/*.jsonl")
    transcript.write_text(re.sub(r'("timestamp":")\d{4}', r"\g<1>2020", transcript.read_text()))
    screen = mod.start("--continue")
    if policy == "offer":
        screen.expect(r"re-reads 12\dk tokens")
        screen.send(TAKE)
        screen.expect(RECEIPT)
    assert "re-reads" not in screen.shown
    mod.turn("Go on.")
    assert (mod.requests()[-1].tokens < FREED) == (policy != "off") and RULE in mod.requests()[-1].seen


def test_a_running_session_follows_a_changed_policy(any_link):
    screen = any_link.start()
    any_link.turn(RULE)
    assert any_link.ctx("config", "set", "thresholds.red", "60k").returncode == 0
    any_link.turn("Go on.", any_link.jump_to(62_000, bash("sleep 0.5")))
    screen.expect("% of 60k · 1 handoff")
    any_link.policy.write_text("thresholds: {red: soon}")
    any_link.turn("And on.")
    screen.expect(r"keeps\s+the\s+policy")


def test_the_model_can_see_its_usage_and_ask_for_a_handoff_but_not_in_a_loop(any_link):
    world, asks = any_link, own_tool("context", handoff=True)
    world.configure(f"handoff: {{strategy: {'compact' if world.link == 'auto' else 'restart'}}}")
    world.start()
    world.turn(RULE, asks, world.jump_to(90_000), own_tool("context"), asks, asks, [bash("true")])
    _, too_early, _, usage, after, again, _ = world.requests()
    assert "no handoff now" in too_early.latest and re.search(r"5\d% of 167k", usage.latest)
    assert after.tokens < 60_000 and f"> {RULE}" in after.seen and "no handoff now" in again.latest
    assert "% of" not in world.requests()[0].seen  # usage is never pushed


def test_a_subagent_hands_off_from_its_own_conversation_and_recalls_it(mod):
    release, status = threading.Event(), []

    def held(_):
        release.wait(60)
        return [text("SUB-DONE")]

    work = [[bash("echo FIRST-$((1 + 1))")], *mod.steps(44), own_tool("recall", turns="2"), held]
    mod.replies["subagent"] = lambda request: step(request) if callable(step := work.pop(0)) else step
    screen = mod.start()
    mod.turn("PARENTS-WORDS", [agent("dig deep", "THE-BRIEF")])
    screen.until(lambda: not work, 120)
    screen.until(
        lambda: (
            status.append(json.loads(mod.ctx("status", "--json").stdout)[0]["agents"]) or status[-1][0]["handoffs"] == 2
        ),
        20,
    )
    release.set()
    mod.wait(lambda: "SUB-DONE" in mod.requests()[-1].seen)
    assert mod.steps_run() == list(range(44)) and not mod.requests("compaction")
    last = mod.requests("subagent")[-1]
    assert "> THE-BRIEF" in last.seen and "PARENTS-WORDS" not in last.seen and "FIRST-2" in last.latest
    [archive] = mod.saved("session-agent-*")
    assert "FIRST-2" in archive.read_text() and "PARENTS-WORDS" not in archive.read_text()
    [shown] = status[-1]
    assert shown["name"] == "dig deep" and abs(shown["tokens"] - last.tokens) < 15_000
    assert 'The subagent "dig deep" handed off' in screen.shown


def test_a_subagent_shows_its_new_size_before_it_replies_again(mod):
    release, steps = threading.Event(), mod.steps(30)

    def reply(_):
        if mod.log("subagent_handed_off"):
            release.wait(60)
            return [text("SUB-DONE")]
        time.sleep(0.2)  # so that the mod has listed it by the time of its handoff
        return steps.pop(0)

    mod.replies["subagent"] = reply
    screen = mod.start()
    mod.turn("Go.", [agent("dig deep", "THE-BRIEF")])
    screen.expect('"dig deep" handed off', 120)
    screen.pump(4)  # the mod asks about subagents every three seconds
    [shown] = json.loads(mod.ctx("status", "--json").stdout)[0]["agents"]
    release.set()
    assert abs(shown["tokens"] - mod.requests("subagent")[-1].tokens) < 15_000


@pytest.mark.parametrize(
    ("policy", "label", "offers"), [("on", "new_task", True), ("on", "same_task", False), ("local", "new_task", False)]
)
def test_a_side_question_decides_a_doubtful_change_of_topic(mod, policy, label, offers):
    mod.configure(f"fork_offer: {policy}")
    mod.replies["title"] = lambda request: [text(label if "new_task" in request.seen else '{"title": "t"}')]
    screen = mod.start()
    for n in range(5):
        path = str(mod.project / f"billing/invoice_{n}.py")
        mod.turn(
            f"Fix the invoice rounding in billing, part {n}.", [tool("Write", file_path=path, content="TOTAL = 0")]
        )
    write = tool("Write", file_path=str(mod.project / "deploy/ingress.yaml"), content="kind: Ingress")
    mod.turn("Renew the TLS certificate on the Kubernetes ingress load balancer.", [write], [bash("sleep 0.3")])
    screen.submit("/ctx")
    screen.expect(f"Topic questions: {int(policy == 'on')}")
    screen.until(lambda: "Starting" in screen.shown, 10 if offers else 1)
    asked = [request for request in mod.requests("title") if "new_task" in request.seen]
    assert ("Starting" in screen.shown) == offers and len(asked) == (policy == "on")
    assert all(request.tokens < 1000 and "TOTAL" not in request.seen for request in asked)
