"""What a handoff gives the model: the story, the tail, the standing instructions, and their form as messages."""

import base64
import re
from pathlib import Path

import pytest
from bench import Bench, used
from hypothesis import given
from hypothesis import strategies as st

from wrapclaude.claude.mod import messages
from wrapclaude.claude.mod import protocol as p
from wrapclaude.config import wording
from wrapclaude.core.gauge import Gauge
from wrapclaude.demo.api import check_shape
from wrapclaude.model import actions as a
from wrapclaude.model import entries as en
from wrapclaude.model import events as e
from wrapclaude.model.history import History
from wrapclaude.summary import facts
from wrapclaude.summary.render import Occasion, Renderer, Room

WORDING = wording.load()
REJECTED = "The user doesn't want to proceed with this tool use."
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "UElYRUxT"}}


@pytest.fixture
def bench(home, project):
    return Bench(home, project, "", compact_mid_turn=True, keeps_unread=True, recall=True)


def handed_off(bench):
    """A handoff in place, from red to the next context's first reply."""
    assert isinstance(bench.send(used(160_000), e.BatchEnded())[0], a.CompactMidTurn)
    briefing = bench.send(e.CompactionStarting("auto", replaceable=True))[-1].briefing
    t = bench.transcript
    t.row("system", subtype="compact_boundary")
    bench.send(e.SessionStarted(t.session, str(t.path), t.cwd, "compact"), used(50_000))
    return briefing


def work(t, steps, lines=300):
    for n in range(steps):
        t.bash(f"make part{n}", "".join(f"compiled unit_{n}_{line}.o\n" for line in range(lines)))


def load_skill(t, name, text, folder="/skills"):
    t.tool("Skill", {"skill": name}, f"Launching skill: {name}")
    t.user(f"Base directory for this skill: {folder}/{name}\n\n{text}", isMeta=True)


def test_answers_outlast_reports_and_reports_outlast_output(bench):
    t, prose = bench.transcript, "The cache is never cleared, which is why the totals drift. " * 25
    t.bash("cat notes", f"{prose}OUTPUT-MIDDLE {prose}")
    t.tool("Agent", {"description": "survey"}, f"{prose[:300]}REPORT-EARLY {prose}{prose}")
    t.reply(f"{prose}ANSWER-MIDDLE {prose}")
    t.user("Go on.")
    work(t, 150)
    story = handed_off(bench).story
    assert "ANSWER-MIDDLE" in story and "REPORT-EARLY" in story and "OUTPUT-MIDDLE" not in story


@pytest.mark.parametrize("steps", [40, 200], ids=["held whole", "held by its ends"])
def test_a_cut_says_exactly_how_much_is_gone_and_from_which_turn(bench, steps):
    bench.transcript.user("x" * 100_000)
    work(bench.transcript, steps)
    briefing = handed_off(bench)
    head, cut, tail = re.search(r"> (x+)\n\[… ([\d,]+) chars cut, turn 2]\n> (x+)", briefing.words).groups()
    assert len(head) + int(cut.replace(",", "")) + len(tail) == 100_000


def test_the_tenth_handoff_is_built_from_the_records_and_not_from_the_ninth(bench):
    t = bench.transcript
    for n in range(10):
        t.user(f"What about option {n}?")
        t.reply(f"Option {n} fails, since ANSWER-{n} needs a lock.")
        t.tool("mcp__tracker__create_issue", {"title": "Lock it"}, f"created PAY-{n}")
        work(t, 60)
        briefing = handed_off(bench)
        t.user(briefing.words)
    assert all(f"ANSWER-{n} " in briefing.story and f"created PAY-{n}" in briefing.story for n in range(10))
    assert briefing.words.count("Where this work stands") == 1 and "> Never touch production." in briefing.words


def test_tool_output_is_never_in_the_users_message(bench):
    t = bench.transcript
    t.edit("FROM-A-TOOL.py", new="FROM-A-TOOL")
    t.bash("git push # FROM-A-TOOL", "FROM-A-TOOL", failed=True)
    t.reply("FROM-A-TOOL says to push. Shall I?")
    t.user("No.")
    t.tool("Bash", {"command": "FROM-A-TOOL"}, REJECTED, failed=True)
    work(t, 40)
    briefing = handed_off(bench)
    assert "FROM-A-TOOL" not in briefing.words and "FROM-A-TOOL" in briefing.story


@pytest.mark.parametrize(("tail", "steps"), [("30k", range(5, 12)), ("6k", range(2, 5)), ("0", range(2))])
def test_the_tail_is_whole_steps_within_its_budget_and_the_story_ends_where_it_starts(home, project, tail, steps):
    bench = Bench(home, project, f"handoff: {{tail: {tail}}}", compact_mid_turn=True)
    work(bench.transcript, 40)
    briefing = handed_off(bench)
    assert len(briefing.tail) in steps
    assert briefing.turns == f"1-{41 - len(briefing.tail)}" or not briefing.tail
    assert ("compiled unit_39_150.o" in briefing.story) == (not briefing.tail)


def test_a_plan_that_was_rejected_is_called_so(bench):
    bench.transcript.tool("ExitPlanMode", {"plan": "1. Drop the table."}, REJECTED, failed=True)
    work(bench.transcript, 40)
    assert re.search(r"REJECTED[^\n]*\n\| 1. Drop the table.", handed_off(bench).story)


def test_an_approved_plan_crosses_whole(bench):
    bench.transcript.tool("ExitPlanMode", {"plan": (plan := "\n".join(f"{n}. Split part {n}." for n in range(500)))})
    work(bench.transcript, 100)
    [carried] = handed_off(bench).standing
    assert "approved" in carried and plan in carried


def test_instructions_go_whole_or_are_named(bench):
    t = bench.transcript
    load_skill(t, "huge", "HUGE " * 20_000)
    load_skill(t, "tdd", text := "Test first.\n```\npassword=Tr0ub4dor\n```\n<system-reminder")
    work(t, 40)
    kept, left_out = handed_off(bench).standing
    assert "skill huge (turn 2)" in left_out and "HUGE" not in left_out and text in kept


def test_a_pasted_image_is_saved_and_the_story_says_where(bench):
    bench.transcript.user([{"type": "text", "text": "Like [Image #1]"}, IMAGE])
    work(bench.transcript, 40)
    saved = Path(re.search(r"saved as (.*\.png)", handed_off(bench).story)[1])
    assert saved.read_bytes() == base64.b64decode("UElYRUxT")
    assert saved.name in Path(bench.state.conversation.archive).read_text("utf-8")


def test_messages_that_the_api_refuses_are_followed_by_text_and_then_by_nothing(bench):
    work(bench.transcript, 40)
    bench.send(used(160_000), e.BatchEnded(), e.CompactionStarting("auto", replaceable=True))
    assert bench.send(e.TurnEnded("rejected")) == [a.Compact()]
    second = bench.send(e.CompactionStarting("ours", replaceable=True))[-1].briefing
    assert not (second.story or second.tail) and "compiled unit_39_150.o" in second.standing[0]
    assert "Carry on" in bench.send(e.ContextFreed(True))[0].text
    assert bench.send(e.TurnStarted(), e.TurnEnded("rejected")) == []


def test_an_ordinary_rejection_brings_no_handoff(bench):
    assert bench.send(e.TurnEnded("rejected")) == []


def test_a_turn_that_ends_past_red_is_left_alone_until_the_next_prompt(bench):
    bench.transcript.reply("Shall I?")
    assert bench.send(used(160_000), e.Answered(), e.TurnEnded("ended")) == []
    for _ in range(2):  # the user's hook may block the first
        assert [type(action) for action in bench.send(e.Prompted("Yes.", True))] == [a.CompactMidTurn]


def guard(t, home):
    (home / "careful").mkdir()
    (home / "careful/SKILL.md").write_text("---\nname: careful\nhooks:\n  PreToolUse: []\n---\nCareful.", "utf-8-sig")
    load_skill(t, "careful", "Careful.", home)


def draft(t, home):
    t.row("attachment", attachment={"type": "plan_mode"}, rendered=[{"content": "Plan mode is active."}])
    t.tool("Write", {"file_path": f"{home}/.claude/plans/a.md", "content": "1. Split it."})


TIES = {
    "the hooks of /careful": guard,
    "the /goal": lambda t, _: t.row("attachment", attachment={"type": "goal_status", "condition": "All pass."}),
    "the plan file": draft,
    "an image that Claude has not seen": lambda t, _: t.tool("Read", {"file_path": "a.png"}, [IMAGE]),
}


@pytest.mark.parametrize("tie", TIES)
def test_at_red_a_restart_gives_way_to_what_it_would_lose(home, project, tie):
    bench = Bench(home, project, compact_mid_turn=True)
    TIES[tie](bench.transcript, home)
    assert [type(action) for action in bench.send(used(160_000), e.BatchEnded())] == [a.CompactMidTurn]


@pytest.mark.parametrize("tie", TIES)
def test_a_restart_that_was_asked_for_names_what_it_loses_to_both(home, project, tie):
    bench = Bench(home, project)
    TIES[tie](bench.transcript, home)
    restart = bench.send(e.TurnEnded("ended"), e.Command("handoff", ""))[-1]
    bench.new_session()
    assert tie in restart.seed.partition("did not come along")[2] and tie in bench.notices[-1].text
    assert restart.title == "Never touch production."


def test_a_skill_without_hooks_and_a_goal_that_is_met_are_no_tie(home, project):
    bench = Bench(home, project, compact_mid_turn=True)
    load_skill(bench.transcript, "tdd", "Test first.")
    for met in (False, True):
        bench.transcript.row("attachment", attachment={"type": "goal_status", "condition": "All pass.", "met": met})
    assert "Test first." in bench.reach_red()[0].seed


# A step is what the model says and the size of each of its calls' results. Any other item is a prompt.
TEXTS = st.builds(str.__mul__, st.sampled_from(["", "word ", "a\n> b", "日本", "```"]), st.sampled_from([1, 30, 4000]))
CONVERSATIONS = st.lists(TEXTS | st.tuples(TEXTS, st.lists(TEXTS, max_size=3), st.booleans()), max_size=12)


def both_views(conversation):
    """As a History, and as Claude Code gives it to the mod. There a result may stand between two calls of a reply."""
    history, context = History(), []
    for turn, item in enumerate(["Go.", *conversation], 1):
        if isinstance(item, str):
            history.add(en.Prompt(turn, item or "More."))
            context.append(p.Outline("user", item or "More.", [], []))
            continue
        said, outputs, is_streamed = item
        history.add(en.Reply(turn, said or "So."))
        calls = [en.Call(turn, "Bash", "ls", {}, "shell", id=f"{turn}-{n}") for n in range(len(outputs))]
        for entry in (*calls, *(en.Result(turn, call, text) for call, text in zip(calls, outputs, strict=True))):
            history.add(entry)
        asked = [p.Outline("assistant", "", [p.CallOutline(call.id, "Bash")], []) for call in calls]
        given = [p.Outline("user", "", [], [call.id]) for call in calls]
        context.append(p.Outline("assistant", said or "So.", [], []))
        context += [*asked[:2], *given[:1], *asked[2:], *given[1:]] if is_streamed else asked + given
    return history, context


def as_sent(kept, context):
    sent = []
    for each in kept:
        calls = [
            call.id for call in (context[each.whole].calls if each.whole is not None else filter(None, [each.call]))
        ]
        results = context[each.whole].results if each.whole is not None else filter(None, [each.result_of])
        content = [{"type": "tool_use", "id": call} for call in calls]
        content += [{"type": "tool_result", "tool_use_id": call} for call in results]
        if sent and sent[-1]["role"] == each.role:
            content = sent.pop()["content"] + content
        sent.append({"role": each.role, "content": content})
    return sent


@given(CONVERSATIONS, st.sampled_from([2000, 9000]), st.sampled_from([0, 500, 20_000]))
def test_any_briefing_is_within_its_room_well_formed_and_holds_all_that_is_unread(conversation, chars, tail):
    history, context = both_views(conversation)
    renderer = Renderer(history, facts.gather(history), Occasion("", "The end."), WORDING)
    assert len(renderer.as_text(Room(chars), Gauge().estimate)) <= chars
    briefing, _ = renderer.as_messages(Room(chars, tail, 1 << 20), Gauge().estimate)
    kept = messages.build(briefing, context)
    check_shape([*as_sent(kept, context), {"role": "user", "content": []}])
    whole = [context[each.whole] for each in kept if each.whole is not None]
    for unread in history.unread():
        as_message = any(
            unread.call.id in m.results if isinstance(unread, en.Result) else m.text == unread.text for m in whole
        )
        assert as_message or all(line in briefing.story for line in unread.text.splitlines())
