"""The model's recall tool, and the index that it shares with `ctx recall`."""

import json
import re
import sqlite3
from pathlib import Path

import pytest
from bench import Bench, Rig, used
from transcripts import Transcript

from wrapclaude.app.recall import PAGE_CHARS
from wrapclaude.model import events as e

SECRET = "the NEEDLE setting is postgres://app:devpass@localhost/app"


@pytest.fixture
def bench(home, project):
    bench = Bench(home, project, recall=True)
    bench.transcript.bash("cat settings", f"before\n{SECRET}\nafter")
    return bench


def recall(bench, **asked):
    return bench.send(e.RecallAsked(**asked))[0].text


def restart(bench):
    bench.reach_red()
    bench.new_session()
    bench.send(e.ContextFreed(True), e.TurnStarted(), used(25_000))


@pytest.mark.parametrize("asked", [{"query": "needle settings"}, {"turns": "2"}, {"turns": "1, 2-3"}])
def test_the_original_comes_back_through_a_chain_though_what_is_stored_is_redacted(bench, home, asked):
    for _ in range(2):
        restart(bench)
        bench.transcript.bash("make")
    assert SECRET in recall(bench, **asked)
    assert not any(b"devpass" in path.read_bytes() for path in home.rglob("*.sqlite"))


@pytest.mark.parametrize("asked", [{"query": "needle"}, {"turns": "2"}])
def test_once_the_transcript_is_gone_the_archive_answers_and_says_that_it_is_redacted(bench, asked):
    first = bench.transcript
    restart(bench)
    first.path.unlink()
    answer = recall(bench, **asked)
    assert "app:[REDACTED]@localhost" in answer and "secrets may be replaced" in answer


def test_another_conversation_is_searched_only_when_asked_for(bench, home, project, ctx):
    (other := Transcript.of(home, project)).user("The ELSEWHERE switch is off.")
    ctx("archive", other.session)
    assert "Nothing matches" in recall(bench, query="elsewhere")
    assert "ELSEWHERE switch" in recall(bench, query="elsewhere", whole_project=True)


def test_a_rewound_turn_is_not_recalled(bench, ctx):
    t, fork = bench.transcript, bench.transcript.last
    t.user("Try the MISTAKEN way.")
    t.last = fork
    t.user("Try the other way.")
    restart(bench)
    assert "MISTAKEN" not in recall(bench, query="mistaken") + recall(bench, turns="1-4")


def test_pages_are_bounded_and_add_up_to_the_whole(bench):
    bench.transcript.bash("dump", whole := "".join(f"row {n}\n> not the user\n" for n in range(3000)))
    pages = [recall(bench, turns="3", page=page) for page in range(1, 6)]
    assert all(len(page) < PAGE_CHARS + 300 for page in pages) and "only 4 pages" in pages[4]
    bodies = [re.sub(r"\A```\n", "", page.partition("\n\n")[2]) for page in pages[:4]]
    assert whole in "".join(bodies) and all(page.partition("\n\n")[2].startswith("```\n") for page in pages[1:4])


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({}, "Give `query`"), ({"turns": "../notes"}, "takes numbers"), ({"turns": "9-2"}, "the earlier number"),
        ({"turns": "1-999999999"}, "1 to 200"), ({"turns": "77"}, "no turn 77"),
        ({"query": '" OR NEAR( * \0 \ud83d'}, "Nothing matches"),
    ],
)  # fmt: skip
def test_a_bad_call_is_told_what_to_give(bench, asked, said):
    restart(bench)
    assert said in recall(bench, **asked) and bench.troubles() == ["not_carried"]


@pytest.mark.parametrize("query", ["half even", "roundHalfEven", "rounding", "四捨五入", "arrondi a l'unite"])
def test_words_are_found_in_any_of_their_forms(bench, query):
    bench.transcript.reply("roundHalfEven は税を四捨五入します, arrondi à l'unité.")
    restart(bench)
    assert "## Turn 3, Claude's reply" in recall(bench, query=query)


@pytest.mark.parametrize("damage", ["noise", "another format"])
def test_the_index_follows_a_growing_archive_and_is_made_again_when_damaged(bench, home, ctx, damage):
    for word in ("first", "second"):
        bench.transcript.user(f"The {word} marker.")
        archive = Path(ctx("archive").strip())
        assert archive.name in ctx("recall", word)
    [index] = home.rglob("*.sqlite")
    if damage == "noise":
        index.write_bytes(b"noise" * 1000)
    else:
        (database := sqlite3.connect(index)).execute("PRAGMA user_version = 99")
        database.close()
    assert len(ctx("recall", "marker", "--json").splitlines()) == 2


def test_through_hooks_it_is_served_by_mcp_and_no_other_tool_is_allowed(home, project):
    hooks, t = Rig(project, link="hooks"), Transcript.of(home, project)
    t.user("Never touch production.")
    hooks.hook(t, "UserPromptSubmit", prompt="More.")
    tool, _ = hooks.ask("/mcp", {"id": 1, "method": "tools/list"})["result"]["tools"]
    answer = hooks.ask("/mcp", {"id": 2, "method": "tools/call", "params": {"arguments": {"turns": 1}}})
    assert tool["name"] == "recall" and "> Never touch production." in answer["result"]["content"][0]["text"]
    assert "allow" in json.dumps(hooks.hook(t, "PreToolUse", tool_name="mcp__plugin_wrapclaude_wrapclaude__recall"))
    assert hooks.hook(t, "PreToolUse", tool_name="mcp__plugin_wrapclaude_wrapclaude__recall_and_delete") == ""
    hooks.close()
