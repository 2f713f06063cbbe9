"""`ctx config set` and `unset`, and the YAML that `ctx doctor` gives to paste."""

import codecs
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wrapclaude.claude.settings import Settings
from wrapclaude.config import editing, layers, policy_file, schema
from wrapclaude.system import files
from wrapclaude.system.errors import UserError

RED = "thresholds.red 90"
CHANGES = [
    ("", f"set {RED}", "thresholds:\n  red: 90\n"),
    ("# 私の", f"set {RED}", "# 私の\nthresholds:\n  red: 90\n"),
    ("---\n# mine\n", f"set {RED}", "---\n# mine\nthresholds:\n  red: 90\n"),
    ("# 🙂\nthresholds:\n  red:   '95'\t# why\n", f"set {RED}", "# 🙂\nthresholds:\n  red:   90\t# why\n"),
    ("thresholds:\n  red: # why\n", f"set {RED}", "thresholds:\n  red: 90 # why\n"),
    ("thresholds: {yellow: 5}  # why\n", f"set {RED}", "thresholds: {yellow: 5, red: 90}  # why\n"),
    ("thresholds: ~ # why\n  # red: 1\n", f"set {RED}", "thresholds: # why\n  red: 90\n  # red: 1\n"),
    (
        "thresholds:\n    yellow: 5  # why\n\n# next\nlink: auto",
        f"set {RED}",
        "thresholds:\n    yellow: 5  # why\n    red: 90\n\n# next\nlink: auto",
    ),
    ("models: {}\n", "set models.a-4.5.thresholds.red 1m", "models: {a-4.5: {thresholds: {red: 1m}}}\n"),
    ("hook_thresholds: 80 # why\n", "set hook_thresholds 60,100", "hook_thresholds: [60, 100] # why\n"),
    ("hook_thresholds:\n- 5 # a\n- 6 # b\n", "set hook_thresholds 7 8", "# a\nhook_thresholds:\n- 7\n- 8 # b\n"),
    ("hook_thresholds:\n- 5\n", "set hook_thresholds []", "hook_thresholds:\n  []\n"),
    (
        "wording:\n  note: >- # why\n    a # b\n\nlink: auto\n",
        "set wording.note Say: #1",
        'wording:\n  # why\n  note: "Say: #1"\n\nlink: auto\n',
    ),
    ("# mine\nthresholds:\n  red: 90\nlink: auto\n", "unset thresholds.red", "# mine\nlink: auto\n"),
    ("thresholds:\n  red: 90  # why\n  yellow: 5\n", "unset thresholds.red", "thresholds:\n  # why\n  yellow: 5\n"),
    ("thresholds: {red: 90, yellow: 5}\n", "unset thresholds.red", "thresholds: {yellow: 5}\n"),
    ("thresholds: {yellow: 5, red: 90}\n", "unset thresholds.red", "thresholds: {yellow: 5}\n"),
    ("link: auto\n", "unset thresholds.red", "link: auto\n"),
]


@pytest.fixture
def mine(home):
    files.user_policy().parent.mkdir(parents=True)
    return files.user_policy()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "command", "after"), CHANGES)
def test_only_the_value_changes(ctx, mine, before, command, after, newline):
    newline = newline if "\n" in before else "\n"
    mine.write_text(before, "utf-8", newline=newline)
    ctx("config", *command.split())
    assert mine.read_bytes().decode() == after.replace("\n", newline)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_encoding_and_its_mark_stay(ctx, mine, encoding):
    mine.write_bytes("\ufefflink: auto # é🙂\r\n".encode(encoding))
    ctx("config", "set", "link", "hooks")
    assert mine.read_bytes() == "\ufefflink: hooks # é🙂\r\n".encode(encoding)


def test_the_file_is_made_and_the_output_says_when_it_applies(ctx):
    assert "within a step" in ctx("config", "set", "handoff.note", "off")
    assert "next launch" in ctx("config", "set", "redact", "off")
    assert "on, the default" in ctx("config", "unset", "redact")
    assert files.user_policy().read_text() == "handoff:\n  note: off\n"


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes are Unix's")
def test_a_link_and_the_permissions_stay(ctx, mine, home):
    (real := home / "dotfile.yaml").write_text("link: auto\n")
    real.chmod(0o664)
    mine.symlink_to(real)
    ctx("config", "set", "link", "hooks")
    assert mine.is_symlink() and real.read_text() == "link: hooks\n" and real.stat().st_mode & 0o777 == 0o664


def test_it_says_when_a_later_file_wins(ctx, project):
    (project / ".wrapclaude.yaml").write_text("thresholds: {red: 70}")
    (project / "extra.yaml").write_text("link: auto")
    assert re.search(r"it is 70%, since .*\.wrapclaude\.yaml overrides", ctx("config", "set", *RED.split()))
    assert "extra.yaml overrides" in ctx("config", "set", "link", "hooks", "--wrap-config", "extra.yaml")
    assert "overrides" not in ctx("config", "set", "link", "hooks")


@pytest.mark.parametrize(
    ("before", "command", "cause"),
    [
        ("", "set thresholds.red 500", "a percentage from 1 to 100"),
        ("", "set threshold.red 90", "Did you mean 'thresholds.red'"),
        ("", "set red 90", "Give thresholds.red or models.NAME.thresholds.red"),
        ("", "set hooks.ContextThreshold x", "Write it in"),
        ("", "set link", "KEY VALUE"),
        ("thresholds: {orange: 92}", f"set {RED}", "must be below"),
        ("link: [", f"set {RED}", "not valid YAML"),
        ("lnk: auto", "unset link", "left as it is"),
        ("thresholds: &all {red: 80}\nmodels: {opus: {thresholds: *all}}", f"set {RED}", "anchor"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_file(ctx, mine, before, command, cause):
    mine.write_text(before)
    with pytest.raises(UserError, match=cause):
        ctx("config", *command.split())
    assert mine.read_text() == before and list(mine.parent.iterdir()) == [mine]


@pytest.mark.parametrize("pattern", [key for key in schema.READERS if key != schema.HOOKS_KEY])
def test_every_key_is_set_and_unset_in_a_copy_of_the_defaults_with_no_comment_lost(ctx, mine, pattern, request):
    text = (request.config.rootpath / "config/default.yaml").read_text("utf-8")
    mine.write_text(text, "utf-8")
    key = editing.key_named(pattern.replace("*", "opus"))
    level = {"yellow": "50", "orange": "70", "red": "90"}.get(key.names[-1], "90")
    for typed in (level, "2500", "off", "hooks"):
        try:
            value = editing.set_value(mine, key, typed)
            break
        except UserError:
            continue
    assert policy_file.read(mine)[key.dotted] == value
    assert editing.unset(mine, key) and key.dotted not in policy_file.read(mine)
    assert sorted(re.findall("#.*", mine.read_text("utf-8"))) == sorted(re.findall("#.*", text))


@given(st.text(min_size=1).filter(str.strip), st.sampled_from([b"", b"wording: {plan: x}", codecs.BOM_UTF8]))
def test_any_text_comes_back_as_it_was_typed(mine, text, before):
    mine.write_bytes(before)
    editing.set_value(mine, editing.key_named("wording.note"), text)
    assert policy_file.read(mine)["wording.note"] == text.strip()


ENTRIES = [
    {"matcher": "80|150k", "hooks": [{"type": "command", "command": "echo 'a: b' # é\n\x1b[2J\u202e", "timeout": 1.5}]},
    {"matcher": None, "hooks": [{"command": "a\xa0b", "args": ["no", 1, True, None]}, {"command": "x", "args": None}]},
    {"matcher": 90, "hooks": [{"type": "prompt", "prompt": "/flush " + "word " * 200}]},
]


@pytest.mark.parametrize("held", ["", "link: auto\n", "hooks: {ContextThreshold: [{hooks: [{command: mine}]}]}\n"])
def test_the_doctors_yaml_gives_the_same_hooks(ctx, home, project, mine, monkeypatch, held):
    def hooks():
        return layers.load(project, None, Settings.read(project).files).policy.hooks

    monkeypatch.setenv("WRAPCLAUDE_CLAUDE", str(home / "no-claude"))
    (settings := home / ".claude/settings.json").write_text(json.dumps({"hooks": {"ContextThreshold": ENTRIES}}))
    mine.write_text(held)
    before, printed = hooks(), ctx("doctor", status=1)
    pasted = re.search(r"^hooks:\n.*?(?=^FAIL)", printed, re.S | re.M)[0]
    assert ("in place of" in printed) == ("hooks" in held) and not re.search("[\x1b\u202e]", printed)
    mine.write_text(pasted if "hooks" in held else held + pasted, "utf-8")
    settings.unlink()
    assert hooks() == before and len(before) >= 5
