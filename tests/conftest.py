import os

import pytest
from hypothesis import HealthCheck, settings
from transcripts import Transcript

# Seeded and quick. FUZZ=20000 makes a fuzz run of the same properties.
settings.register_profile(
    "ours", max_examples=int(os.environ.get("FUZZ", 200)), derandomize="FUZZ" not in os.environ, database=None,
    deadline=None, suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("ours")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the home folder, the settings or the credentials of whoever runs it."""
    home = tmp_path / "home"
    (home / ".claude").mkdir(parents=True)
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE", "ANTHROPIC", "WRAPCLAUDE", "DISABLE_")):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home))
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    (project := tmp_path / "my café").mkdir()
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def t(home, project):
    """A transcript of this project, with its first prompt."""
    transcript = Transcript.of(home, project)
    transcript.user("Never touch production.")
    return transcript


@pytest.fixture
def ancestors(monkeypatch):
    """The processes above this one: none, unless a test adds some, even if pytest was started by Claude Code."""
    from wrapclaude.system import processes

    found = []
    monkeypatch.setattr(processes, "ancestors", lambda: found)
    return found


@pytest.fixture
def ctx(capsys, project, ancestors):
    """Runs a verb, and returns what it printed."""
    from wrapclaude import commands

    def run(*arguments, status=0):
        assert commands.main(list(map(str, arguments))) == status
        return capsys.readouterr().out

    return run
