"""Threshold hooks, plan-and-continue and the fork offer."""

import json

import pytest
from world import PAST_RED, agent, bash

from wrapclaude.demo.api import text, tool


def test_hooks_fire_once_a_window_in_order_and_reach_the_model(every):
    fired = every.home / "fired"
    every.hooks(("70", "echo PLAN-NOW >&2; exit 2"), ("50", f"cat >> {fired}; echo >> {fired}; echo FLUSH-MEMORY"))
    every.start()
    every.turn("Go.", every.jump_to(PAST_RED), [bash("sleep 0.3")], every.jump_to(90_000), [bash("sleep 0.3")])
    told = every.requests()[1]
    assert told.session == every.requests()[0].session
    assert 0 < told.latest.index("FLUSH-MEMORY") < told.latest.index("PLAN-NOW")
    first, second = map(json.loads, fired.read_text().splitlines())
    assert first["session_id"] != second["session_id"]
    assert (first["threshold_percent"], first["context_max_tokens"], first["model_context_window"]) == (
        50,
        167_000,
        200_000,
    )
    assert first["usage_percent"] == round(100 * first["token_count"] / first["context_window_size"], 1)


def test_a_hook_that_fails_hangs_or_floods_costs_one_line(mod):
    mod.hooks(
        ("30", "echo oops >&2; exit 7"), ("31", {"type": "command", "command": "sleep 60", "timeout": 1}), ("32", "yes")
    )
    screen = mod.start()
    mod.turn("Go.", mod.jump_to(60_000))
    screen.expect("failed with status 7: oops.*timed out after 1 s.*printed over 1 MiB")
    assert mod.requests()[-1].tokens < 62_000


def test_output_at_the_end_of_a_turn_waits_but_a_block_goes_on(either):
    either.hooks(("30", "echo JUST-SAYING"), ("50", """echo '{"decision": "block", "reason": "WRAP-UP"}'"""))
    screen = either.start()
    either.turn("One.", either.answer_at(60_000, "Done."))
    screen.pump(1)
    assert len(either.requests()) == 1
    either.turn("Two.", either.answer_at(90_000, "Done."))
    either.wait(lambda: len(either.requests()) == 3)
    assert "JUST-SAYING" in either.requests()[1].latest and "WRAP-UP" in either.requests()[2].latest


def test_a_hook_can_be_a_skill(either):
    (skill := either.project / ".claude/skills/memory-flush/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: memory-flush\ndescription: Save memory\n---\nWRITE-DOWN what you know.\n")
    either.hooks(("30", {"type": "prompt", "prompt": "/memory-flush"}))
    either.start()
    either.turn("Go.", either.jump_to(60_000))
    if either.on_hooks:
        assert "Run the skill /memory-flush" in either.requests()[1].latest
    else:
        either.wait(lambda: either.turns_ended == 2)
        assert "WRITE-DOWN" in either.requests()[1].latest and "go on with the request" in either.requests()[2].latest


def test_a_projects_hook_runs_only_while_it_is_trusted(mod, ctx, monkeypatch):
    (script := mod.project / "flush.sh").write_text("echo ran >> ran.log\n")
    (mod.project / ".wrapclaude.yaml").write_text(
        "hooks: {ContextThreshold: [{matcher: '30|50', hooks: [{type: command, command: sh flush.sh}]}]}"
    )
    screen = mod.start()
    mod.turn("Go.", mod.jump_to(60_000))
    assert b"trust" in screen.raw and not (mod.project / "ran.log").exists()
    mod.quit()
    monkeypatch.setenv("HOME", str(mod.home))
    monkeypatch.chdir(mod.project)
    ctx("trust", "--yes")  # in this process, where no session that started pytest can be seen
    screen = mod.start()
    mod.turn("Go.", mod.jump_to(60_000))
    script.write_text("echo changed >> ran.log\n")
    mod.turn("More.", mod.jump_to(90_000))
    screen.expect("has changed since")
    assert (mod.project / "ran.log").read_text() == "ran\n"


def plan_script(world, wait):
    world.configure(f"plan_and_continue: {{at: 50, wait: {wait}}}")
    world.replies["subagent"] = lambda _: [text("1. Migrate the depot. 2. Delete the old table.")]
    world.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    return [world.jump_to(90_000), [agent("plan the rest", "Plan what remains", "Plan")]]


def test_a_plan_is_saved_and_carried_out_unattended(every):
    script = plan_script(every, wait=2)
    every.start()
    every.turn("Migrate everything.", *script)
    assert "planning subagent" in every.requests()[1].latest
    every.wait(lambda: every.turns_ended == 2)
    last = every.requests()[-1]
    assert last.session != every.requests()[0].session
    assert (
        "Carry out this plan" in last.seen
        and "Delete the old table." in last.seen
        and "> Migrate everything." in last.seen
    )
    assert "Migrate the depot" in every.saved("plan-*")[0].read_text()


def test_a_plan_from_a_background_agent_is_carried_out(either):
    script = plan_script(either, wait=1)
    del either.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"]
    either.start()
    either.turn("Migrate everything.", *script)
    either.wait(lambda: "Carry out this plan" in either.requests()[-1].seen)
    assert "Delete the old table." in either.requests()[-1].seen


def test_a_plan_waits_for_a_user_who_is_there(mod):
    script = plan_script(mod, wait=4)
    screen = mod.start()
    mod.script = script
    screen.submit("Migrate everything.")
    screen.expect("Start now")
    screen.send("hm")
    screen.pump(5)
    assert len({request.session for request in mod.requests()}) == 1
    screen.click("Start now")
    mod.wait(lambda: "Carry out this plan" in mod.requests()[-1].seen)
    assert "❯ hm" in screen.shown.replace("\xa0", " ")


def test_if_no_plan_comes_red_still_does(mod):
    mod.configure("plan_and_continue: {at: 50}")
    mod.start()
    mod.turn("Go.", *mod.steps(25))
    assert len(mod.sheds()) == 1


def work_on_billing_then_switch(world):
    (world.project / "CLAUDE.md").write_text("House rule: tabs.\n")
    screen = world.start()
    for part in ("parser", "totals", "rounding", "export", "limits"):
        write = tool("Write", file_path=str(world.project / f"billing/invoice_{part}.py"), content="N = 1\n")
        world.turn(f"Improve the invoice {part}.", [write])
        assert "Fork to new session" not in screen.shown
    ingress = tool("Write", file_path=str(world.project / "deploy/ingress.yaml"), content="tls: on\n")
    world.turn("Now let's work on TLS for deploy/ingress.yaml.", [ingress])
    screen.expect(r"""working on invoice in billing/ for ~5 turns. Starting "TLS for deploy/ingress.yaml"\?""")
    return screen


def choose(world, label, word):
    if world.on_hooks:
        world.screen.submit(f"/wrapclaude:ctx {word}")
    else:
        world.screen.click(label)
    assert world.screen.until(lambda: world.log("freed" if word == "fork" else "command"))
    world.screen.pump(2 if world.on_hooks else 1)


def test_fork_keeps_only_the_new_topic_and_a_pointer_back(every):
    work_on_billing_then_switch(every)
    choose(every, "Fork to new session", "fork")
    every.turn("Next step.")
    seen = every.requests()[-1].seen
    assert all(
        kept in seen
        for kept in ("> Now let's work on TLS", "deploy/ingress.yaml: created", "House rule", every.saved()[0].name)
    )
    assert "Improve the invoice" not in seen
    assert "invoice_" not in seen.partition("## Files modified")[2].partition("\n## ")[0]
    assert "Improve the invoice" in every.archived() and "Improve the invoice" not in every.ctx("summary").stdout


@pytest.mark.parametrize(("label", "word"), [("Continue here", "continue"), ("Dismiss", "dismiss")])
def test_continue_and_dismiss_keep_the_session(either, label, word):
    screen = work_on_billing_then_switch(either)
    choose(either, label, word)
    either.turn("Next step.")
    assert len({request.session for request in either.requests()}) == 1
    assert [entry["choice"] for entry in either.log("command")] == [word]
    assert either.on_hooks or "Fork to new session" not in screen.shown


def test_no_key_meant_for_the_input_box_makes_a_choice(mod):
    screen = work_on_billing_then_switch(mod)
    for key in "1fcd23":
        screen.send(key)
        screen.pump(0.1)
    screen.expect("1fcd23")
    assert "Fork to new session" in screen.shown and not mod.log("command")
