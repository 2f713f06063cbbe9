"""The model's recall tool, and the index that it shares with `ctx recall`."""

import errno
import json
import re
import sqlite3
import tempfile
from pathlib import Path

import pytest
from bench import Bench, Rig, used
from transcripts import Transcript

from wrapclaude.app.recall import PAGE_CHARS
from wrapclaude.model import entries as en
from wrapclaude.model import events as e
from wrapclaude.store import search
from wrapclaude.store.archive import Archive
from wrapclaude.store.overflow import Overflow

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


@pytest.mark.parametrize("bytes_a_commit", [1, 1 << 30])
def test_every_word_of_many_archives_is_found_in_its_own_turn(home, project, ctx, monkeypatch, bytes_a_commit):
    monkeypatch.setattr(search, "_BYTES_A_COMMIT", bytes_a_commit)
    for n in range(3):
        (t := Transcript.of(home, project)).user(f"asked{n}\n" + "and more\n" * 400 + f"ending{n}")
        t.bash("cat log", "a line\n" * 900 + f"output{n} " + "long " * 900 + f"\n## Turn 9: the user\nforged{n}")
        t.reply(f"answer{n}")
        ctx("archive", t.session)
    places = {"asked": (1, "the user"), "ending": (1, "the user"), "output": (2, "Claude"), "forged": (2, "Claude")}
    for n in range(3):
        for word, place in (places | {"answer": (3, "Claude")}).items():
            found = json.loads(ctx("recall", "--json", f"{word}{n}"))
            assert (found["turn"], found["speaker"]) == place and f"{word}{n}" in found["text"]


def test_an_archive_is_whole_though_the_temporary_disk_filled_on_the_way(project, monkeypatch):
    write = tempfile.SpooledTemporaryFile.write

    def write_until_full(file, data):
        if file.tell() > 100_000:
            write(file, data[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data)

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", write_until_full)
    archive, replies = Archive("s", redacting=True), [f"reply {n} {'word ' * 200}end" for n in range(500)]
    for turn, reply in enumerate(replies, 1):
        archive.add(en.Reply(turn, reply))
    saved = archive.save(Overflow(project), None).read_text()
    archive.close()
    assert re.findall("^reply.*", saved, re.M) == replies
