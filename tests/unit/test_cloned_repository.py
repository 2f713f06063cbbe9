"""A repository runs nothing through us: not a program that it holds, nor one that its git config names."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from wrapclaude.app import threshold_hooks
from wrapclaude.claude import program, sessions
from wrapclaude.model.policy import Hook
from wrapclaude.store.git import Unavailable, checkout
from wrapclaude.system import processes
from wrapclaude.system.errors import UserError

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs scripts as programs")
needs_git = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("git"), reason="needs git and sh")
EXE = ".exe" if sys.platform == "win32" else ""
OTHER_PROGRAMS = "filter.x.smudge core.fsmonitor core.pager pager.status diff.external diff.x.textconv diff.x.command"
LONG_AGO = "2001-01-01T00:00:00+00:00"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("wrapclaude.store.git.SECONDS", 30)


@pytest.fixture
def trap(home):
    """A program that leaves `ran` beside itself."""
    (path := home / "trap").write_text(f"#!/bin/sh\n: > {home}/ran\n")
    path.chmod(0o755)
    return path


def ran(trap):
    return trap.with_name("ran").exists()


def git(*arguments, cwd=".", given=None):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    done = subprocess.run(["git", *identity, *arguments], cwd=cwd, input=given or b"", capture_output=True, check=True)
    return done.stdout.decode()


def repository(folder, attributes="* filter=x diff=x"):
    """Its same.txt has a new time and its old text, which makes git compare the text."""
    folder.mkdir(exist_ok=True)
    for name, text in {".gitattributes": attributes, "same.txt": "same", "edited.txt": "old"}.items():
        (folder / name).write_text(text)
        os.utime(folder / name, (1e9, 1e9))
    git("init", "-b", "topic", cwd=folder)
    git("add", ".", cwd=folder)
    git("commit", "-m", "First", cwd=folder)
    os.utime(folder / "same.txt")
    return folder


def uncommitted(project):
    found = checkout(project, LONG_AGO).uncommitted
    return {Path(path).relative_to(project).as_posix(): how for path, how in found.items()}


@pytest.mark.parametrize("entry", ["", ".", "tools", "./tools"])
def test_a_program_is_found_in_absolute_folders_alone(project, home, monkeypatch, entry):
    for folder in (project, project / "tools", home):
        folder.mkdir(exist_ok=True)
        (folder / f"tool{EXE}").touch(0o755)
    monkeypatch.setenv("PATH", f"{entry}{os.pathsep}{home}")
    assert list(processes.on_path("tool")) == [home / f"tool{EXE}"]


def test_npms_claude_is_not_run_by_the_repositorys_node(project, home, monkeypatch):
    (script := home / "node_modules/@anthropic-ai/claude-code/cli.js").parent.mkdir(parents=True)
    for path in (script, home / "claude.cmd", project / f"node{EXE}"):
        path.touch(0o755)
    monkeypatch.setenv("WRAPCLAUDE_CLAUDE", str(home / "claude.cmd"))
    monkeypatch.setenv("PATH", f".{os.pathsep}{home}")
    with pytest.raises(UserError, match="no `node` on PATH"):
        program.find()
    (home / f"node{EXE}").touch(0o755)
    assert program.find().command == [str(home / f"node{EXE}"), str(script)]


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_windows_does_not_take_git_or_a_shell_from_the_current_folder(project, home, monkeypatch):
    for name in ("git.exe", "pwsh.exe", "powershell.exe", "bash.exe", "tool.exe"):
        shutil.copy(os.environ["COMSPEC"], project / name)
    (project / ".git").mkdir()
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", "bash.exe")
    assert Path(processes.in_shell("")[0]).is_relative_to(os.environ["SYSTEMROOT"])
    with pytest.raises(Unavailable, match="could not be run"):
        checkout(project, LONG_AGO)
    assert "could not be started" in threshold_hooks.run(Hook(None, "tool", args=("/c", "echo")), {}, project).trouble
    monkeypatch.chdir(home)  # but one that is named by its path is taken from the project's folder
    assert threshold_hooks.run(Hook(None, "./tool.exe", args=("/c", "echo", "hi")), {}, project).text == "hi"


@posix
@pytest.mark.parametrize("path", ["", ".", ":/nowhere"])
def test_a_relative_path_entry_runs_nothing(project, trap, monkeypatch, path):
    for name in ("git", "wslpath", "notify"):
        shutil.copy(trap, project / name)
    (project / ".git").mkdir()
    monkeypatch.setenv("PATH", path)
    with pytest.raises(Unavailable):
        checkout(project, LONG_AGO)
    with pytest.raises(UserError):
        sessions.find("C:\\session.jsonl", project)
    for hook in (Hook(None, "notify", args=()), Hook(None, "notify")):
        assert threshold_hooks.run(hook, {}, project).trouble
    assert not ran(trap)
    assert threshold_hooks.run(Hook(None, "./notify", args=()), {}, project) == threshold_hooks.Outcome()
    assert ran(trap)  # since the user named it by its path


def test_nothing_else_searches_for_a_program():
    sources = Path(processes.__file__).parents[1].rglob("*.py")
    searches = re.compile(r"shutil\.which\(|shell=True|os\.(?:system|popen|exec[lv]p)|subprocess\.\w+\(\s*\[\"")
    assert [path.name for path in sources if searches.search(path.read_text("utf-8"))] == []


@needs_git
@pytest.mark.parametrize("kind", ["clean", "process"])
@pytest.mark.parametrize("place", ["config", "included", "worktree", "submodule", "unlisted submodule"])
def test_a_program_that_the_config_names_is_not_run(project, trap, kind, place):
    folder, where = repository(project), []
    if "submodule" in place:
        folder = repository(project / "inner")
        git(*(["submodule", "add", "./inner"] if place == "submodule" else ["add", "inner"]))
        git("commit", "-m", "Second")
    elif place == "included":
        git("config", "includeIf.onbranch:topic.path", "more")
        where = ["--file", ".git/more"]
    elif place == "worktree":
        git("config", "extensions.worktreeConfig", "true")
        where = ["--worktree"]
    for key in (f"filter.x.{kind}", *OTHER_PROGRAMS.split()):
        git("config", *where, key, str(trap), cwd=folder)
    git("config", *where, "filter.x.required", "true", cwd=folder)
    (folder / "edited.txt").write_text("longer")
    checkout(project, LONG_AGO)
    assert not ran(trap)
    assert uncommitted(project)["inner" if "submodule" in place else "edited.txt"] == "modified"


@needs_git
@pytest.mark.parametrize("name", [b"", b"Dotted.Name", "café".encode(), b"a=b", b"\xff"])
def test_a_filter_with_an_odd_name_is_not_run(project, trap, monkeypatch, name):
    repository(project, "")
    (project / ".git/info/attributes").write_bytes(b"* filter=" + name)
    git("config", b"filter." + name + b".clean", str(trap))
    monkeypatch.setenv("GIT_CONFIG", os.devnull)
    if name in (b"a=b", b"\xff"):
        with pytest.raises(Unavailable, match="cannot be turned off"):
            uncommitted(project)
    else:
        assert uncommitted(project) == {}
    assert not ran(trap)


@needs_git
def test_no_hook_signature_check_or_fetch_is_run(project, trap):
    repository(project)
    shutil.copy(trap, project / ".git/hooks/post-index-change")
    head, _, message = git("cat-file", "commit", "HEAD").partition("\n\n")
    signed = f"{head}\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n{message}"
    git("update-ref", "HEAD", git("hash-object", "-w", "-t", "commit", "--stdin", given=signed.encode()).strip())
    tree = git("rev-parse", "HEAD^{tree}").strip()
    settings = {"log.showSignature": "true", "gpg.program": trap, "remote.origin.promisor": "true"}
    settings |= {"hook.x.command": trap, "hook.x.event": "post-index-change", "protocol.file.allow": "always"}
    for key, value in (settings | {"remote.origin.url": project, "remote.origin.uploadpack": trap}).items():
        git("config", key, str(value))
    assert checkout(project, LONG_AGO).commits[0].endswith(" First")
    (project / ".git/objects" / tree[:2] / tree[2:]).unlink()
    checkout(project, LONG_AGO)
    assert not ran(trap)


@needs_git
def test_a_filtered_file_is_called_modified_only_if_that_is_certain(project):
    git("config", "--global", "filter.x.clean", "tr a-z A-Z")
    repository(project, "*.txt filter=x")
    for name in ("untouched.txt", "plain.md"):
        (project / name).write_text("text")
        os.utime(project / name, (1.5e9, 1.5e9))
        git("add", name)
    git("commit", "-m", "Second")
    os.utime(project / ".git/index", (1.5e9, 1.5e9))  # as after a checkout, when git cannot trust the times
    os.utime(project / "same.txt", (2e9, 2e9))
    (project / "edited.txt").write_text("longer")
    (project / "plain.md").write_text("TEXT")
    assert uncommitted(project) == {"edited.txt": "modified", "plain.md": "modified", "same.txt": "possibly modified"}


@needs_git
@pytest.mark.parametrize("ignore", ["none", "untracked", "dirty", "all"])
@pytest.mark.parametrize("change", ["nothing", "new file", "edit", "commit", "nested edit"])
def test_a_submodule_is_reported_as_git_reports_it(project, ignore, change):
    inner = repository(repository(project) / "inner")
    repository(inner / "nested")
    for folder, name in ((inner, "nested"), (project, "inner")):
        git("submodule", "add", f"./{name}", cwd=folder)
        git(
            "config",
            "--file",
            ".gitmodules",
            f"submodule.{name}.ignore",
            ignore if name == "inner" else "none",
            cwd=folder,
        )
        git("commit", "-am", "Second", cwd=folder)
    if name := {"new file": "new.txt", "edit": "edited.txt", "nested edit": "nested/edited.txt"}.get(change):
        (inner / name).write_text("longer")
    if change == "commit":
        git("commit", "--allow-empty", "-m", "Third", cwd=inner)
    assert list(uncommitted(project)) == [line[3:] for line in git("status", "--porcelain").splitlines()]
