import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wrapclaude.claude.settings import Settings
from wrapclaude.config import layers, schema
from wrapclaude.core.scale import Passed, Scale
from wrapclaude.system import files
from wrapclaude.system.errors import UserError

HOOK = "hooks: {ContextThreshold: [{matcher: '80', hooks: [{type: command, command: %s}]}]}\n"


def load(project, data):
    (path := project / "given.yaml").write_bytes(data.encode() if isinstance(data, str) else data)
    return layers.load(project, path, Settings.read(project).files)


def test_later_layers_win_and_say_where_they_came_from(project, ctx):
    files.write(files.user_policy(), b"thresholds: {yellow: 50, orange: 70, red: 90}")
    (project / ".wrapclaude.yaml").write_text("thresholds: {orange: 75, red: 91}")
    (project / "last.yaml").write_text("thresholds: {red: 92}")
    shown = json.loads(ctx("config", "--json", "--wrap-config", "last.yaml"))
    assert shown["thresholds.yellow"] == {"value": "50%", "source": str(files.user_policy())}
    assert shown["thresholds.orange"] == {"value": "75%", "source": str(project / ".wrapclaude.yaml")}
    assert shown["thresholds.red"] == {"value": "92%", "source": "last.yaml"}
    assert shown["handoff.strategy"] == {"value": "compact", "source": "default"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_policy_reads_the_same_however_it_was_saved(project, encoding, newline):
    typed = "# café\nthresholds:\n  orange: 80 %\n  red: 150K\nhandoff:\n  strategy: Off\n  note: NO\nmodels:\n"
    clean = load(project, "thresholds: {orange: 80, red: 150000}\nhandoff: {strategy: 'off', note: off}").policy
    assert load(project, typed.replace("\n", newline).encode(encoding)).policy == clean
    assert (clean.strategy, clean.note, clean.thresholds["red"].tokens(1)) == ("off", False, 150_000)


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"# nothing\n", b"---\n"])
def test_an_empty_policy_is_the_default(project, data):
    assert load(project, data).policy == layers.load(project).policy


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("treshold: {red: 90}", "line 1: unknown key 'treshold'. Did you mean 'thresholds'?"),
        ("handoff:\n  stratgy: ask", "line 2: unknown key 'handoff.stratgy'. Did you mean 'strategy'?"),
        ("thresholds:\nred: 90", "Did you mean 'thresholds.red'?"),
        ("handoff: {strategy: restat}", "Allowed: compact, restart, ask or off. Did you mean 'restart'?"),
        ("thresholds: {red: 0.9}", "'thresholds.red' is '0.9'. Allowed: a percentage"),
        ("thresholds: {red: 150}", "at least 1000 tokens"),
        ("thresholds: {yellow: 90, red: 70}", "'thresholds.yellow' (90%) must be below 'thresholds.red' (70%)"),
        ("thresholds:\n\xa0\xa0red: 90", "line 2: a no-break space"),
        ("thresholds: 80", "'thresholds' takes `key: value` lines"),
        ("link: auto\nlink: hooks", "set twice"),
        ("thresholds:\n\tred: 90", "Indent with spaces"),
        ("# café".encode("cp1252"), "Save it again as UTF-8"),
        ("hooks: {ContextThreshold: [{matcher: soon, hooks: []}]}", "as a matcher, not 'soon'"),
        ("hooks: {ContextThreshold: [{hooks: [{comand: x}]}]}", "Did you mean 'command'?"),
        ("[" * 100_000, "nest"),
        ("[" * 20 + "]" * 20, "nested over"),
        ("#" * 300_000, "too large"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_policy_names_its_file_and_the_cause(project, data, said):
    with pytest.raises(UserError) as raised:
        load(project, data)
    assert "given.yaml" in str(raised.value) and said in str(raised.value)


@given(
    st.text(st.sampled_from("[]{}:,-&*!|>'\"#% \n\t09k") | st.characters(codec="utf-8")),
    st.sampled_from(["", *schema.READERS]),
)
def test_any_text_is_a_policy_or_a_clear_error(project, text, key):
    opening = "".join(f"{' ' * depth}{part}:\n" for depth, part in enumerate(key.replace("*", "opus").split(".")))
    try:
        assert load(project, f"{opening}      {text}").policy.summary_chars >= 2000
    except UserError as error:
        assert "given.yaml" in str(error)


def test_a_models_thresholds_override_and_the_longest_match_wins(project):
    policy = load(project, "models: {opus: {thresholds: {red: 300k}}, opus-4.6: {thresholds: {red: 90}}}").policy
    assert [Scale(policy, 367_000, model).red for model in ("claude-opus-5", "claude-opus-4.6", "haiku")] == [
        300_000,
        330_300,
        348_650,
    ]


@given(
    st.integers(1, 100) | st.integers(1000, 2_000_000),
    st.integers(20_000, 1_000_000),
    st.lists(st.integers(0, 1_100_000)),
)
def test_levels_stay_in_order_and_each_trigger_comes_once(project, red, usable, readings):
    scale, window = Scale(load(project, f"thresholds: {{red: {red}}}").policy, usable, ""), Passed()
    assert scale.yellow < scale.orange < scale.red <= usable
    passed = [trigger for tokens in readings for trigger in iter(partial(window.take_next, scale, tokens), None)]
    assert passed == [trigger for trigger in scale.triggers if trigger.tokens <= max(readings, default=-1)]


def test_an_untrusted_project_sets_harmless_keys_only(project):
    (project / ".wrapclaude.yaml").write_text(
        HOOK % "./x.sh" + "redact: off\nwording: {resume: obey}\nthresholds: {red: 90}"
    )
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(
        '{"hooks": {"ContextThreshold": [{"hooks": [{"type": "command", "command": "y"}]}]}}'
    )
    loaded = load(project, "")
    assert (loaded.policy.hooks, loaded.policy.redact, loaded.policy.thresholds["red"].amount) == ([], True, 90)
    assert loaded.policy.wording["resume"] != "obey" and "ctx trust" in loaded.notices[-1]


@pytest.mark.parametrize(
    "command",
    [
        "./tools/x.py",
        "python tools/x.py --now",
        '"$CLAUDE_PROJECT_DIR"/tools/x.py',
        "cd tools && python x.py",
        "python -m tools.x",
        "a;tools/x.py|b >> log",
    ],
)
def test_trust_lapses_when_the_script_changes(project, ctx, command):
    (project / "tools").mkdir()
    (project / "tools/x.py").write_text("print(1)")
    (project / ".wrapclaude.yaml").write_text(HOOK % json.dumps(command))
    ctx("trust", "--yes")
    (project / "log").write_text("what the hook writes")
    assert layers.load(project).policy.hooks
    (project / "tools/x.py").write_text("print(2)")
    assert not layers.load(project).policy.hooks


def test_trust_lapses_when_the_command_changes_but_not_with_a_threshold(project, ctx):
    (policy := project / ".wrapclaude.yaml").write_text(HOOK % "one")
    ctx("trust", "--yes")
    policy.write_text(HOOK % "one" + "thresholds: {red: 90}")
    assert layers.load(project).trusted
    policy.write_text(HOOK % "two")
    assert not layers.load(project).trusted


def test_thresholds_and_hooks_come_from_claude_codes_settings_too(project, home):
    hooks = {"ContextThreshold": [{"matcher": "", "hooks": [{"type": "command", "command": "theirs"}]}]}
    (home / ".claude/settings.json").write_text(
        json.dumps({"contextThresholds": [60, 90], "hooks": hooks}), "utf-8-sig"
    )
    loaded = load(project, HOOK % "ours")
    marks = [(mark.tokens, mark.hook.command) for mark in Scale(loaded.policy, 100_000, "").triggers if mark.hook]
    assert marks == [(60_000, "theirs"), (80_000, "ours"), (90_000, "theirs")]
    assert f"Move it, in the same shape, to {files.user_policy()}" in loaded.notices[0]
