"""Each column of the manual's table of what is kept is one run of the real claude. The first has no wrapper."""

import json
import re
from pathlib import Path

import pytest
from world import NEW, WITH_MCP, World, bash

from wrapclaude.demo.api import text, tool

MANUAL = (Path(__file__).parents[2] / "docs/handoff.md").read_text("utf-8")
HEAD, _, *ROWS = (
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in MANUAL.partition("## What is kept")[2].partition("\n## ")[0].splitlines()
    if line.startswith("|")
)
GUARD = """---
name: careful
description: LISTED-SKILL
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{type: command, command: "if grep -q keep.txt; then exit 2; fi"}]
---
SKILL-TEXT
"""
REMINDERS = ("LISTED-SKILL", " - Platform:", "CronDelete")
HOOKS = {"PreCompact": "", "PostCompact": "", "SessionStart": "compact", "SessionEnd": ""}


@pytest.fixture(params=HEAD[1:])
def world(request):
    world = World(NEW, next((link for link in ("hooks", "guarded") if link in request.param), "auto"))
    world.column = request.param
    world.configure("handoff: {strategy: compact}")
    if world.column == HEAD[1]:
        world.command, world.arguments = [NEW], world.arguments[:-2]
    yield world
    print(world.screen.shown, world.trace(), sep="\n")
    faults = world.log("fault")
    world.close()
    assert not world.api.malformed and not faults


def furnish(world):
    hooks = {
        event: [{"matcher": matcher, "hooks": [{"type": "command", "command": f"touch ~/{event}"}]}]
        for event, matcher in HOOKS.items()
    }
    for path, content in {
        world.home / ".claude/settings.json": json.dumps({"hooks": hooks}),
        world.home / ".claude/skills/careful/SKILL.md": GUARD,
        world.project / "sub/CLAUDE.md": "FOLDER-RULE",
        world.project / "sub/keep.txt": "x",
        world.project / "recent.txt": "xRECENT-RESULT",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    world.allowed += ",mcp__s"
    world.replies["title"] = lambda request: [text('{"ok": true}' if "GOAL" in request.seen else '{"title": "t"}')]


def work_until_the_context_is_freed(world, probes):
    furnish(world)
    screen = world.start(*WITH_MCP, "--name", "shard audit")
    screen.send("\x1b[Z")
    world.turn("/careful")
    world.turn(
        "EARLY-PROMPT",
        [tool("ToolSearch", query="select:TaskCreate,TaskList,mcp__s__dump")],
        [tool("TaskCreate", subject="OPEN-TASK", description="d"), tool("mcp__s__dump")],
        [tool("Read", file_path=str(world.project / "sub/keep.txt")), bash("cd sub")],
        [text("EARLY-ANSWER"), bash("true")],
        world.jump_to(100_000),
        world.jump_to(150_000),
    )
    world.script = [[bash("sleep 20")]]
    screen.submit("/goal GOAL")
    screen.until(lambda: not world.script)
    screen.pump(1)
    screen.send("\x1b")  # so that the goal is still open
    screen.pump(1)
    world.script = [[bash("sed s/./-/ ../recent.txt")], [bash("sleep 0.3")]]
    if "New session" not in world.column:
        return world.turn("Go on.", world.jump_to(168_000), *probes)
    world.script.append([bash("sleep 20")])
    screen.submit("Go on.")
    screen.until(lambda: not world.script)
    screen.pump(1)
    screen.send("\x1b")
    screen.pump(1)
    return world.turn("/handoff look around", *probes)


def shown_by(screen, command, sign):
    screen.submit(command)
    screen.expect(sign)
    screen.pump(0.5)
    shown = screen.shown
    screen.press("\x1b")
    screen.pump(0.5)
    return shown


def scrolled_back(screen):
    seen = screen.shown
    for _ in range(4):
        screen.send("\x1b[5~")
        screen.pump(0.3)
        seen += screen.shown
    return seen


def recall(request):
    names = [each["name"] for each in request.body["tools"] if each["name"].endswith("recall")]
    return [tool(names[0], turns="3") if names else bash("true")]


def test_the_manuals_table_is_what_happens(world):
    loading = [tool("ToolSearch", query="select:TaskList,mcp__s__dump")]
    probes = [bash("pwd"), tool("TaskList"), tool("mcp__s__dump")]
    work_until_the_context_is_freed(world, [loading, probes, [bash(f"rm '{world.project}/sub/keep.txt'")], recall])
    [(before, first)], screen = world.sheds(), world.screen
    *_, probed, _, recalled = world.requests()
    screen.pump(1)
    bar = screen.shown
    observed = {
        "The session id": before.session == first.session,
        "The session's name": "shard audit" in bar,
        "The permission mode": "accept edits on" in bar,
        "A skill's hooks": (world.project / "sub/keep.txt").exists(),
        "`/goal`": any("GOAL" in each.seen and each.at > recalled.at for each in world.requests("title")),
        "`/rewind` to an earlier prompt": "EARLY-PROMPT"
        in shown_by(screen, "/rewind", r"\(current\)|Nothing to rewind").partition("Rewind")[2],
        "The task list": "OPEN-TASK" in probed.latest,
        "The shell's directory": f"{world.project}/sub\n" in probed.latest,
        "An MCP server's state": re.search(r"PID \d+", before.seen)[0] in probed.latest,
        "The total in `/cost`": float(re.search(r"cost:\s+\$([\d.]+)", shown_by(screen, "/cost", r"cost: \$"))[1])
        > 0.25,
        "Scrolling back to an earlier answer": "● EARLY-ANSWER" in scrolled_back(screen),
        "Your compaction hooks run": all((world.home / event).exists() for event in list(HOOKS)[:3]),
        "Your SessionEnd hooks stay silent": not (world.home / "SessionEnd").exists(),
        "The first request has the environment and the skills": all(mark in first.seen for mark in REMINDERS),
        "Later requests have those only once": all(
            recalled.seen.count(mark) <= min(first.seen.count(mark), before.seen.count(mark)) for mark in REMINDERS
        ),
        "The first request has the text of a loaded skill": "SKILL-TEXT" in first.seen,
        "It has a subfolder's CLAUDE.md": "FOLDER-RULE" in first.seen,
        "It has earlier prompts and answers word for word": "EARLY-PROMPT" in first.seen
        and "EARLY-ANSWER" in first.seen,
        "It has the latest steps' output": "-RECENT-RESULT" in first.seen,
        "The model can recall any turn": "EARLY-PROMPT" in recalled.latest,
    }
    column = HEAD.index(world.column)
    assert {what: "yes" if kept else "no" for what, kept in observed.items()} == {row[0]: row[column] for row in ROWS}
