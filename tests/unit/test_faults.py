"""In each fault the session goes on, nothing is shed that was not saved, and one line says what happened."""

import errno
import gc
import os
import shutil
import sys
import tracemalloc

import pytest
from transcripts import Transcript

from wrapclaude.config import layers
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.session.journal import Journal
from wrapclaude.supervisor import Supervisor

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, sh, or a folder that can be deleted in use")


class Bench:
    """A supervisor, with this as its link."""

    name, headless = "bench", False

    def __init__(self, home, project):
        self.home, self.project, self.notices = home, project, []
        (project / ".wrapclaude.yaml").write_text("handoff: {strategy: restart}")
        self.supervisor = Supervisor(layers.load(project), self, None, Journal())
        self.emit(e.Limits(167_000, 200_000, "claude-test"))
        self.new_session()
        self.transcript.user("Never touch production.")
        self.emit(e.TurnStarted(), r.Sent(0), r.Usage(0, 20_000, 10))

    def abilities(self):
        return e.Abilities(restart=True, compact=True)

    def new_session(self):
        self.transcript = Transcript.of(self.home, self.project)
        self.emit(e.SessionStarted(self.transcript.session, str(self.transcript.path), str(self.project), "clear"))

    def emit(self, *events):
        actions = [action for event in events for action in self.supervisor.handle(event)]
        self.supervisor.settle()
        self.notices += [action.text for action in actions if isinstance(action, e.Notice)]
        return [action for action in actions if not isinstance(action, e.Notice | e.Show)]

    def reach_red(self):
        actions = self.emit(r.Sent(0), r.Usage(0, 160_000, 10), e.BatchEnded())
        return self.emit(e.TurnEnded("ended")) if actions else []

    def troubles(self):
        return [
            line for line in self.notices if not line.startswith(("Context filling", "Approaching limit", "Handed off"))
        ]


@pytest.fixture
def bench(home, project):
    return Bench(home, project)


def disk_is_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk(bench, monkeypatch, project):
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert bench.reach_red() == []
    assert bench.emit(e.Compacting(by_user=False, replaceable=True))[0].summary == ""
    assert len(bench.troubles()) == 1 and "No space left" in bench.troubles()[0]
    assert bench.emit(e.Arriving("word " * 100_000)) == []
    assert [path.name for path in (project / ".claude/overflow").iterdir()] == [".gitignore"]


def test_a_disk_that_fills_after_the_turn_was_stopped(bench, monkeypatch):
    assert isinstance(bench.emit(r.Sent(0), r.Usage(0, 160_000, 10), e.BatchEnded())[0], e.Stop)
    bench.transcript.bash("make")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert [type(action) for action in bench.emit(e.TurnEnded("ended"))] == [e.Submit]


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
    assert len(bench.troubles()) == 1 and not list(elsewhere.iterdir()) and project.exists() == (fault != "deleted")


@posix
@pytest.mark.parametrize(("git", "said"), [(None, "could not be run"), ("#!/bin/sh\n/bin/sleep 600", "did not answer")])
def test_no_git_or_a_git_that_hangs(bench, project, home, monkeypatch, git, said):
    (project / ".git").mkdir()
    monkeypatch.setenv("PATH", str(home))
    if git:
        (home / "git").write_text(git)
        (home / "git").chmod(0o755)
    assert "> Never touch production." in bench.reach_red()[0].seed
    assert len(bench.troubles()) == 1 and said in bench.troubles()[0]


def test_a_transcript_that_is_missing(home, project):
    bench = Bench(home, project)
    bench.new_session()
    bench.transcript.path.unlink()
    assert bench.reach_red() == [] and "is missing" in bench.troubles()[0]


def test_a_transcript_that_is_late_is_made_up_for_by_the_rows_that_were_seen(bench):
    bench.emit(e.Row({"type": "user", "uuid": "late", "message": {"content": "Not on disk yet."}}))
    assert "> Not on disk yet." in bench.reach_red()[0].seed


@pytest.mark.parametrize(
    "content", [b"", b'{"type": "user", "mess', b"x" * 5000 + b"\n"], ids=["truncated", "half-written", "replaced"]
)
def test_a_transcript_that_is_spoilt_after_it_was_read(bench, project, content):
    bench.transcript.path.write_bytes(content)
    assert "> Never touch production." in bench.reach_red()[0].seed
    assert "Never touch production." in next(project.rglob("session-*.md")).read_text("utf-8")


@pytest.mark.parametrize(
    "broken",
    [
        "handoff.summary.build",
        "handoff.archive.Archive.save",
        "context.meter.Meter.due",
        "session.offers.Offers.review",
        "handoff.git.checkout",
        "context.meter.Meter.line",
    ],
)
def test_an_exception_anywhere(bench, monkeypatch, broken):
    monkeypatch.setattr(f"wrapclaude.{broken}", lambda *_, **__: 1 / 0)
    kinds = [type(action) for action in bench.reach_red()]
    assert kinds in ([], [e.Submit], [e.Restart] if broken.endswith("line") else [])
    bench.emit(e.Activity("idle", 0))
    assert len(bench.troubles()) == 1 and "ZeroDivisionError" in bench.troubles()[0]


def test_the_log_has_no_conversation_text(bench, home):
    bench.transcript.bash("make PRIVATE", "PRIVATE")
    bench.emit(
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
    for n in range(45):
        for step in range(40):
            bench.transcript.bash(f"make {n} {step}", f"line {step}\n" * 300)
        assert "> Never touch production." in bench.reach_red()[0].seed
        bench.new_session()
        bench.emit(e.Shed(True), e.TurnStarted(), r.Sent(0), r.Usage(0, 25_000, 10))
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[15] < 150_000
