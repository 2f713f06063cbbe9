"""The manual's examples are run, and its reference is complete."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from transcripts import Transcript

from wrapclaude import commands
from wrapclaude.app import threshold_hooks
from wrapclaude.config import layers, schema
from wrapclaude.core.receipt import Receipt
from wrapclaude.summary.render import Kept

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
MANUAL = "\n".join(PAGES.values())
POLICIES = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S) + [
    path.read_text("utf-8") for path in ROOT.glob("examples/*.yaml")
]
# The demo and the doctor are run by the end-to-end tests, and --watch does not end.
COMMANDS = set(
    re.findall(r"^ *wrapclaude ctx (?!demo|doctor|VERB|.*--watch)(.*?)(?:  .*)?$", MANUAL + commands.EXAMPLES, re.M)
)


PRINTS = {
    "summary": "Never log card numbers",
    "recall": r"turn \d+ \(",
    "replay": r"4 steps, peak 22k|3f9c1a52 +4 +22k",
    "config": "^Set ",
    "prune": "This will delete 2 files|Nothing to delete",
}


def sample_session(home, project):
    t = Transcript.of(home, project, "3f9c1a52-0000-4000-8000-000000000000")
    t.cwd = "/srv/shop"
    t.user("Add retry with backoff to the payment client. Never log card numbers.")
    t.tool("Read", {"file_path": "/srv/shop/payments/client.py"}, "12→def charge_card(order_id, amount_cents):")
    t.reply("I chose our own loop rather than a library, because the gateway's Retry-After header must win.")
    t.edit("payments/client.py", "pass", "def with_backoff(call):\n    ...")
    t.bash("pytest tests/test_client.py", "Exit code 1\nFAILED test_gives_up - TimeoutError", failed=True)
    return t


@pytest.mark.parametrize("text", POLICIES, ids=range(len(POLICIES)))
def test_each_policy_is_valid_and_changes_something(project, text):
    (path := project / "example.yaml").write_text(text, "utf-8")
    assert layers.load(project, path).policy != layers.load(project).policy


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_each_command_runs(home, project, ctx, command):
    sample_session(home, project)
    (project / "stricter.yaml").write_text("thresholds: {red: 90}")
    ctx("archive")
    assert re.search(PRINTS[command.split()[0]], ctx(*shlex.split(command)))


def test_the_sample_summary_is_what_is_written(home, project, ctx):
    written = ctx("summary", sample_session(home, project).path)
    sample = re.search(r"```text\n(# Where this work stands.*?)```", MANUAL, re.S)[1]
    assert sample in written


@pytest.mark.skipif(sys.platform == "win32", reason="that example is for sh")
def test_the_notification_example_notifies(project, home, monkeypatch):
    (home / "notify-send").write_text('#!/bin/sh\necho "$2" > notified')
    (home / "notify-send").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    hook = layers.load(project, ROOT / "examples/desktop-notification.yaml").policy.hooks[0]
    assert threshold_hooks.run(hook, {"usage_percent": 81.5}, project) == threshold_hooks.Outcome()
    assert (project / "notified").read_text() == "Context is 81% full\n"


def test_every_key_and_verb_is_documented_and_every_link_leads_somewhere():
    reference = PAGES[ROOT / "docs/policy.md"]
    assert [key for key in schema.READERS if f"`{key}`" not in reference and "*" not in key] == []
    assert [verb for verb in commands.VERBS if f"ctx {verb}" not in PAGES[ROOT / "docs/commands.md"]] == []
    links = [path.parent / link for path, text in PAGES.items() for link in re.findall(r"\]\(([\w./-]+)[)#]", text)]
    assert [link for link in links if not link.exists()] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page, flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_to_a_section_finds_its_heading():
    broken = [
        f"{path.name}: {page}#{anchor}"
        for path, text in PAGES.items()
        for page, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", text)
        if anchor not in anchors((path.parent / page if page else path).read_text("utf-8"))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[ROOT / "README.md"]
    assert [path.name for path in ROOT.glob("docs/*.md") if f"](docs/{path.name}) |" not in readme] == []


def test_the_readmes_receipt_is_worded_as_a_real_one():
    shown = re.search(r"Handed off: (.*\n.*)", PAGES[ROOT / "README.md"])[1].split()
    receipt = Receipt(163_000, 59_000, Kept(prompts=1, pins=0, skills=0, steps=7), "")
    assert shown == receipt.line(shown[-1]).split()
