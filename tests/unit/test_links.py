"""Each link, given what Claude Code would send it."""

import errno
import json
import threading
from pathlib import Path

import pytest
from bench import Rig, load
from transcripts import Transcript

from wrapclaude.app.effects import Effects
from wrapclaude.app.loop import Loop
from wrapclaude.app.workers import Threads
from wrapclaude.claude.link import Request
from wrapclaude.claude.links import Links
from wrapclaude.claude.setup import PATIENCE
from wrapclaude.config import wording
from wrapclaude.core.session import Session

MEASURED = {
    "type": "measured", "window": 200_000, "model": "m", "categories": [], "totalTokens": 0, "isHolding": False,
    "surfaces": ["terminal"], "agents": [], "autoCompactThreshold": 167_000,
}  # fmt: skip
COMPLETE = {"type": "complete", "reason": "answer", "error": ""}


@pytest.fixture
def t(home, project):
    return Transcript.of(home, project)


@pytest.fixture
def rig(project):
    rigs = []
    yield lambda *given, **more: rigs.append(Rig(project, *given, **more)) or rigs[-1]
    for each in rigs:
        each.close()


def greeting(t):
    session = {"type": "session", "id": t.session, "transcript": str(t.path), "cwd": t.cwd, "root": t.cwd}
    return [{"type": "hello"}, session | {"source": "startup"}, MEASURED, {"type": "turn"}]


def batch(t, tokens, *reply):
    return {"type": "batch", "cwd": t.cwd, "isEnding": False, "step": {"tokens": tokens, "reply": reply}}


def call(uuid, call_id):
    return {"uuid": uuid, "text": "", "calls": [{"id": call_id, "name": "Bash", "input": {"command": call_id}}]}


def row(uuid, door, block, **origin):
    return {
        "type": "row",
        "uuid": uuid,
        "door": door,
        "origin": origin,
        "message": {"type": "user", "content": [block]},
    }


def result(uuid, call_id, text):
    return row(uuid, "tool-result", {"type": "tool_result", "tool_use_id": call_id, "content": text}, tool="Bash")


def ctx_command(argument):
    return {"type": "command", "name": "ctx", "argument": argument}


def held_back(mod):
    """Slow work stays undone until what is returned is called."""
    unfinished = []
    mod.run = lambda lane, work, loop: unfinished.append(work)

    def finish():
        del mod.run
        for work in unfinished:
            mod.run("transcript", work, mod)
        mod.pass_time(0)

    return finish


def orders(answer, kind):
    return [order for order in answer.get("orders", ()) if order["do"] == kind]


def started(rig, t, policy="handoff: {strategy: restart}"):
    mod = rig(policy)
    mod.from_mod(*greeting(t))
    t.user("Never touch production.")
    mod.from_mod(batch(t, 20_000))
    return mod


def test_a_result_on_disk_is_still_unread_when_its_replys_next_call_is_only_in_memory(rig, t):
    mod = started(rig, t)
    first_call = t.reply({"type": "tool_use", "id": "one", "name": "Bash", "input": {"command": "one"}})
    first_result = t.user([{"type": "tool_result", "tool_use_id": "one", "content": "FIRST-RESULT"}])
    live = [result(first_result, "one", "FIRST-RESULT"), result("r2", "two", "SECOND-RESULT")]
    assert mod.from_mod(*live, batch(t, 160_000, call(first_call, "one"), call("c2", "two")))["stop"]
    [restart] = orders(mod.from_mod(COMPLETE), "restart")
    assert all(f"not read yet:\n| {text}" in restart["text"] for text in ("FIRST-RESULT", "SECOND-RESULT"))


def test_rows_that_are_not_on_disk_yet_are_made_up_for_and_not_read_twice(rig, t):
    mod = started(rig, t)
    typed = row("late", "prompt", {"type": "text", "text": "Not on disk yet."}, kind="composer")
    preview = ctx_command("summary")
    assert "> Not on disk yet." in mod.from_mod(typed, preview)["output"]
    offset = t.path.stat().st_size
    t.user("Not on disk yet.", uuid="late")
    assert "at turn 2." in mod.from_mod(preview)["output"]
    assert mod.session.state.history.positions.of(2).offset == offset


@pytest.mark.parametrize("strange", [{"type": "from-the-future"}, {"type": "state", "status": "dozing"}, 7])
def test_one_strange_message_does_not_drop_the_rest_of_its_batch(rig, t, strange):
    mod = started(rig, t)
    assert mod.from_mod(batch(t, 160_000))["stop"]
    answer = mod.from_mod(strange, COMPLETE)
    assert orders(answer, "restart") and "A fault" in orders(answer, "notice")[0]["text"]


def test_the_users_own_compaction_point_is_the_usable_context(rig, t):
    mod = started(rig, t)
    assert "% of 90k" in orders(mod.from_mod(MEASURED | {"percentOverride": "50"}), "show")[0]["text"]


def test_a_compaction_that_followed_no_refusal_is_put_off_only_once(rig, t):
    mod = started(rig, t, "")
    mod.from_mod(batch(t, 90_000))
    assert mod.from_mod({"type": "compact", "trigger": "auto"})["skip"]
    assert orders(mod.from_mod(batch(t, 91_000)), "compact_mid_turn")
    assert "> Never touch production." in mod.from_mod({"type": "compact", "trigger": "auto"})["messages"][0]["text"]


def test_a_command_does_not_wait_behind_a_slow_hook(rig, project, t, monkeypatch):
    running, release = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "wrapclaude.app.threshold_hooks.run", lambda *_: (running.set(), release.wait(30), ("LATE", False, ""))[-1]
    )
    loaded = load(project, "hooks: {ContextThreshold: [{matcher: '50', hooks: [{type: command, command: slow}]}]}")
    loop = Loop(Session(loaded.policy, wording.load()), Effects(loaded, None, lambda: False), Threads())
    loop.link = Links(loop, (unused := rig()).setup, unused.runner)
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def ask(*messages):
        return json.loads(
            loop.call(loop.link.answer(Request("/mod", json.dumps({"instance": "", "events": messages}).encode())), 30)
        )

    answers = []
    held = threading.Thread(target=lambda: answers.append(ask(*greeting(t), batch(t, 90_000))))
    held.start()
    assert running.wait(30)
    assert "53% of 167k" in ask(ctx_command(""))["output"] and not answers
    release.set()
    held.join()
    assert "LATE" in answers[0]["context"][0]


def stopped_at_red(hooks, t, *calls):
    hooks.hook(t, "UserPromptSubmit", prompt="Never touch production.")
    t.user("Never touch production.")
    t.bash("small")
    t.bash("large", grows=140_000)
    assert hooks.hook(t, "PostToolBatch", tool_calls=calls)["continue"] is False


def test_through_hooks_a_stopped_turn_goes_on_in_a_new_claude(rig, t, home, project):
    hooks = rig("handoff: {strategy: restart}", link="hooks")
    stopped_at_red(hooks, t)
    hooks.pass_time(1)
    t.user("<task-notification><status>completed</status><result>WRITTEN-AT-EXIT</result>")
    prompt = hooks.runner.successor().argv[-1]
    assert "Carry on" in prompt and hooks.runner.is_held
    seed = hooks.hook(following := Transcript.of(home, project), "SessionStart", "/part/0", source="startup")
    assert all(words in str(seed) for words in ("> Never touch production.", "WRITTEN-AT-EXIT"))
    assert "Not in this new session" in seed["systemMessage"] and hooks.runner.is_held
    hooks.hook(following, "UserPromptSubmit", prompt=prompt)
    assert not hooks.runner.is_held


def test_steps_that_claude_never_wrote_down_reach_the_new_session(rig, t, home, project):
    hooks = rig("handoff: {strategy: restart}", link="hooks")
    push = {"tool_use_id": "toolu_lost", "tool_name": "Bash", "tool_input": {"command": "git push"}}
    stopped_at_red(hooks, t, push | {"tool_response": "PUSHED"})
    hooks.pass_time(5)
    hooks.runner.successor()
    seed = str(hooks.hook(Transcript.of(home, project), "SessionStart", "/part/0", source="startup"))
    assert "`git push` → `PUSHED`" in seed.partition("Do not repeat them")[2]


def test_a_full_disk_at_a_relaunch_leaves_claude_running(rig, t, monkeypatch):
    def disk_is_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    hooks = rig("handoff: {strategy: restart}", link="hooks")
    monkeypatch.setattr(Path, "write_text", disk_is_full)
    stopped_at_red(hooks, t)
    hooks.pass_time(1)
    assert hooks.runner.successor is None and not hooks.runner.is_held
    said = hooks.hook(t, "UserPromptSubmit", prompt="Go on.")["systemMessage"]
    assert "No space left" in said and "Tell Claude to go on" in said


def test_resuming_a_large_transcript_keeps_the_true_baseline(rig, t):
    t.user("Go.")
    t.bash("small")
    screenshot = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 3_000_000}}
    for _ in range(3):
        t.tool("Read", {"file_path": "shot.png"}, [screenshot], grows=45_000)
    t.bash("last", grows=4000)
    hooks = rig("handoff: {strategy: restart}", link="hooks")
    hooks.hook(t, "UserPromptSubmit", prompt="More.")
    answer = hooks.hook(t, "PostToolBatch", tool_calls=[])
    assert 20_000 < hooks.session.state.window.gauge.baseline < 21_000
    assert answer["continue"] is False and "No handoff" not in answer["systemMessage"]


def test_the_mod_may_go_on_without_us_only_below_the_next_threshold(rig, t):
    mod = started(rig, t, "hooks: {ContextThreshold: [{matcher: 50k, hooks: [{type: prompt, prompt: Save.}]}]}")
    assert "quietBelow" not in mod.from_mod(batch(t, 21_000))  # the limits may still move
    assert mod.from_mod(batch(t, 22_000))["quietBelow"] == 50_000
    passed = mod.from_mod(batch(t, 51_000))
    assert "Save." in passed["context"][0] and passed["quietBelow"] == 100_200  # yellow
    mod.from_mod(ctx_command("compact"))
    assert "quietBelow" not in mod.from_mod({"type": "refreshed"})


def test_a_step_that_was_not_waited_for_is_counted_and_leaves_what_is_due_to_the_next(rig, t):
    mod = started(rig, t, "")
    mod.from_mod({"type": "command", "name": "handoff", "argument": ""})
    late = mod.from_mod(batch(t, 30_000) | {"isQuiet": True}, {"type": "refreshed"})
    assert "stop" not in late and mod.session.hints().accepted == 30_000
    assert mod.from_mod(batch(t, 31_000))["stop"]


def test_our_compact_is_still_known_after_claude_codes_own_has_come_first(rig, t):
    mod = rig()
    t.user("Go.")
    mod.from_mod(*greeting(t), batch(t, 25_000), batch(t, 160_000), COMPLETE)
    mod.from_mod(ctx_command("compact"), {"type": "turn"})
    for trigger in ("auto", "manual"):
        assert mod.from_mod({"type": "compact", "trigger": trigger, "context": []}).get("messages"), trigger


def test_a_request_that_is_sent_again_counts_once(rig, t):
    mod = started(rig, t)
    pin = {"instance": "one", "serial": 7, "events": [ctx_command("pin Tabs.")]}
    assert "Pinned." in mod.ask("/mod", pin)["output"] and "Pinned." in mod.ask("/mod", pin)["output"]
    assert "already" in mod.ask("/mod", pin | {"serial": 8})["output"]


def test_a_transcript_that_takes_long_to_read_holds_nothing_up_for_long(rig, t):
    finish = held_back(mod := rig())
    t.user("Go.")
    mod.from_mod(*greeting(t), batch(t, 25_000))
    began = mod.now
    mod.from_mod(batch(t, 160_000))
    for argument in ("summary", "compact"):
        assert "still being read" in mod.from_mod(ctx_command(argument))["output"]
    assert mod.now - began < 0.1  # on the rig's own clock
    assert "messages" not in mod.from_mod({"type": "compact", "trigger": "auto"}) and mod.now - began < PATIENCE
    finish()
    assert "> Go." in mod.from_mod(ctx_command("summary"))["output"]


def test_a_rewind_to_a_prompt_that_was_needed_before_it_was_written(rig, t):
    mod, before = started(rig, t), t.last
    preview = ctx_command("summary")
    mod.from_mod(row("early", "prompt", {"type": "text", "text": "UNDONE"}, kind="composer"), preview)
    t.user("UNDONE", uuid="early")
    t.last = before
    t.user("Instead.")
    assert "UNDONE" not in mod.from_mod(preview)["output"]


@pytest.mark.parametrize("before", ["hello", "clear", "resume"])
def test_a_command_that_comes_ahead_of_its_session_is_for_that_session(rig, t, home, project, before):
    mod = rig() if before == "hello" else started(rig, t)
    mod.from_mod({"type": "hello"} if before == "hello" else {"type": "end", "reason": before})
    early = json.dumps({"instance": "one", "events": [ctx_command("pin Tabs.")]}).encode()
    mod.start(mod.link.answer(Request("/mod", early)))
    mod.pass_time(0.5)
    mod.from_mod(greeting(Transcript.of(home, project))[1])
    mod.pass_time(0.5)
    assert mod.from_mod(ctx_command("pins"))["output"] == "1. Tabs."


def test_a_pin_is_refused_if_no_session_is_ever_reported(rig):
    assert "first prompt" in rig().from_mod({"type": "hello"}, ctx_command("pin Tabs."))["output"]


def test_a_pin_does_not_replace_those_of_a_session_that_is_still_being_read(rig, t):
    started(rig, t).from_mod(ctx_command("pin Tabs."))
    finish = held_back(resumed := rig())
    resumed.from_mod(*greeting(t))
    for argument in ("pin Spaces.", "pins", "unpin all"):
        assert "still being read" in resumed.from_mod(ctx_command(argument))["output"]
    finish()
    assert resumed.from_mod(ctx_command("pins"))["output"] == "1. Tabs."


def test_a_session_that_is_cleared_while_it_is_being_read_leaves_nothing_behind(rig, t, home, project):
    started(rig, t).from_mod(ctx_command("pin Tabs."))
    finish = held_back(resumed := rig())
    resumed.from_mod(*greeting(t))
    (cleared := Transcript.of(home, project)).user("Another job.")
    resumed.from_mod(greeting(cleared)[1] | {"source": "clear"})
    finish()
    summary = resumed.from_mod(ctx_command("summary"))["output"]
    assert "> Another job." in summary and "production" not in summary and "Tabs." not in summary


def test_a_reply_that_was_interrupted_still_counts(rig, t):
    mod, aborted = started(rig, t, ""), COMPLETE | {"reason": "aborted"}
    mod.from_mod(aborted | {"step": {"tokens": 21_000, "output": 40_000}})
    assert mod.session.hints().tokens == 61_000
    mod.from_mod({"type": "turn"}, row("next", "prompt", {"type": "text", "text": "word " * 2000}, kind="composer"))
    with_the_prompt = mod.session.hints().tokens
    mod.from_mod(aborted | {"step": {"tokens": 21_000, "output": 40_000}})  # no reply had begun
    assert mod.session.hints().tokens == with_the_prompt > 62_000


def test_a_gauge_that_read_low_does_not_lower_the_usable_context(rig, t):
    mod = started(rig, t, "")
    assert mod.from_mod({"type": "compact", "trigger": "auto"})["skip"]
    assert orders(mod.from_mod(batch(t, 170_000)), "compact_mid_turn")
    assert mod.session.hints().usable == 167_000
