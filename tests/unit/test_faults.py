"""In each fault the session goes on, nothing is shed that was not saved, and one line says what happened."""

import errno
import gc
import os
import shutil
import statistics
import sys
import tracemalloc

import pytest
from bench import Bench, Rig, used
from transcripts import Transcript

from wrapclaude.core import session
from wrapclaude.model import actions as a
from wrapclaude.model import events as e

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, sh, or a folder that can be deleted in use")
AUTO_COMPACTION = e.CompactionStarting("auto", replaceable=True)


@pytest.fixture
def bench(home, project):
    return Bench(home, project)


def disk_is_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def broken(*_, **__):
    raise ZeroDivisionError


def kinds(actions):
    return [type(action) for action in actions]


def test_a_full_disk(bench, monkeypatch, project):
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert bench.reach_red() == []
    assert [each.summary for each in bench.send(e.CompactionStarting("auto", replaceable=True))] == [""]
    assert bench.troubles() == ["not_saved"] and "No space left" in bench.notices[-1].text
    assert bench.send(e.Arriving("word " * 100_000)) == []
    assert [path.name for path in (project / ".claude/overflow").iterdir()] == [".gitignore"]


def test_a_disk_that_fills_after_the_turn_was_stopped(bench, monkeypatch):
    assert kinds(bench.send(used(160_000), e.BatchEnded())) == [a.StopTurn]
    bench.transcript.bash("make")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert kinds(bench.send(e.TurnEnded("ended"))) == [a.Submit]


@pytest.mark.parametrize(
    "fault", ["cannot be written", pytest.param("a link", marks=posix), pytest.param("deleted", marks=posix)]
)
def test_a_project_that_cannot_take_the_archive(bench, project, tmp_path, home, fault):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    if fault == "a link":
        (project / ".claude").symlink_to(elsewhere)
    elif fault == "deleted":
        shutil.rmtree(project)
    else:
        (project / ".claude").touch()  # unlike a mode, this stops root too
    [restart] = bench.reach_red()
    [archive] = home.rglob("session-*.md")
    assert "Never touch production." in archive.read_text("utf-8") and str(archive) in restart.seed
    assert bench.troubles() == ["saved_elsewhere"]
    assert not list(elsewhere.iterdir()) and project.exists() == (fault != "deleted")


@posix
@pytest.mark.parametrize(("git", "said"), [(None, "could not be run"), ("#!/bin/sh\n/bin/sleep 600", "did not answer")])
def test_no_git_or_a_git_that_hangs(bench, project, home, monkeypatch, git, said):
    (project / ".git").mkdir()
    monkeypatch.setenv("PATH", str(home))
    if git:
        (home / "git").write_text(git)
        (home / "git").chmod(0o755)
    assert "> Never touch production." in bench.reach_red()[0].seed
    assert bench.troubles() == ["git"] and said in bench.notices[-1].text


def test_a_transcript_that_is_missing(bench):
    bench.new_session()
    bench.transcript.path.unlink()
    bench.send(used(20_000))
    assert bench.reach_red() == [] and "is missing" in bench.notices[-1].text


@pytest.mark.parametrize(
    "content", [b"", b'{"type": "user", "mess', b"x" * 5000 + b"\n"], ids=["truncated", "half-written", "replaced"]
)
def test_a_transcript_that_is_spoilt_after_it_was_read(bench, project, content):
    bench.transcript.path.write_bytes(content)
    assert "> Never touch production." in bench.reach_red()[0].seed
    assert "Never touch production." in next(project.rglob("session-*.md")).read_text("utf-8")


@pytest.mark.parametrize(
    "part",
    [
        "core.topics.Topics.add",
        "core.plan.PlanAndContinue.listen",
        "core.plan.PlanAndContinue.make_due",
        "core.note.Notes.question",
        "core.meter.Meter.line",
        "app.threshold_hooks.run",
        "store.git.checkout",
    ],
)
def test_a_fault_in_one_part_leaves_the_handoff_and_the_history_whole(home, project, monkeypatch, part):
    hook = "hooks: {ContextThreshold: [{matcher: '50', hooks: [{type: command, command: x, args: []}]}]}"
    monkeypatch.setattr("wrapclaude.app.threshold_hooks.run", lambda *_: ("", False, ""))
    bench = Bench(home, project, f"handoff: {{strategy: restart}}\nplan_and_continue: {{at: 50}}\n{hook}", note=True)
    monkeypatch.setattr(f"wrapclaude.{part}", broken)
    bench.transcript.edit("edited.py")
    bench.send(used(151_000), e.BatchEnded())
    [restart] = bench.reach_red()
    assert "edited.py" in restart.seed
    assert bench.troubles() == ["fault"] and any("ZeroDivisionError" in notice.text for notice in bench.notices)


def test_a_fault_at_one_event_costs_only_that_event(bench, monkeypatch):
    monkeypatch.setitem(session.HANDLERS, e.Activity, broken)
    bench.send(e.Activity("idle", 0))
    assert "(restart, through" in bench.send(e.Command("ctx", ""))[0].text
    assert kinds(bench.reach_red()) == [a.Restart] and bench.troubles() == ["fault"]


@pytest.mark.parametrize(("part", "outcome"), [("summary.story.tell", [a.Submit]), ("store.archive.Archive.save", [])])
def test_a_fault_in_the_handoff_itself_lets_the_work_go_on(bench, monkeypatch, part, outcome):
    monkeypatch.setattr(f"wrapclaude.{part}", broken)
    assert kinds(bench.reach_red()) == outcome
    assert bench.send(e.TurnStarted(), used(161_000), e.BatchEnded()) == []
    assert "since one failed" in bench.send(e.Command("ctx", ""))[0].text and "fault" in bench.troubles()


def test_the_log_has_no_conversation_text(bench, home):
    bench.transcript.bash("make PRIVATE", "PRIVATE")
    bench.send(
        e.Prompted("PRIVATE", True),
        e.Command("handoff", "PRIVATE"),
        e.NoteArrived("PRIVATE", 1),
        e.Arriving("PRIVATE " * 99_000),
    )
    bench.reach_red()
    [log] = (path.read_text("utf-8") for path in home.rglob("logs/*"))
    assert '"event":"restart"' in log and "PRIVATE" not in log


def test_memory_is_flat_over_a_long_chain(bench):
    sizes = []
    tracemalloc.start()
    for n in range(30):
        for step in range(75):
            bench.transcript.bash(f"make {n} {step}", f"line {step}\n" * 300)
        assert "> Never touch production." in bench.reach_red()[0].seed
        bench.new_session()
        bench.send(e.ContextFreed(True), e.TurnStarted(), used(25_000))
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # The median, since Python's own tables grow once in a while, by a megabyte or two.
    assert statistics.median(later - earlier for earlier, later in zip(sizes[14:], sizes[16:], strict=False)) < 25_000


def test_esc_in_a_compaction_does_not_count_as_a_handoff_that_freed_nothing(home, project):
    bench = Bench(home, project, "", compact_mid_turn=True)
    bench.send(used(160_000), e.TurnEnded("ended"))
    for _ in range(3):
        assert kinds(bench.send(e.Prompted("Go.", by_user=True), e.TurnStarted())) == [a.CompactMidTurn]
        [replaced] = [each for each in bench.send(AUTO_COMPACTION) if isinstance(each, a.ReplaceContext)]
        assert replaced.briefing.story, "it is not the lean briefing of a second try"
        bench.send(e.TurnEnded("aborted"))


def test_what_claude_codes_compaction_keeps_is_not_taken_for_the_baseline(home, project):
    bench = Bench(home, project, "", compact=False)
    bench.send(used(170_000), AUTO_COMPACTION, e.SessionStarted(bench.transcript.session, "", "", "compact"))
    bench.send(used(156_000))  # the last exchange was a large one
    assert any(each.summary for each in bench.send(used(170_000), e.BatchEnded(), AUTO_COMPACTION))
    assert bench.state.window.gauge.baseline == 20_000 and not bench.troubles()


def test_a_new_session_that_a_dialog_kept_from_starting_leaves_the_briefing_for_the_compaction(home, project):
    bench = Bench(home, project, compact=False)
    assert kinds(bench.reach_red()) == [a.Restart]
    assert kinds(bench.send(e.ContextFreed(took=False))) == [a.Submit]
    assert bench.send(e.TurnStarted(), used(161_000), e.BatchEnded()) == []
    assert "> Never touch production." in bench.send(used(168_000), AUTO_COMPACTION)[-1].summary


def test_a_handoff_that_a_rewind_overtakes_does_not_pause_the_next(bench):
    assert kinds(bench.reach_red()) == [a.Restart]
    assert kinds(bench.send(e.ContextFreed(took=False))) == [a.Compact]
    bench.send(e.ContextSize(40_000), e.ContextFreed(took=False), e.TurnStarted())
    assert kinds(bench.reach_red()) == [a.Restart] and not bench.troubles()


@pytest.mark.parametrize("is_heard_of", [False, True])
def test_no_relaunch_over_a_queued_prompt_that_is_not_on_disk_yet(home, project, is_heard_of):
    rig, transcript = Rig(project, "handoff: {strategy: restart}", link="hooks"), Transcript.of(home, project)
    transcript.user("Go.")
    rig.runner.keys.feed(b"First.\rSecond.\r")
    for prompt in ["First.", "Second."][: 1 + is_heard_of]:
        rig.hook(transcript, "UserPromptSubmit", prompt=prompt)
    assert not rig.link.abilities().restart
    rig.pass_time(3)
    rig.runner.keys.submitted()
    assert rig.link.abilities().restart
    rig.close()


def test_the_several_hooks_of_one_prompt_are_not_taken_for_a_queued_one(home, project):
    rig, transcript = Rig(project, link="hooks"), Transcript.of(home, project)
    for route in ("/hook", "/part/0"):
        rig.hook(transcript, "UserPromptSubmit", route, prompt="Go.")
    assert rig.link.abilities().restart
    rig.close()
