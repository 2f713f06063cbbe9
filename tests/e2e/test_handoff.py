"""At red, the work goes on in a new context that knows what the old one did."""

import json
import re
import threading
import time

import pytest
from world import FREED, PAST_RED, agent, bash

from wrapclaude.demo.api import Refusal, text, tool


def test_a_task_three_windows_long_finishes_unattended(every):
    every.start()
    every.turn(
        "Never touch production.",
        [tool("Write", file_path=str(every.project / "ledger.py"), content="TOTAL = 0\n")],
        [bash("ls absent")],
    )
    every.turn("Process every shard.", *every.steps(55))
    assert every.steps_run() == list(range(55))
    assert len(every.sheds()) in (2, 3)
    assert not every.requests("compaction")
    for before, after in every.sheds():
        assert before.session != after.session
        for fact in (
            "> Never touch production.",
            "> Process every shard.",
            "- ledger.py: created",
            "ls absent",
            "Branch: `trunk`",
        ):
            assert fact in after.seen
    first, second, *_ = (path.read_text() for path in every.saved("session-*"))
    assert first.count("Never touch production.") == 1
    assert every.saved("session-*")[0].name in second
    assert ".claude" not in every.git("status", "--porcelain")


def test_a_result_that_was_not_read_crosses_whole(either):
    either.start()
    either.turn("Go.", either.jump_to(PAST_RED - 6000, bash("sleep 0.3; cat shard.txt")))
    after = either.requests()[-1]
    assert after.session != either.requests()[0].session
    assert all(line in after.seen for line in (either.project / "shard.txt").read_text().splitlines())


def test_results_that_land_while_their_reply_is_still_streaming_all_cross(every):
    every.api.pause = 0.15
    every.start()
    calls = [bash(f"echo RESULT-$(({n} + 10))") for n in range(3)]
    every.turn("Go.", every.jump_to(150_000), every.jump_to(PAST_RED, *calls))
    after = every.requests()[-1]
    assert after.tokens < FREED and all(f"RESULT-1{n}" in after.seen for n in range(3))


@pytest.mark.parametrize("strategy", ["restart", "compact"])
def test_the_summary_is_not_taken_for_the_baseline(mod, strategy):
    mod.configure(f"handoff: {{strategy: {strategy}}}")
    screen = mod.start()
    mod.turn("Go.", mod.jump_to(PAST_RED - 6000, bash("sleep 0.3; cat shard.txt")))
    screen.submit("/ctx")
    screen.expect(r"tools and rules 2[0-6]k, the summary [5-8]\.\dk")
    assert mod.requests()[-1].seen.count(" - Platform:") == 1


def test_compacting_in_place_keeps_the_session_and_the_turn(mod):
    mod.configure("handoff: {strategy: compact}")
    mod.start()
    mod.turn("Process every shard.", *mod.steps(30), [bash("echo override=$CLAUDE_AUTOCOMPACT_PCT_OVERRIDE.")])
    assert mod.steps_run() == list(range(30))
    [(before, after)] = mod.sheds()
    assert before.session == after.session and "> Process every shard." in after.seen
    assert "override=." in mod.requests()[-1].latest
    assert "Where this work stands" not in mod.screen.shown


def be_late(world, line, file="register.js", milliseconds=500):
    """The mod gets to this line late, as it may on a busy machine."""
    module = world.install_a_copy() / "claude/mod/plugin/hooks" / file
    assert line in module.read_text()
    module.write_text(module.read_text().replace(line, f"await $.clock.sleep({milliseconds}); {line}"))


def answer_by_command(world, choice):
    world.configure("handoff: {strategy: ask}")
    screen = world.start()
    world.script = [world.jump_to(PAST_RED)]
    screen.submit("Go.")
    screen.expect("Hand off now")
    screen.submit(f"/ctx {choice}")
    world.wait(lambda: world.turns_ended)
    assert (world.requests()[-1].tokens < FREED) == (choice != "snooze")
    assert len({request.session for request in world.requests()}) == 1 + (choice == "handoff")


@pytest.mark.parametrize("choice", ["handoff", "snooze"])
def test_ask_can_be_answered_by_command(either, choice):
    answer_by_command(either, choice)


@pytest.mark.parametrize("choice", ["handoff", "compact", "snooze"])
def test_a_command_works_when_its_hook_is_slow_to_return(mod, choice):
    be_late(mod, "return { text: output")
    answer_by_command(mod, choice)
    assert mod.log("link")[-1]["link"] == "mod"


def test_by_default_the_hooks_link_leaves_claude_running_and_its_parts_arrive_in_order(without_mods):
    world = without_mods
    world.configure("handoff: {strategy: compact}")
    world.start()
    first = world.claude_process()
    world.turn("Go.", *world.steps(8, 0, 2000), *([bash("cat shard.txt")] for _ in range(5)), world.jump_to(169_000))
    parts = re.findall(r"Briefing, part (\d+) of (\d+)", world.requests()[-1].seen)
    assert len(parts) > 5 and [int(number) for number, _ in parts] == list(range(2, int(parts[0][1]) + 1))
    assert first.is_running()


@pytest.mark.parametrize("where", ["the main thread", "plan mode", "a subagent"])
def test_recall_asks_for_no_permission(every, where):
    def recall(request):
        name = next(each["name"] for each in request.body["tools"] if each["name"].endswith("recall"))
        return [tool(name, turns="1")]

    every.allowed, every.arguments[3] = "Read", "plan" if where == "plan mode" else "default"
    every.env["ENABLE_TOOL_SEARCH"] = "false" if every.is_old else ""
    every.replies["subagent"] = lambda request: [text("Seen.")] if "## Turn 1" in request.latest else recall(request)
    every.start()
    every.turn("Never touch production.")
    every.turn("Go.", [agent("survey", "Survey it")] if where == "a subagent" else recall)
    every.wait(lambda: any("> Never touch production." in request.latest for request in every.api.requests))


def test_a_precompact_hook_that_blocks_is_obeyed(mod):
    mod.configure("handoff: {strategy: compact}")
    guard = [{"hooks": [{"type": "command", "command": "test -e allowed || exit 2"}]}]
    screen = mod.start("--settings", json.dumps({"hooks": {"PreCompact": guard}}))
    mod.turn("Go.", mod.jump_to(PAST_RED), [bash("true")], [bash("touch allowed")])
    assert not mod.sheds() and len(mod.log("blocked")) == 1 and "hook of yours blocked" in screen.shown
    mod.turn("More.", mod.jump_to(168_000))
    assert "> Go." in mod.sheds()[0][1].seen and not mod.requests("compaction")


@pytest.mark.parametrize("setting", ["DISABLE_AUTO_COMPACT", "haiku"])
def test_one_result_for_each_query_even_where_claude_code_would_not_compact(mod, setting):
    mod.configure("handoff: {strategy: compact}")
    if setting == "haiku":
        mod.arguments[1] = "claude-haiku-4-5"
    else:
        mod.env[setting] = "1"
    mod.script = [*mod.steps(27), [bash("env | grep COMPACT")]]
    message = json.dumps({"type": "user", "message": {"role": "user", "content": "Go."}})
    done = mod.run("-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json", stdin=f"{message}\n")
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert done.stdout.count('"name":"Bash"') == 28  # the tail is not repeated
    assert [line["result"] for line in lines if line["type"] == "result"] == ["Finished 1."] and len(mod.sheds()) == 1
    assert re.findall(r"\w*COMPACT\w*=", mod.requests()[-1].latest) == ([] if setting == "haiku" else [f"{setting}="])


def test_a_handoff_in_place_is_the_same_after_a_resume_and_in_the_next_briefing(mod):
    mod.configure("handoff: {strategy: compact}")
    mod.start()
    mod.turn("Never touch production.", *mod.steps(25))
    mod.quit()
    mod.start("--continue")
    mod.turn("More.", *([bash(f"echo more{n}; cat shard.txt")] for n in range(18)))
    resumed, second = mod.requests()[26].seen, mod.sheds()[1][1].seen
    assert resumed.count("Where this work stands") == second.count("Where this work stands") == 1
    assert [second.count(f"Bash `echo {n} >> steps.log") for n in range(19, 25)] == [1] * 6
    assert second.count(" - Platform:") == 1 and mod.archived().count("echo 21 >> steps.log") == 1


@pytest.mark.parametrize(("link", "ups"), [("auto", 2), ("auto", 6), ("hooks", 2)], ids=["copy", "original", "hooks"])
def test_a_rewind_across_a_handoff_takes_those_turns_out_of_the_next_briefing(mod, link, ups):
    mod.policy.write_text(f"link: {link}\nhandoff: {{strategy: compact}}")
    screen = mod.start()
    for prompt, tokens in [("PROMPT-ONE", 100_000), ("PROMPT-TWO", 150_000), ("PROMPT-THREE", 168_000)]:
        mod.turn(prompt, mod.jump_to(tokens))
    screen.submit("/rewind")
    screen.rewind(ups)
    screen.expect(r"❯ PROMPT-TWO\s+──")
    screen.send("\x15")
    mod.turn("PROMPT-FOUR", mod.jump_to(150_000), mod.jump_to(168_000))
    assert mod.requests()[-1].tokens < FREED
    for briefing in (mod.requests()[-1].seen, mod.ctx("summary").stdout):
        assert set(re.findall(r"PROMPT-(\w+)", briefing)) == {"ONE", "FOUR"}


def test_resume_by_name_opens_the_latest_session_and_the_exit_line_leads_back(either):
    screen = either.start("--name", "shards")
    either.turn("Go.", either.jump_to(PAST_RED), [bash("true")], either.jump_to(PAST_RED))
    latest = either.requests()[-1].session
    either.quit()
    assert f"wrapclaude --resume {latest}" in screen.shown
    either.start("--resume", "shards")
    either.turn("More.")
    assert either.requests()[-1].session == latest


@pytest.mark.parametrize("prompt", ["Never push.", "Tidy up."])
def test_auto_modes_classifier_gets_no_tool_output_and_a_restart_does_not_hide_a_rule_from_it(either, prompt):
    either.arguments = ["--permission-mode", "auto", "--autocompact", "200k", *either.arguments[-2:]]
    either.allowed, either.env["CLAUDE_CODE_AUTO_MODE_SERVER"] = "Read", "0"
    either.replies["title"] = lambda _: [text("<severity>1</severity>")]
    (either.project / "notes.txt").write_text("FROM-A-FILE")
    either.start()
    steps = [[bash("sleep 2; cat notes.txt")], either.jump_to(150_000), either.jump_to(168_000), [bash("git push")]]
    either.turn(prompt, *steps)
    judged = [request.seen for request in either.requests("title") if "git push" in request.latest][-1]
    assert "FROM-A-FILE" in either.requests()[-1].seen and "FROM-A-FILE" not in judged
    if prompt == "Never push.":  # through hooks, it is Claude Code's own summary that the classifier has
        assert ("Claude Code's own summary" if either.on_hooks else prompt) in judged
    else:
        assert either.log("restart")


def test_ask_stops_and_waits_for_a_choice(mod):
    mod.configure("handoff: {strategy: ask}")
    screen = mod.start()
    mod.script = [mod.jump_to(PAST_RED)]
    screen.submit("Go.")
    screen.expect("Hand off now")
    screen.pump(1)
    assert len(mod.requests()) == 1
    screen.click("Hand off to new session")
    mod.wait(lambda: mod.turns_ended)
    assert mod.requests()[0].session != mod.requests()[1].session


def test_off_leaves_it_to_claude_code_with_an_archive_and_our_instructions(every):
    every.configure("handoff: {strategy: off}\nwording: {compaction: Keep the shard numbers.}")
    every.start()
    every.turn("Process every shard.", *every.steps(27))
    assert "Keep the shard numbers." in every.requests("compaction")[0].latest
    assert "echo 22 >> steps.log" in every.archived()
    assert "Where this work stands" not in every.requests()[-1].seen


def test_the_users_own_compact_stays_claude_codes(either):
    screen = either.start()
    either.turn("Remember the blue key.", [bash("true")])
    screen.submit("/compact mind the keys")
    either.wait(lambda: either.requests("compaction"))
    asked = either.requests("compaction")[0].latest
    assert "mind the keys" in asked and "Keep, word for word" in asked
    assert "Remember the blue key." in either.archived()
    assert json.loads(either.ctx("summary", "--json").stdout)["request"]["text"] == "Remember the blue key."


def test_warnings_come_once_each_and_orange_saves(every):
    screen = every.start()
    every.turn("One.", every.jump_to(70_000))
    screen.expect(r"4\d% of 167k")
    assert "Context filling" not in screen.shown
    every.turn("Two.", every.jump_to(105_000))
    every.turn("Three.", [bash("true")])
    assert not every.saved()
    every.turn("Four.", every.jump_to(137_000), [bash("true")])
    screen.expect("Approaching limit. Auto-save triggered. Consider forking.")
    assert [entry["kind"] for entry in every.log("threshold")] == ["yellow", "orange"]
    assert "Three." in every.archived()


def test_the_gauge_follows_clear_resume_model_and_rewind(mod):
    screen = mod.start()
    mod.turn("First.", mod.jump_to(60_000))
    mod.turn("Second.", mod.jump_to(110_000))
    screen.expect(r"6\d% of 167k")
    screen.submit("/rewind")
    screen.rewind(1)
    screen.expect(r"3\d% of 167k")
    screen.send("\x15")
    mod.turn("Third.")
    summary = mod.ctx("summary").stdout
    assert "> Third." in summary and "Second." not in summary
    mod.quit()
    screen = mod.start("--continue")
    screen.expect(r"3\d% of 167k")
    screen.submit("/clear")
    screen.expect(r"1\d% of 167k")
    screen.submit("/model opus")
    screen.expect(r"% of (367|967)k")


def test_a_draft_survives_and_is_not_sent(every):
    screen = every.start()
    every.script = every.steps(27, pause=0.1)
    screen.submit("Process every shard.")
    assert screen.until(lambda: len(every.requests()) > 2)
    screen.send("half a thought")
    every.wait(lambda: every.turns_ended)
    assert "half a thought" in screen.shown
    assert not any("half a thought" in request.seen for request in every.api.requests)
    assert "> Process every shard." in every.sheds()[0][1].seen
    assert every.steps_run() == list(range(27))


def test_a_draft_survives_compacting_at_the_end_of_a_turn(mod):
    (mod.home / ".claude/settings.json").write_text('{"autoCompactEnabled": false}')  # so it cannot wait for the next
    screen = mod.start()
    mod.script = [[bash("sleep 2")], mod.answer_at(170_000, "Done.")]
    screen.submit("Go.")
    assert screen.until(mod.requests)
    screen.send("half a thought")
    mod.wait(lambda: mod.log("freed"))
    screen.expect(r"[1-3]\d% of 177k.*❯ half a thought")
    assert len(mod.requests()) == 2


def test_a_dialog_is_left_open(every):
    every.allowed = "Read"
    screen = every.start()
    every.script = [every.jump_to(PAST_RED, bash("touch approved"))]
    screen.submit("Go.")
    screen.expect("Do you want to")
    screen.pump(2)
    assert "Do you want to" in screen.shown and not (every.project / "approved").exists()
    screen.send("\r")
    every.wait(lambda: every.turns_ended)
    assert (every.project / "approved").exists()
    assert every.requests()[-1].tokens < FREED


def test_a_queued_message_arrives_once_and_outlives_the_handoff(either):
    screen = either.start()
    either.script = [either.jump_to(PAST_RED, bash("sleep 3")), [bash("sleep 0.3")], [bash("true")]]
    screen.submit("Go.")
    assert screen.until(either.requests)
    screen.pump(0.5)
    screen.submit("Also check the totals.")
    either.wait(lambda: either.turns_ended)
    screen.pump(1)
    assert either.turns_ended == 1
    assert either.requests()[-1].tokens < FREED
    assert "> Also check the totals." in either.requests()[-1].seen


def test_esc_at_red_is_not_followed_by_a_continuation(either):
    screen = either.start()
    either.script = [either.jump_to(PAST_RED, bash("sleep 20"))]
    screen.submit("Go.")
    assert screen.until(either.requests)
    screen.pump(1.5)
    screen.send("\x1b")
    screen.pump(3)
    assert len(either.requests()) == 1


def test_the_gauge_counts_a_step_that_was_interrupted(any_link):
    world = any_link
    screen = world.start()
    world.script = [world.jump_to(125_000, bash("touch started; sleep 30"))]
    screen.submit("Go.")
    assert screen.until((world.project / "started").exists)
    screen.send("\x1b")
    screen.expect("Interrupted")
    screen.submit("/ctx")
    screen.expect(r"7\d% of 167k")


def test_esc_just_after_a_handoff_does_not_bring_the_old_size_back(mod):
    def answer_late(request):
        time.sleep(5)
        return [text("Too late.")]

    mod.configure("handoff: {strategy: compact}")
    screen = mod.start()
    mod.script = [mod.jump_to(150_000), mod.jump_to(PAST_RED), answer_late]
    screen.submit("Go.")
    assert screen.until(lambda: not mod.script)
    screen.send("\x1b")
    assert screen.until(lambda: mod.log("turn_ended"))
    assert mod.log("turn_ended")[0]["tokens"] < FREED


def test_finished_work_stays_on_screen_and_the_answer_finds_its_question(every):
    screen = every.start()
    every.turn("Go.", every.answer_at(PAST_RED, "Shall I deploy to staging?"))
    screen.pump(2)
    assert len(every.requests()) == 1 and "Shall I deploy to staging?" in screen.shown
    every.turn("Yes, go ahead.", [bash("true")])
    last = every.requests()[-1]
    assert last.tokens < FREED and "Shall I deploy to staging?" in last.seen and "Yes, go ahead." in last.seen


def test_the_first_rule_outlives_handoffs_and_a_resume_but_not_clear(every):
    every.configure("thresholds: {red: 45k}")
    screen = every.start()
    every.turn("Never touch production.", *every.steps(3, 0.2, 25_000))
    every.quit()
    screen = every.start("--continue")
    every.turn("More.", *every.steps(1, 0.2, 25_000))
    assert len({request.session for request in every.requests()}) >= 4
    assert "> Never touch production." in every.requests()[-1].seen
    assert "> Never touch production." in every.ctx("summary").stdout
    screen.submit("/clear")
    screen.pump(1.5)
    every.turn("Fresh.", *every.steps(1, 0.2, 25_000))
    assert "> Fresh." in every.requests()[-1].seen and "production" not in every.requests()[-1].latest


def test_handoff_command_starts_a_new_session_on_its_goal(every):
    screen = every.start()
    every.turn("Never touch production.")
    screen.submit("/wrapclaude:handoff write the docs" if every.is_old else "/handoff write the docs")
    every.wait(lambda: every.turns_ended == 2)
    first, second = every.requests()
    assert first.session != second.session
    assert "> write the docs" in second.seen and "> Never touch production." in second.seen
    assert "> write the docs" in every.ctx("summary").stdout


def test_a_goal_that_the_users_hook_blocks_is_never_sent(either):
    guard = [{"hooks": [{"type": "command", "command": "if grep -q 4111; then echo No cards >&2; exit 2; fi"}]}]
    screen = either.start("--settings", json.dumps({"hooks": {"UserPromptSubmit": guard}}))
    either.turn("Never touch production.")
    screen.submit("/handoff refund card 4111")
    screen.expect("No cards")
    screen.pump(1)
    screen.send("\x15" * 4)
    either.turn("Go on.", either.jump_to(PAST_RED))
    assert "Never touch production." in either.requests()[-1].seen
    assert not any("card 4111" in request.seen for request in either.api.requests)


def test_quitting_straight_after_a_handoff_loses_nothing(either):
    screen = either.start()
    either.turn("Never touch production.")
    screen.submit("/handoff")
    assert screen.until(lambda: either.log("freed"))
    screen.pump(1.5)
    assert len(either.requests()) == 1
    either.quit()
    either.start("--continue")
    either.turn("Where were we?")
    assert "Never touch production." in either.requests()[-1].seen


def test_ctx_command_reports_previews_and_snoozes_with_no_model_call(either):
    screen = either.start(rows=70)
    either.turn("Go.", *either.steps(3))
    for command, shown in [
        ("/ctx", r"steps left before red.*Filled by: .*Bash 1\dk.*Notes: 0"),
        ("/ctx summary", "The recall tool"),
        ("/ctx snooze", "No handoff in this window"),
    ]:
        screen.submit(command)
        screen.expect(shown)
    assert len(either.requests()) == 4
    either.turn("More.", either.jump_to(PAST_RED))
    assert not either.sheds() and "Filled by" not in either.requests()[-1].seen


def test_the_note_crosses_even_when_it_is_late(mod):
    handed_off = threading.Event()
    mod.replies["note"] = lambda _: (
        handed_off.wait(30) and [text("<handoff-note>Chose sqlite for its locking.</handoff-note>")]
    )
    mod.start()
    mod.turn("Go.", *mod.steps(22), lambda _: handed_off.set() or [bash("sleep 1")], *mod.steps(24))
    first, second = mod.sheds()
    assert "Chose sqlite" not in first[1].seen and "Chose sqlite" in second[0].seen
    assert "Chose sqlite" in second[1].seen
    assert len(mod.requests("note")) == 2


def test_a_failing_note_is_done_without(mod):
    def refuse(_):
        time.sleep(1)
        raise Refusal("unavailable")

    mod.replies["note"] = refuse
    mod.start()
    mod.turn("Go.", *mod.steps(25))
    mod.wait(lambda: mod.log("note"))
    assert len(mod.sheds()) == 1 and [entry["answered"] for entry in mod.log("note")] == [False]


def test_background_work_tasks_and_directory_are_carried(mod):
    (mod.project / "sub").mkdir()
    release = threading.Event()
    mod.replies["subagent"] = lambda request: (
        [tool("Write", file_path=str(mod.project / "by_agent.py"), content="X = 1\n")]
        if "File created" not in request.seen
        else release.wait(30) and [text("The agent's finding.")]
    )
    mod.allowed += ",TaskCreate,TaskList"
    mod.start()
    mod.turn(
        "Go.",
        [tool("TaskCreate", subject="Migrate the depot", description="d")],
        [agent("survey", "Survey it")],
        [bash("cd sub; sleep 1; echo made > by_shell.txt")],
        mod.jump_to(PAST_RED),
        lambda _: release.set() or [tool("TaskList")],
    )
    mod.wait(lambda: any("The agent's finding." in request.seen for request in mod.requests()))
    seed = next(request for request in mod.requests() if request.session != mod.requests()[0].session).seen
    for fact in (
        r"Directory: .*/sub\n",
        r"Agent \w+, turn \d: `survey`",
        "Migrate the depot",
        r"by_agent.py: .*by a subagent",
        "by_shell.txt: new",
    ):
        assert re.search(fact, seed)
    assert any(
        "#1 [pending] Migrate the depot" in request.latest and "Where this" not in request.latest
        for request in mod.requests()
    )


def test_a_worktree_is_kept_and_its_archive_goes_to_the_main_checkout(either):
    either.git("add", ".")
    either.git("commit", "-m", "start")
    either.start("--worktree")
    either.turn("Go.", [bash("echo kept > made.txt")], either.jump_to(PAST_RED), [bash("cat made.txt")])
    assert "kept" in either.requests()[-1].latest and "- Worktree:" in either.requests()[-1].seen
    assert len(list(either.project.glob(".claude/worktrees/*"))) == 1
    assert len(either.saved("session-*")) == 1


def test_the_users_settings_hooks_and_status_line_still_apply(every):
    settings = every.home / ".claude/settings.json"
    settings.write_text(written := json.dumps({"statusLine": {"type": "command", "command": "echo MY-STATUS"}}))
    stopped = every.home / "stopped"
    screen = every.start(
        "--settings", json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": f"touch {stopped}"}]}]}})
    )
    every.turn("Go.", every.jump_to(PAST_RED))
    screen.expect("MY-STATUS")
    screen.expect("% of 167k")
    assert screen.until(stopped.exists, 10) and settings.read_text() == written
    assert every.requests()[-1].tokens < FREED


def test_a_relaunch_has_the_current_mode_and_does_not_replay_the_first_prompt(without_mods):
    world, session = without_mods, "11111111-2222-4333-8444-555555555555"
    world.arguments[3], world.allowed = "acceptEdits", "Bash"
    (extra := world.home / "extra").mkdir()
    screen = world.start("--session-id", session, "--", "The first prompt.")
    world.wait(lambda: world.turns_ended)
    screen.send("\x1b[Z")
    screen.expect("plan mode on")
    screen.submit(f"/add-dir {extra}")
    screen.pump(1)
    while "Added" not in screen.shown:  # through its dialogs
        screen.press("\x1b[B" if "❯ No" in screen.shown else "\r")
        screen.pump(0.7)
    screen.expect("Added")
    world.turn("Go.", world.jump_to(PAST_RED))
    argv = world.claude_process().cmdline()
    assert world.requests()[-1].tokens < FREED
    screen.expect("plan mode on")
    assert session not in argv and not any("The first prompt" in word or "Where this work" in word for word in argv)
    (extra / "outside.txt").write_text("readable with no prompt")
    world.turn("Read it.", [tool("Read", file_path=str(extra / "outside.txt"))])
    assert "readable with no prompt" in world.requests()[-1].latest


@pytest.fixture
def relaunching(without_mods):
    world = without_mods
    screen = world.start()
    world.script = [world.jump_to(PAST_RED)]
    screen.submit("Go.")
    assert screen.until(lambda: world.log("restart"))
    return world


def test_keys_typed_during_a_relaunch_reach_the_new_input_box(relaunching):
    world, screen = relaunching, relaunching.screen
    for key in "typed across the gap, slowly":
        screen.send(key)
        screen.pump(0.08)
    world.wait(lambda: world.turns_ended)
    screen.expect("typed across the gap, slowly")
    assert "the gap" not in world.requests()[-1].seen and world.requests()[-1].tokens < FREED


def test_words_typed_after_esc_during_a_relaunch_are_not_taken_for_an_escape_sequence(relaunching):
    world, screen = relaunching, relaunching.screen
    screen.send("\x1b")
    screen.pump(0.2)
    screen.send("Please stop")
    assert screen.until(lambda: world.log("freed"))
    screen.expect("Please stop")


@pytest.mark.parametrize(
    ("command", "answer"), [("/ctx", "Filled by"), ("/compact", "Compacted"), ("/ctx compact", "Compacted")]
)
def test_a_command_does_not_hide_a_rewind_or_pass_for_one(mod, command, answer):
    screen = mod.start(rows=70)
    mod.turn("PROMPT-ONE", [bash("true")])
    mod.turn("PROMPT-TWO", [bash("true")])
    screen.submit(command)
    screen.expect(answer)
    mod.turn("PROMPT-THREE")
    mod.turn("PROMPT-FOUR")
    screen.submit("/rewind")
    screen.rewind(1)
    screen.expect(r"❯ PROMPT-FOUR\s+──")
    screen.send("\x15")
    screen.submit(command)
    screen.pump(1.5)
    mod.turn("PROMPT-FIVE", mod.jump_to(PAST_RED))
    assert set(re.findall(r"PROMPT-(\w+)", mod.requests()[-1].seen)) == {"ONE", "TWO", "THREE", "FIVE"}


def test_a_rewind_that_was_queued_ahead_of_a_handoff_is_not_compacted_into_it(mod):
    be_late(mod, "noteDialog(e.status")
    mod.configure("handoff: {strategy: compact}")
    screen = mod.start("--settings", '{"autoCompactEnabled": false}')  # so that the turn is stopped for it
    mod.turn("PROMPT-ONE")
    mod.script = [mod.jump_to(172_000, bash("until [ -e go ]; do sleep 0.1; done"))]
    screen.submit("PROMPT-TWO")
    assert screen.until(lambda: not mod.script)
    screen.submit("/rewind")
    screen.pump(1)
    (mod.project / "go").touch()
    screen.rewind(1)
    screen.expect(r"❯ PROMPT-TWO\s+──")
    screen.pump(2)
    screen.send("\x15")
    mod.turn("PROMPT-THREE", mod.jump_to(172_000))
    assert set(re.findall(r"PROMPT-(\w+)", mod.requests()[-1].seen)) == {"ONE", "THREE"}


@pytest.fixture
def slow_to_stop(guarded):
    """A turn has been told to stop for a new session, and takes a few seconds to."""
    module = guarded.install_a_copy() / "claude/guarded.py"
    answer = "        return output.encode()\n"
    assert module.read_text().count(answer) == 1
    module.write_text(
        module.read_text().replace(answer, f"        yield Pause(4 * bool(output.stop_reason))\n{answer}")
    )
    screen = guarded.start()
    guarded.turn("PROMPT-ONE", [bash("true")])
    guarded.script = [guarded.jump_to(PAST_RED, bash("sleep 1"))]
    screen.submit("PROMPT-TWO")
    assert screen.until(lambda: guarded.log("stop"))
    return guarded


def test_work_that_is_rewound_as_it_is_stopped_is_not_carried_on(slow_to_stop):
    screen = slow_to_stop.screen
    screen.submit("/rewind")
    screen.rewind(1)
    screen.expect(r"❯ PROMPT-TWO\s+──")
    assert not screen.until(lambda: len(slow_to_stop.requests()) > 3, 3)


@pytest.mark.parametrize(("presses", "goes_on"), [(1, True), (2, False)])
def test_esc_as_a_turn_is_stopped_closes_a_picker_before_it_ends_the_work(slow_to_stop, presses, goes_on):
    screen = slow_to_stop.screen
    screen.submit("/model")
    screen.expect("Select model")
    for _ in range(presses):
        screen.press("\x1b")
    assert screen.until(lambda: slow_to_stop.turns_ended == 2, 30 if goes_on else 8) == goes_on


@pytest.mark.parametrize("world", ["mod", "guarded"], indirect=True)
def test_esc_that_closes_a_picker_as_the_new_session_starts_does_not_end_the_work(world):
    slow = {"matcher": "clear", "hooks": [{"type": "command", "command": "touch starting; sleep 4"}]}
    (world.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [slow]}}))
    screen = world.start()
    world.script = [world.jump_to(PAST_RED, bash("sleep 1"))]
    screen.submit("Go.")
    assert screen.until((world.project / "starting").exists)
    screen.submit("/model")
    screen.expect("Select model")
    screen.pump(0.5)
    screen.press("\x1b")
    assert screen.until(lambda: len(world.requests()) == 2, 30)


@pytest.mark.parametrize("world", ["mod", "guarded"], indirect=True)
def test_a_clear_that_overtakes_our_new_session_is_not_given_its_briefing(world):
    be_late(world, "const loaded = await load(", "orders.js", 5000)
    screen = world.start()
    world.script = [world.jump_to(PAST_RED, bash("sleep 1"))]
    screen.submit("CLEARED-AWAY")
    assert screen.until(lambda: world.log("restart"))
    screen.submit("/clear")
    assert screen.until(lambda: world.log("freed"))
    world.turn("Another job.", world.jump_to(PAST_RED, bash("sleep 1")))
    assert "> Another job." in world.requests()[-1].seen
    assert not any("CLEARED-AWAY" in request.seen for request in world.requests()[1:])


def test_compact_command_and_an_open_picker_at_red(mod):
    screen = mod.start()
    mod.turn("Never touch production.", mod.jump_to(90_000))
    screen.submit("/ctx compact")
    screen.expect(r"1\d% of 167k")
    mod.script = [mod.jump_to(PAST_RED, bash("sleep 3"))]
    screen.submit("Go.")
    assert screen.until(lambda: len(mod.requests()) == 3)
    screen.submit("/model")
    screen.expect("Select model")
    screen.pump(5)
    assert "Select model" in screen.shown
    screen.send("\x1b")
    mod.wait(lambda: mod.turns_ended == 2)
    assert "> Never touch production." in mod.requests()[-1].seen and mod.requests()[-1].tokens < FREED


def test_no_relaunch_over_a_background_job(without_mods):
    world = without_mods
    world.start()
    first = world.claude_process()
    world.turn("Go.", [bash("sleep 100", run_in_background=True)], *world.steps(26))
    assert first.is_running() and any("sleep" in process.name() for process in world.screen.processes())
    assert "Keep, word for word" in world.requests("compaction")[0].latest
    assert "> Go." in world.sheds()[0][1].seen


def test_a_large_window_is_measured_against_where_it_compacts(either):
    either.api.window = 1_000_000
    either.arguments[1] = "opus"
    screen = either.start()
    either.turn("Go.", [bash("sleep 2")], *either.steps(8, tokens=45_000))
    screen.expect("% of 367k")
    [(before, _)] = either.sheds()
    assert 290_000 < before.tokens < 367_000 and not either.requests("compaction")
