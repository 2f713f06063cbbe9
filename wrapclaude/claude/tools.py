"""What Claude Code's tools mean: from a call and its result to the facts that a summary needs."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from wrapclaude.claude.rows import blocks, strings
from wrapclaude.context import records as r
from wrapclaude.text import one_line

SHELLS = ("Bash", "PowerShell")
AGENTS = ("Agent", "Task")
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description", "skill", "subject")
_REJECTED = ("The user doesn't want to proceed with this tool use.", "The user doesn't want to take this action")
_REASON = re.compile(r"(?:the user said|reason for the rejection):\s*(.*)", re.S)
_BACKGROUND = re.compile(r"Command [^\n]{0,120}?background[^\n]{0,40}?ID: (\w+)")
_COMMIT = re.compile(r"^\[([^\]\n]{1,120} [0-9a-f]{7,12})\] (.+)$", re.M)
_DEFINED = re.compile(
    r"\s*(?:(?:export|default|pub|async|public|static)\s+)*(?:def|class|function|func|fn|struct|enum|interface|type|trait)"
    r"\s+(?:\([^)]*\)\s*)?([A-Za-z_]\w{2,})"
)
_CHECK = re.compile(r"test|lint|build|check|tsc|mypy|ruff|clippy|\bmake\b|\bvet\b")
# A check that is piped into `tail` exits with 0 whatever it found.
_CHECK_FAILED = re.compile(
    r"^(?:FAIL(?:ED)?\b|--- FAIL|error(?:\[\w+\])?: |test result: FAILED)|\b[1-9]\d* (?:failed|failing)\b|: error TS\d",
    re.M,
)
_FAILURE_CHARS = 700


def call(turn: int, tool: str, given: dict[str, Any]) -> r.Call:
    subject = next((given[key] for key in _SUBJECTS if isinstance(given.get(key), str)), None)
    path = _text(given, "file_path") or _text(given, "notebook_path")
    return r.Call(turn, tool, next(strings(given), "") if subject is None else subject, given, path)


def outcome(result: r.Result, details: Callable[[], dict[str, Any]], marked_denied: bool) -> Iterator[r.Record]:
    """`details` gives the tool's structured record, which a row seen live does not have."""
    turn, made, text = result.turn, result.call, result.text
    # An MCP server writes its own errors, and could write this one.
    if result.failed and text.startswith(_REJECTED) and (marked_denied or not made.tool.startswith("mcp__")):
        reason = found[1].strip() if (found := _REASON.search(text)) else ""
        if not reason.startswith("The user wants to clarify"):
            yield r.Said(turn, reason, "refusal", about=f"{made.tool}: {one_line(made.subject, 120)}")
            return
        result.failed = False
    if made.tool in AGENTS and not result.failed:
        yield from _agent(result)
        return
    yield result
    failed = result.failed
    if made.tool in SHELLS:
        failed = failed or bool(
            "|" in made.subject and _CHECK.search(made.subject) and _CHECK_FAILED.search(text[-3000:])
        )
        if "commit" in made.subject:
            yield from (r.Committed(turn, f"[{where}] {subject}") for where, subject in _COMMIT.findall(text[:20_000]))
        if job := _BACKGROUND.match(text):
            output = re.search(r"written to: (.+?\.output)", text[:1000])
            yield r.JobStarted(turn, job[1], made.subject[:300], agent=False, output=output[1] if output else "")
    yield r.Ran(turn, made.tool, made.subject[:600], failed, text[-_FAILURE_CHARS:] * failed, made.tool in SHELLS)
    if not result.failed:
        yield from _effects(turn, made, text, details)


def _agent(result: r.Result) -> Iterator[r.Record]:
    launched = result.text.startswith("Async agent launched")
    agent = re.search(r"^agentId: (\w+)", result.text, re.M)
    if agent:
        yield r.JobStarted(result.turn, agent[1], one_line(result.call.subject, 160), agent=True)
    if launched:
        yield r.Result(result.turn, result.call, "The agent was started in the background.")
        return
    yield r.Report(
        result.turn, f'Agent "{result.call.subject}"', result.text[: agent.start() if agent else None].strip()
    )
    if agent:
        yield r.JobEnded(result.turn, agent[1])


def _effects(turn: int, made: r.Call, text: str, details: Callable[[], dict[str, Any]]) -> Iterator[r.Record]:
    given = made.input
    match made.tool:
        case tool if tool in EDITORS and made.path:
            yield _change(turn, made, created=text.startswith("File created"))
            if tool == "Write" and "/.claude/plans/" in made.path.replace("\\", "/"):
                yield r.Plan(turn, _text(given, "content"), made.path)
        case "ExitPlanMode":
            plan = _text(details(), "plan") or _text(given, "plan") or text.partition("## Approved Plan:")[2].strip()
            yield r.Plan(turn, plan, _text(details(), "filePath"), approved=True)
        case "AskUserQuestion":
            answers = details().get("answers")
            pairs = (
                answers.items()
                if isinstance(answers, dict)
                else re.findall(r'"([^"]+)"="(.*?)"(?=, "|\.|$)', text, re.S)
            )
            yield from (r.Said(turn, str(answer), "answer", about=question) for question, answer in pairs)
        case "TodoWrite":
            todos = enumerate(blocks(given.get("todos")))
            yield r.TaskList(
                turn, [r.Task(turn, f"todo {n}", _text(t, "content"), _text(t, "status")) for n, t in todos]
            )
        case "TaskCreate":
            if number := re.match(r"Task #(\w+)", text):
                yield r.Task(turn, number[1], _text(given, "subject"), "pending")
        case "TaskUpdate":
            yield r.Task(turn, str(given.get("taskId")), _text(given, "subject"), _text(given, "status"))
        case "Skill":
            yield r.Skill(turn, made.subject)
        case "TaskStop" | "KillShell" | "KillBash" | "TaskOutput" | "BashOutput" if "<status>running" not in text[:400]:
            yield r.JobEnded(turn, _text(given, "task_id") or _text(given, "shell_id") or _text(given, "bash_id"))


def _change(turn: int, made: r.Call, created: bool) -> r.Changed:
    edits = blocks(made.input.get("edits")) or [made.input]
    before = "\n".join(_text(edit, "old_string") for edit in edits).splitlines()
    after = "\n".join(
        _text(e, "new_string") or _text(e, "content") or _text(e, "new_source") for e in edits
    ).splitlines()
    old, new = set(before), set(after)
    added, removed = [line for line in after if line not in old], [line for line in before if line not in new]
    defined = (_DEFINED.match(line[:200]) for line in ([] if made.path.endswith((".md", ".txt")) else added))
    names = list(dict.fromkeys(found[1] for found in defined if found))
    telling = next((line for line in added or removed if sum(map(str.isalpha, line[:200])) > 3), "")
    what = f"defines {', '.join(names[:5])}" if names else f"`{one_line(telling, 90)}`" if telling else ""
    if made.tool == "Write":
        what = ("created" if created else "rewritten") + (f", {what}" if names else f", starts {what}" if what else "")
    elif len(before) == len(after) == 1 and len(before[0] + after[0]) < 120 and not names:
        what = f"`{one_line(before[0])}` became `{one_line(after[0])}`"
    elif what and not names:
        what = f"{'added' if added else 'removed'} {what}"
    return r.Changed(turn, made.path, what, len(added), len(removed))


def _text(mapping: dict[str, Any], key: str) -> str:
    value = mapping.get(key)
    return value if isinstance(value, str) else ""
