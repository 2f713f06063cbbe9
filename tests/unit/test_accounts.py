"""An organisation's settings and data rules, and the user's own files, as Claude Code would take them."""

import json
import plistlib
import sys

import pytest
from bench import Rig
from test_links import COMPLETE, MEASURED, batch, greeting, orders, result
from transcripts import Transcript

from wrapclaude.claude import managed
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.link import Request
from wrapclaude.claude.quirks import OLDEST, Quirks
from wrapclaude.claude.settings import Settings
from wrapclaude.config import layers


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(managed, "FOLDER", tmp_path / "etc")
    monkeypatch.setattr(managed, "PROFILES", tmp_path / "profiles")
    monkeypatch.setattr(managed.getpass, "getuser", lambda: "me")


def test_the_first_source_of_managed_settings_is_the_only_one_used(home):
    plist = "com.anthropic.claudecode.plist"
    sources = [
        put(home / ".claude/remote-settings.json", {"server": 1}),
        put(managed.PROFILES / "me" / plist, plistlib.dumps({"user": 1}, fmt=plistlib.FMT_BINARY)),
        put(managed.PROFILES / plist, plistlib.dumps({"device": 1})),
        put(managed.FOLDER / "managed-settings.d/a.json", {"file": 1}),
    ]
    for path, key in zip(sources, ("server", "user", "device", "file"), strict=True):
        assert managed.settings('{"host": 1}') == {key: 1}
        path.write_text("<damaged")
    assert managed.settings('{"host": 1}') == {"host": 1} and managed.settings(None) == {}


@pytest.mark.skipif(sys.platform != "win32", reason="needs a registry")
def test_managed_settings_come_from_the_registry(monkeypatch):
    import winreg

    ours, open_key = r"SOFTWARE\wrapclaude-test", winreg.OpenKey
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, ours) as key:
        winreg.SetValueEx(key, "Settings", 0, winreg.REG_SZ, '{"disableSideloadFlags": true}')
    monkeypatch.setattr(winreg, "OpenKey", lambda hive, _: open_key(hive, ours))  # not the user's real policy
    try:
        assert managed.settings(None) == {"disableSideloadFlags": True}
    finally:
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, ours)


@pytest.mark.parametrize(
    ("login", "expected"), [("claude_team", True), ("claude_enterprise", True), ("claude_max", False)]
)
def test_a_company_login_is_expected_to_bring_the_guard(home, login, expected):
    put(home / ".claude.json", {"oauthAccount": {"organizationType": login}})
    assert managed.expects_guard({}) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="there Claude Code keeps the local file where it was started")
def test_the_local_file_at_the_repositorys_root_wins_in_a_subfolder(project, home):
    for root in (project, home):
        (root / ".git").mkdir()
        put(root / ".claude/settings.local.json", {"model": "root"})
        put(root / "sub/.claude/settings.local.json", {"model": "sub", "language": "fr"})
    found = Settings.read(project / "sub")
    assert (found.get("model"), found.get("language")) == ("root", "fr")
    assert Settings.read(project / "sub", quirks=Quirks.of(OLDEST)).get("model") == "sub"
    assert Settings.read(home / "sub").get("model") == "sub"


def test_restricted_takes_nothing_from_the_users_or_the_projects_files(project, home):
    put(home / ".claude/settings.json", {"model": "user"})
    put(project / ".claude/settings.json", {"model": "project"})
    (project / ".wrapclaude.yaml").write_text("handoff: {strategy: off}")
    found = Settings.read(project, Arguments(["--restricted", "--settings", '{"language": "fr"}']))
    assert (found.get("model"), found.get("language")) == (None, "fr")
    assert layers.load(project, is_restricted=True).policy.strategy == "compact"


@pytest.fixture
def t(home, project):
    return Transcript.of(home, project)


@pytest.fixture
def mod(project):
    yield (rig := Rig(project, "handoff: {strategy: restart}"))
    rig.close()


@pytest.mark.parametrize("known_at", ["hello", "measured"])
def test_under_zero_retention_there_is_a_handoff_and_nothing_is_stored(mod, t, home, project, known_at):
    rules = {"dataRules": ["zdr"]}
    answers = [mod.from_mod(*(each | rules if each["type"] == known_at else each for each in greeting(t)))]
    t.user("Never touch production.")
    huge = result("r", "one", "Never touch production. " * 40_000) | {"step": {}}
    for message in (
        batch(t, 20_000),
        MEASURED | rules,
        {"type": "note", "text": "", "usage": {}},
        huge,
        batch(t, 160_000),
    ):
        answers.append(mod.from_mod(message))
    [restart] = orders(mod.from_mod(COMPLETE), "restart")
    assert "> Never touch production." in restart["text"] and "No archive is kept" in restart["text"]
    told = [order["text"] for answer in answers for order in orders(answer, "notice")]
    assert [line for line in told if "store" in line or "save" in line] == [
        "This account is under zero data retention, so wrapclaude stores nothing of this conversation."
    ]
    written = [path for top in (home, project) for path in top.rglob("*") if path.is_file()]
    assert [path for path in written if b"Never touch" in path.read_bytes()] == [t.path]


def test_a_second_mod_is_answered_only_if_it_was_loaded_in_our_session(mod, t):
    def hello_from(session):
        body = {"instance": "two", "session": session, "events": [{"type": "hello"}]}
        return mod.call(mod.link.answer(Request("/mod", json.dumps(body).encode())))

    mod.from_mod(*greeting(t))
    assert hello_from("a-teammates") is None
    assert orders(json.loads(hello_from(t.session)), "show")
