#!/usr/bin/env python3
"""Measure wrapclaude beside bare claude, in one run, against the scripted API. Prints a Markdown table.

    .venv/bin/python benchmarks/run.py [launch step late_step echo handoff memory summary recall status verbs commands
                                        resume] [--long]

--long adds the rows that take minutes: step 5,000, 100 handoffs, and a project with 1,000 archives and a 1 GB
transcript, whose figures follow those of a new project.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # the same terminal and scratch world as the tests
import in_session
import sessions
import verbs

ROWS = {
    "launch": sessions.launch, "step": sessions.step, "late_step": sessions.late_step, "echo": sessions.echo,
    "handoff": sessions.handoff, "memory": sessions.memory, "summary": verbs.summary, "recall": verbs.recall,
    "status": verbs.status, "verbs": verbs.verbs, "commands": in_session.commands, "resume": in_session.resume,
}  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", help="default: all")
    parser.add_argument("--long", action="store_true")
    options = parser.parse_args()
    print("| What | Beside | wrapclaude | Ratio | Target |\n|---|---|---|---|---|")
    for name in options.rows or ROWS:
        for row in ROWS[name](options.long):
            print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
