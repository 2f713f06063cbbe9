"""The table of `ctx status`."""

import json
import subprocess
import sys

import pytest
from rich.cells import cell_len

from wrapclaude.commands.status_table import table
from wrapclaude.model.status import AgentStatus, Status
from wrapclaude.store.journal import Journal


def crowd():
    return [
        Status(
            name=f"{'支払いの再試行' if n % 2 else 'a-very-long-name'}-of-a-session-{n}",
            project="/srv/" + ("決済🙂" if n % 3 else "payments-") * 9,
            branch="feature/" + "retry-" * 20,
            model="us.anthropic.claude-sonnet-4-6-20990101-v1:0",
            percent=n * 3.5,
            steps_to_red=n * 99,
            state="waiting" if n == 7 else "working",
            agents=[AgentStatus("調査" * 50, 50_000, 30)] * (n == 3),
        )
        for n in range(32)
    ]


@pytest.mark.parametrize("width", [40, 60, 79, 80, 81, 120, 200])
def test_each_session_has_one_line_that_fits(width):
    lines = table(crowd(), width).plain.splitlines()
    assert len(lines) == 34 and max(map(cell_len, lines)) <= width
    assert len({cell_len(line[: line.index("%")]) for line in lines[1:]}) == 1
    assert width < 80 or "-31 " in lines[-1]


def test_a_short_screen_shows_first_what_needs_a_look():
    lines = table(crowd(), 80, 24).plain.splitlines()
    assert len(lines) == 24 and "needs you" in lines[1] and "108%" in lines[2] and "11 more lines" in lines[-1]


def test_subagents_are_shown_and_their_names_stay_text(ctx, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    agents = [AgentStatus("[red]a\x1b[2J\nb\u202e :smile:", 70_000, 42, handoffs=1), AgentStatus("Explore", 12_000)]
    Journal("shop").publish(Status(subagents=3, agents=agents))
    *_, first, second, rest = (" ".join(line.split()) for line in ctx("status").splitlines())
    assert first == "└ [red]a b :smile: ▰▰▰▰▱▱▱▱▱▱ 42% 1"
    assert second == "└ Explore 12k tokens 0" and rest == "└ 1 more subagent"
    assert json.loads(ctx("status", "--json"))[0]["agents"][0]["tokens"] == 70_000


def test_it_does_not_import_what_reads_a_policy():
    script = "import sys; from wrapclaude import commands; commands.main(['status']); sys.exit('yaml' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_gauge_counts_up_to_a_red_that_is_set_in_tokens():
    assert " 50%" in table([Status(tokens=45_000, usable=167_000, full=90_000, percent=26.9)], 80).plain
