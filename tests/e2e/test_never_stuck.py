"""No way of filling the context stops the work or loses a result."""

import json
import re
import signal
import threading

import pytest
from world import PAST_RED, WITH_MCP, agent, bash

from wrapclaude.demo.api import Refusal, text, tool
from wrapclaude.demo.sandbox import filler


def parts(world, count, tokens):
    paths = [world.project / f"part{n}.txt" for n in range(count)]
    for n, path in enumerate(paths):
        path.write_text(f"HEAD-{n}-\n{filler(tokens // 2, n)}\nMIDDLE-{n}-\n{filler(tokens // 2, n)}\nEND-{n}-")
    return paths


def assert_nothing_lost(world, count):
    seen = "".join(request.seen for request in world.requests())
    refused = {request.kind for request in world.api.requests if request.refused}
    # A busy 2.1.63 may still send its summariser's request between our signal and its exit.
    assert refused <= ({"compaction"} if world.is_old else set()) and not world.requests("compaction")
    assert [n for n in range(count) if f"HEAD-{n}-" not in seen] == []
    assert [n for n in range(count) if f"MIDDLE-{n}-" not in seen + world.archived()] == []


@pytest.mark.parametrize(("count", "tokens", "fill"), [(9, 20_000, 30_000), (12, 20_000, 150_000), (45, 5000, 100_000)])
def test_a_burst_of_reads(either, count, tokens, fill):
    reads = [tool("Read", file_path=str(path)) for path in parts(either, count, tokens)]
    either.start()
    either.turn("Compare the parts.", either.jump_to(fill), reads)
    assert_nothing_lost(either, count)
    assert "Compare the parts." in either.requests()[-1].seen


def test_what_fits_is_untouched_and_what_does_not_can_be_read_with_no_prompt(mod):
    mod.allowed = "Edit"
    reads = [tool("Read", file_path=str(path)) for path in parts(mod, 8, 20_000)]
    mod.start()
    mod.turn("Go.", reads[:4])
    assert not mod.saved()
    mod.turn(
        "More.",
        reads[4:],
        lambda request: [tool("Read", file_path=re.findall(r"see (/.*?\.txt), where", request.latest)[-1], limit=800)],
    )
    assert re.search(r"MIDDLE-[4-7]-", mod.requests()[-1].latest)


def test_a_burst_of_failed_commands(mod):
    failing = [bash(f"cat {path.name}; exit 1") for path in parts(mod, 30, 2400)]
    mod.start()
    mod.turn("Go.", mod.jump_to(140_000), failing)
    assert_nothing_lost(mod, 30)


def test_a_burst_of_mcp_results(every):
    every.allowed += ",mcp__s__dump"
    every.env["ENABLE_TOOL_SEARCH"] = "false"
    calls = [tool("mcp__s__dump", path=str(path)) for path in parts(every, 16, 12_000)]
    every.start(*WITH_MCP)
    every.turn("Go.", [bash("sleep 1")], calls)
    assert_nothing_lost(every, 16)


def ten_reports(world, tokens=25_000):
    together = threading.Barrier(10)
    texts = [path.read_text() for path in parts(world, 10, tokens)]

    def report(request):
        together.wait(40)
        return [text(texts[int(re.findall(r"AREA (\d+)", request.seen)[0])])]

    world.replies["subagent"] = report
    return [agent(f"area {n}", f"Review AREA {n}") for n in range(10)]


def heard_from_all(world):
    return all(any(f"HEAD-{n}-" in request.seen for request in world.requests()) for n in range(10))


@pytest.mark.parametrize("when", ["idle", "mid-turn", "at a handoff", "in the foreground"])
def test_ten_agents_reporting_at_once(mod, when):
    calls = ten_reports(mod)
    if when == "in the foreground":
        mod.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    mod.start()
    after = {"mid-turn": [[bash("sleep 4")]], "at a handoff": [mod.jump_to(PAST_RED, bash("sleep 0.3"))]}.get(when, [])
    mod.turn("Review all areas.", mod.jump_to(135_000), calls, *after)
    mod.wait(lambda: heard_from_all(mod))
    mod.turn("What did they find?")
    if when == "in the foreground":  # Claude Code sets these aside itself, and the archive takes them in
        mod.ctx("archive")
    assert_nothing_lost(mod, 10)


def test_ten_agents_without_mods_are_rescued(without_mods):
    world = without_mods
    calls = [call | {"input": call["input"] | {"run_in_background": True}} for call in ten_reports(world)]
    world.start()
    world.script = [world.jump_to(135_000), calls]
    world.screen.submit("Review all areas.")
    world.wait(lambda: heard_from_all(world))
    world.screen.pump(3)
    world.turn("What did they find?")
    kept = "".join(request.seen for request in world.requests()) + world.archived()
    assert all(f"MIDDLE-{n}-" in kept for n in range(10))


def test_a_subagents_context_is_its_own(every):
    steps = every.steps(28)
    every.replies["subagent"] = lambda _: steps.pop() if steps else [text("Surveyed.")]
    every.start()
    every.turn("Go.", [bash("sleep 0.3")], [agent("survey", "Survey it")])
    every.wait(lambda: any("Surveyed." in request.seen for request in every.requests()))
    assert bool(every.requests("compaction")) == every.on_hooks
    assert every.saved() == every.saved("session-agent-*")
    assert not every.log("threshold") and not every.log("refused")


def test_a_refusal_outranks_the_declared_window(every):
    every.api.window = 100_000
    screen = every.start()
    every.turn("Process every shard.", *every.steps(36))
    assert every.steps_run() == list(range(36))
    # 2.1.361 hides the error from hooks, so there only a second refusal shows that the first was about tokens.
    assert sum(request.refused for request in every.api.requests) == 1 + (every.on_hooks and not every.is_old)
    assert not every.requests("compaction")
    screen.expect("% of (83k)" if not every.on_hooks else "% of (7[5-9]|8[0-3])k")


def test_the_context_limit_banner_is_a_rescue(every):
    every.env["DISABLE_AUTO_COMPACT"] = "1"
    every.configure("thresholds: {red: 100}")
    every.start()
    every.turn("Process every shard.", every.jump_to(199_000, bash("true")))
    assert "> Process every shard." in every.requests()[-1].seen


def test_the_banners_words_in_a_file_do_nothing(hooks):
    hooks.start()
    hooks.turn("Go.", [text("Context limit reached · Prompt is too long"), bash("sleep 1.5")])
    assert not hooks.log("restart") and not hooks.saved()


def test_an_oversized_paste(every):
    screen = every.start()
    every.turn("Never touch production.")
    screen.send(f"\x1b[200~Summarise this.\n{parts(every, 1, 230_000)[0].read_text()}\x1b[201~")
    screen.expect("Pasted text")
    screen.pump(1)
    screen.send("\r")
    every.wait(lambda: every.turns_ended == 2, quiet=180)  # 2.1.63 does nothing else while it draws the paste
    assert_nothing_lost(every, 1)
    assert all(
        words in every.requests()[-1].seen
        for words in ("Never touch production.", "Summarise this.", ".claude/overflow")
    )


def test_resuming_a_session_that_is_already_over_the_limit(every):
    every.api.window, every.arguments[1] = 1_000_000, "sonnet[1m]"
    every.start()
    every.turn("Never touch production.", every.answer_at(260_000, "Done."))
    every.quit()
    every.api.window, every.arguments[1] = 200_000, "claude-sonnet-4-6"
    every.start("--continue")
    every.turn("Where were we?")
    assert not any(request.refused for request in every.api.requests) and not every.requests("compaction")
    assert "> Never touch production." in every.requests()[-1].seen and "Where were we?" in every.requests()[-1].seen


def test_a_compaction_that_fails_is_rescued(without_mods):
    def refuse(_):
        raise Refusal("unavailable")

    world = without_mods
    world.configure("handoff: {strategy: compact}")
    world.replies["compaction"] = refuse
    world.start()
    world.turn("Process every shard.", *world.steps(34))
    assert world.steps_run() == list(range(34))


@pytest.mark.parametrize(("red", "tokens"), [("45k", 25_000), ("95", 145_000)])
def test_a_context_that_fills_at_every_step_is_not_given_up_as_thrashing(mod, red, tokens):
    mod.configure(f"thresholds: {{red: {red}}}\nhandoff: {{strategy: compact}}")
    mod.start()
    mod.turn("Go.", *mod.steps(9, 0.2, tokens))
    assert mod.steps_run() == list(range(9)) and b"thrashing" not in mod.screen.raw


def test_through_hooks_thrashing_is_rescued(hooks):
    hooks.configure("handoff: {strategy: compact}")
    hooks.start()
    hooks.turn("Go.", *(hooks.jump_to(168_000, bash(f"sleep 0.2; echo {n} >> steps.log")) for n in range(5)))
    assert hooks.steps_run() == list(range(5))


def test_a_baseline_near_red_is_no_loop(either):
    either.configure("thresholds: {red: 50k}")
    (either.project / "CLAUDE.md").write_text(filler(24_000))
    screen = either.start()
    either.turn("Go.", *either.steps(5, pause=0.2))
    screen.expect("No handoff: it would free no room")
    assert len({request.session for request in either.requests()}) == 1


def test_when_claude_dies_the_conversation_is_saved_and_one_line_says_how_to_resume(every):
    screen = every.start()
    every.turn("Never touch production.")
    every.claude_process().send_signal(signal.SIGKILL)
    assert screen.exit_status() == 137
    session = re.search(r"wrapclaude --resume ([\w-]+)", screen.raw.decode())[1]
    assert "Never touch production." in every.saved(f"session-{session}-*")[0].read_text()


@pytest.mark.parametrize("form", ["text", "json", "stream-json"])
def test_print_mode_gives_one_result_as_claude_would(any_link, form):
    any_link.script = any_link.steps(30)
    if form == "stream-json":
        message = json.dumps({"type": "user", "message": {"role": "user", "content": "Process every shard."}})
        done = any_link.run("-p", "--verbose", "--input-format", form, "--output-format", form, stdin=message + "\n")
    else:
        done = any_link.run("-p", "--output-format", form, stdin="Process every shard.")
    lines = [] if form == "text" else [json.loads(line) for line in done.stdout.splitlines()]
    results = [line["result"] for line in lines if line["type"] == "result"] or [done.stdout.strip()]
    assert (done.returncode, results, done.stderr) == (0, ["Finished 1."], "")
    assert [line for line in lines if "ui_" in str(line.get("subtype"))] == []
    assert any_link.steps_run() == list(range(30)) and "> Process every shard." in any_link.sheds()[0][1].seen


def test_print_mode_with_compaction_off_a_burst_and_a_huge_stdin(mod):
    mod.env["DISABLE_AUTO_COMPACT"] = "1"
    mod.script = [[tool("Read", file_path=str(path)) for path in parts(mod, 12, 20_000)], *mod.steps(10)]
    done = mod.run("-p", "--output-format", "json", stdin=f"Summarise this.\n{filler(230_000)}")
    assert (done.returncode, json.loads(done.stdout)["result"]) == (0, "Finished 1.")
    assert_nothing_lost(mod, 12)


def test_print_mode_passes_a_failure_on(mod):
    def refuse(_):
        raise Refusal("no such model")

    mod.script = [refuse] * 5
    done = mod.run("-p", "Go.")
    assert done.returncode == 1 and "no such model" in done.stdout and "wrapclaude" not in done.stdout + done.stderr


@pytest.mark.parametrize("way", [["--bare"], ["--safe-mode"], ["--settings", '{"disableAllHooks": true}']])
def test_with_hooks_off_claude_starts_and_one_line_says_so(mod, way):
    done = mod.run(*way, "-p", "Go.")
    assert done.stdout == "Finished 1.\n"
    assert done.stderr.count("\n") == 1 and "no gauge, archive or handoff" in done.stderr


@pytest.mark.parametrize("call", ["$.session.usage(", "$.session.load("])
def test_a_call_that_the_mod_lacks_is_done_without(mod, call):
    mod.start()  # which installs the mod
    mod.quit()
    for module in mod.home.glob(".local/state/wrapclaude/mod/*/hooks/*.js"):
        module.write_text(module.read_text().replace(call, "$.session.noSuchCall("))
    mod.start()
    mod.turn("Process every shard.", *mod.steps(25))
    [(before, after)] = mod.sheds()
    assert before.tokens < 160_000 and "> Process every shard." in after.seen
    assert mod.log("session")[-1]["link"] == ("hooks" if "usage" in call else "mod")
