import json

import pytest
from transcripts import Transcript

from wrapclaude.core.topics import Topics
from wrapclaude.model import entries as en


@pytest.fixture
def t(project):
    transcript = Transcript(project)
    for part in ("parser", "totals", "rounding", "export", "limits"):
        transcript.user(f"Improve the invoice {part} in billing.")
        transcript.edit(f"billing/invoice_{part}.py")
        transcript.reply(f"The invoice {part} is improved.")
    return transcript


def offers(ctx, transcript):
    return [
        line
        for line in map(json.loads, ctx("replay", transcript.path, "--json").splitlines())
        if line["event"] == "fork_offer"
    ]


@pytest.mark.parametrize(
    ("prompt", "file"),
    [
        ("Now let's work on TLS in deploy/ingress.yaml.", None),
        ("Switching to billing/tax.py now.", None),
        ("OK, now let’s work on the invoice mailer", "mail/send.py"),
        ("Different topic: why is the login page slow?", None),
        ("Moving on, the README needs a rewrite.", "README.md"),
    ],
)
def test_an_announced_switch_is_caught(t, ctx, prompt, file):
    row = t.user(prompt)
    if file:
        t.edit(file)
    [offer] = offers(ctx, t)
    assert offer["uuid"] == row and "invoice" in offer["from"] and "work on" not in offer["to"]


@pytest.mark.parametrize(
    ("prompt", "file"),
    [
        ("Yes, go ahead.", "other/a.py"),
        ("No, that broke the build: revert it.", "other/a.py"),
        ("Now do the same for shipping/labels.py", "shipping/labels.py"),
        ("Now let's work on the same thing for shipping/labels.py", "shipping/labels.py"),
        ("Now let's work on the edge cases in billing/invoice_totals.py", "billing/invoice_totals.py"),
        ("Try switching to decimal instead.", "billing/invoice_totals.py"),
    ],
)
def test_replies_corrections_and_more_of_the_same_are_not(t, ctx, prompt, file):
    t.user(prompt)
    t.edit(file)
    assert offers(ctx, t) == []


def test_an_unannounced_switch_is_told_from_the_work_on_it(t, ctx):
    t.bash("git commit -m done", "[trunk 1a2b3c4] Improve invoices")
    row = t.user(
        "The Kubernetes ingress serves plain HTTP. Terminate TLS at the load balancer with a renewed certificate."
    )
    t.reply(
        "I will inspect cert_manager and the ingress_class annotation in values.yaml, then helm_release and "
        "cluster_issuer."
    )
    t.edit("deploy/ingress.yaml")
    assert [offer["uuid"] for offer in offers(ctx, t)] == [row]


def test_a_short_session_gets_no_offer(project, ctx):
    t = Transcript(project)
    t.user("Fix the invoice.")
    t.edit("billing/a.py")
    t.user("Now let's work on deploy/ingress.yaml.")
    assert offers(ctx, t) == []


def test_dismiss_quietens_the_offer_for_a_while():
    topics = Topics()
    topics.dismiss()
    offered = [n for n in range(15) if topics.add(en.Prompt(40 * n + 1, f"Switching to part{n}/file{n}.py"))]
    assert offered[0] == 9
