"""Files that earlier releases really wrote still open whole. tests/stored/ has one folder for each release's commit."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from wrapclaude.config import layers
from wrapclaude.model.status import Status
from wrapclaude.system import files

STORED = Path(__file__).parents[1] / "stored/a1a8509"
FIRST, SECOND, LAST = "4e10c2fd", "9025ab9c", "eff7b2d4"  # a chain: a handoff at red, and then /handoff with a goal


@pytest.fixture
def transcripts(home, project):
    """Puts the files where they were, but for the project's path."""
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
    shutil.copytree(STORED / "transcripts", folder)
    shutil.copytree(STORED / "overflow", project / ".claude/overflow")
    shutil.copytree(STORED / "state", files.state_folder(""), dirs_exist_ok=True)
    for memo in files.state_folder("sessions").iterdir():
        memo.write_text(memo.read_text().replace("/tmp/example/my project", json.dumps(str(project))[1:-1]))
    return folder


@pytest.mark.parametrize("without", ["nothing", "the earlier transcripts", "the memos"])
def test_a_chain(transcripts, ctx, without):
    if without == "the earlier transcripts":
        for session in (FIRST, SECOND):
            next(transcripts.glob(f"{session}*")).unlink()
    if without == "the memos":
        shutil.rmtree(files.state_folder("sessions"))
    data = json.loads(ctx("summary", LAST, "--json"))
    words = [(each["turn"], each["text"]) for each in data["user_words"]]
    goal = [] if without == "the memos" else [(11, "write the docs")]
    assert words == [(1, "Never touch production."), (4, "Process the shards."), *goal, (13, "And the changelog.")]
    assert ("Chose sqlite for its locking." in data["text"]) == (without != "the memos")
    assert ("ledger.py" in data["text"]) == (without != "the earlier transcripts")


def test_an_archive_is_searched_linked_to_and_saved_again_with_the_same_turns(transcripts, ctx, project):
    assert "turn 1 (the user)" in ctx("recall", "production")
    [first], [second] = (list(project.glob(f".claude/overflow/session-{each}*")) for each in (FIRST, SECOND))
    assert second.name in Path(ctx("archive", LAST).strip()).read_text("utf-8")
    before = first.read_text("utf-8")
    assert Path(ctx("archive", FIRST).strip()) == first
    assert set(before.splitlines()) <= set(first.read_text("utf-8").splitlines())


def test_trust(project):
    shutil.copy(STORED / "policy.yaml", project / ".wrapclaude.yaml")
    assert not layers.load(project).trusted
    [record] = (STORED / "state/trust").iterdir()
    assert record.stem == hashlib.sha256(b"/tmp/example/my project").hexdigest()
    name = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()
    files.write(files.state_folder("trust") / f"{name}.json", record.read_bytes())
    assert layers.load(project).trusted


def test_a_status_and_a_log(transcripts, ctx):
    [status], [log] = (list(files.state_folder(name).iterdir()) for name in ("live", "logs"))
    opened = msgspec.to_builtins(msgspec.json.decode(status.read_bytes(), type=Status))
    assert opened == {"agents": [], "full": None, **json.loads(status.read_bytes())}
    os.utime(log, (0, 0))
    listed = ctx("prune", "--dry-run")
    assert log.name in listed and status.name in listed
