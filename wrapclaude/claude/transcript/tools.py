"""What Claude Code's tools mean: from a call and its result to the facts that a summary needs."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from wrapclaude import CONTEXT_TOOLS, RECALL_TOOLS
from wrapclaude.claude.transcript import outward
from wrapclaude.claude.transcript.rows import blocks, field
from wrapclaude.model import entries as en
from wrapclaude.text.names import defined_by
from wrapclaude.text.redact import is_named_secret
from wrapclaude.text.shorten import one_line

type Details = Callable[[], dict[str, Any]]  # a tool's structured record, which a row seen live does not have

KINDS: dict[str, en.CallKind] = {
    "Edit": "edit", "MultiEdit": "edit", "Write": "edit", "NotebookEdit": "edit",
    "Read": "read", "Grep": "read", "Glob": "read", "WebFetch": "read", "WebSearch": "read",
    "Bash": "shell", "PowerShell": "shell", "Agent": "agent", "Task": "agent", "AskUserQuestion": "ask",
    "ExitPlanMode": "plan", **dict.fromkeys(RECALL_TOOLS, "recall"),
    **dict.fromkeys(("TodoWrite", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch", *CONTEXT_TOOLS), "chore"),
}  # fmt: skip
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "subject", "description", "skill")
_REJECTED = ("The user doesn't want to proceed with this tool use.", "The user doesn't want to take this action")
_REASON = re.compile(r"(?:the user said|reason for the rejection):\s*(.*)", re.S)
_NEVER_RAN = re.compile(
    r"Sibling tool call errored|Cancelled: parallel tool call|\[Request interrupted|InputValidationError"
)
_BACKGROUND = re.compile(r"Command [^\n]{0,120}?background[^\n]{0,40}?ID: (\w+)")
_COMMIT = re.compile(r"^\[([^\]\n]{1,120} [0-9a-f]{7,12})\] (.+)$", re.M)
_ANSWER = re.compile(r'"([^"]+)"="(.*?)"(?=, "|\.|$)', re.S)
_CHECK = re.compile(r"test|lint|build|check|tsc|mypy|ruff|clippy|\bmake\b|\bvet\b")
_ONLY_LOOKS = re.compile(r"(?<![\w/.-])(?:cat|sed|head|tail|ls|grep|rg|find|wc|git|echo|cd) [^|;&\n]*")
_CHECK_FAILED = re.compile(
    r"^(?:FAIL(?:ED)?\b|--- FAIL|error(?:\[\w+\])?: |test result: FAILED)|\b[1-9]\d* (?:failed|failing)\b|: error TS\d",
    re.M,
)
_FAILURE_CHARS = 700
_SHORT_COMMAND = 160


def call(turn: int, call_id: str, tool: str, given: dict[str, Any]) -> en.Call:
    made = en.Call(turn, tool, _subject(given), given, KINDS.get(tool, "other"), id=call_id)
    made.path = field(given, "file_path") or field(given, "notebook_path")
    made.text = _beyond_subject(made)
    made.is_check = made.kind == "shell" and bool(_CHECK.search(_ONLY_LOOKS.sub("", made.subject[:2000])))
    return made


def asks_for_a_plan(made: en.Call) -> bool:
    return made.kind == "agent" and field(made.input, "subagent_type").lower() == "plan"


def outcome(result: en.Result, details: Details, marked_denied: bool) -> Iterator[en.Entry]:
    made = result.call
    # An MCP server writes its own errors, and could write this one.
    if result.failed and result.text.startswith(_REJECTED) and (marked_denied or not made.tool.startswith("mcp__")):
        reason = found[1].strip() if (found := _REASON.search(result.text)) else ""
        if not reason.startswith("The user wants to clarify"):
            yield en.Prompt(result.turn, reason, "refusal", f"{made.tool}: {made.subject[:2000]}", id=result.id)
            if made.kind == "plan":
                yield en.Plan(result.turn, made.text, state="rejected")
            return
        result.failed = False
    if made.kind == "agent" and not result.failed:
        yield from _agent(result)
        return
    yield result
    if made.kind == "shell":
        yield from _shell(result)
    yield from _ran(result)
    yield from outward.traces(result)
    if not result.failed:
        yield from _EFFECTS.get(made.tool, _nothing)(result, details)


def _subject(given: dict[str, Any]) -> str:
    if known := next((given[key] for key in _SUBJECTS if isinstance(given.get(key), str)), ""):
        return str(known)
    # Apart from its key, a password could not be told from any other word.
    others = (value for key, value in given.items() if isinstance(value, str) and not is_named_secret(key, value))
    asked = (field(question, "question") for question in blocks(given.get("questions")))
    return next(asked, "") or next(others, "")


def _beyond_subject(made: en.Call) -> str:
    given = made.input
    match made.kind:
        case "edit":
            return "\n".join(map(_what_is_new, _edits(made)))
        case "agent" | "plan":
            return field(given, "prompt") or field(given, "plan")
        case "shell":
            return made.subject if len(made.subject) > _SHORT_COMMAND else ""
        case "other" | "chore":
            rest = {key: value for key, value in given.items() if value != made.subject or len(value) > _SHORT_COMMAND}
            return json.dumps(rest, ensure_ascii=False) if rest else ""
    return ""


def _edits(made: en.Call) -> list[dict[str, Any]]:
    return blocks(made.input.get("edits")) or [made.input]


def _new_text(edit: dict[str, Any]) -> str:
    return field(edit, "new_string") or field(edit, "content") or field(edit, "new_source")


def _what_is_new(edit: dict[str, Any]) -> str:
    """Without the lines at either end that only say where the edit goes."""
    old, new = field(edit, "old_string").split("\n"), _new_text(edit).split("\n")
    if not field(edit, "old_string"):
        return _new_text(edit)
    start = _lines_alike(old, new)
    return "\n".join(new[start : len(new) - _lines_alike(old[start:][::-1], new[start:][::-1])])


def _lines_alike(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new, strict=False)))


def _ran(result: en.Result) -> Iterator[en.Ran]:
    made, text = result.call, result.text
    # A check that is piped into `tail` exits with 0 whatever it found.
    is_piped_check = made.is_check and "|" in made.subject
    failed = result.failed or bool(is_piped_check and _CHECK_FAILED.search(text[-3000:]))
    output = text[-_FAILURE_CHARS:] if failed else ""
    if not (output and _NEVER_RAN.search(output)):
        yield en.Ran(result.turn, made.tool, made.kind, made.subject[:600], failed, output)


def _shell(result: en.Result) -> Iterator[en.Entry]:
    command, text = result.call.subject, result.text
    if "commit" in command:
        for where, subject in _COMMIT.findall(text[:20_000]):
            yield en.Committed(result.turn, f"[{where}] {subject}")
    if job := _BACKGROUND.match(text):
        output = re.search(r"written to: (.+?\.output)", text[:1000])
        yield en.JobStarted(result.turn, job[1], command[:300], agent=False, output=output[1] if output else "")


def _agent(result: en.Result) -> Iterator[en.Entry]:
    turn, made = result.turn, result.call
    agent = re.search(r"^agentId: (\w+)", result.text, re.M)
    if agent:
        yield en.JobStarted(turn, agent[1], one_line(made.subject, 160), agent=True)
    if result.text.startswith("Async agent launched"):
        yield en.Result(turn, made, "The agent was started in the background.", id=result.id)
        return
    report = result.text[: agent.start()] if agent else result.text
    yield en.Report(turn, f'Agent "{made.subject}"', report.strip(), is_plan=asks_for_a_plan(made), id=result.id)
    if agent:
        yield en.JobEnded(turn, agent[1])


def _nothing(result: en.Result, details: Details) -> list[en.Entry]:
    return []


def _edited(result: en.Result, details: Details) -> list[en.Entry]:
    made = result.call
    if not made.path:
        return []
    found: list[en.Entry] = [_change(result)]
    if made.tool == "Write" and "/.claude/plans/" in made.path.replace("\\", "/"):
        found.append(en.Plan(result.turn, made.text, made.path))
    return found


def _plan_approved(result: en.Result, details: Details) -> list[en.Entry]:
    echoed = result.text.partition("## Approved Plan:")[2].strip()
    plan = field(details(), "plan") or field(result.call.input, "plan") or echoed
    return [en.Plan(result.turn, plan, field(details(), "filePath"), "approved")]


def _answers(result: en.Result, details: Details) -> list[en.Entry]:
    answers = details().get("answers")
    pairs = answers.items() if isinstance(answers, dict) else _ANSWER.findall(result.text)
    return [
        en.Prompt(result.turn, str(answer), "answer", question, id=f"{result.id}:{number}")
        for number, (question, answer) in enumerate(pairs)
    ]


def _todos(result: en.Result, details: Details) -> list[en.Entry]:
    todos = enumerate(blocks(result.call.input.get("todos")))
    tasks = [en.Task(result.turn, f"todo {n}", field(todo, "content"), field(todo, "status")) for n, todo in todos]
    return [en.TaskList(result.turn, tasks)]


def _task_created(result: en.Result, details: Details) -> list[en.Entry]:
    number = re.match(r"Task #(\w+)", result.text)
    return [en.Task(result.turn, number[1], field(result.call.input, "subject"), "pending")] if number else []


def _task_updated(result: en.Result, details: Details) -> list[en.Entry]:
    given = result.call.input
    return [en.Task(result.turn, str(given.get("taskId")), field(given, "subject"), field(given, "status"))]


def _job_checked(result: en.Result, details: Details) -> list[en.Entry]:
    if "<status>running" in result.text[:400]:
        return []
    given = result.call.input
    return [en.JobEnded(result.turn, field(given, "task_id") or field(given, "shell_id") or field(given, "bash_id"))]


def _change(result: en.Result) -> en.Changed:
    made = result.call
    before = [line for edit in _edits(made) for line in field(edit, "old_string").splitlines()]
    after = [line for edit in _edits(made) for line in _new_text(edit).splitlines()]
    old, new = set(before), set(after)
    added, removed = [line for line in after if line not in old], [line for line in before if line not in new]
    is_prose = made.path.endswith((".md", ".txt"))
    names = [] if is_prose else list(dict.fromkeys(filter(None, map(defined_by, added))))
    telling = next((line for line in added or removed if sum(map(str.isalpha, line[:200])) > 3), "")
    verb = "added" if added else "removed"
    if made.tool == "Write":
        verb = "starts"
    if names:
        what = f"defines {', '.join(names[:5])}"
    elif len(before) == len(after) == 1 and len(before[0] + after[0]) < 120:
        what = f"`{one_line(before[0])}` became `{one_line(after[0])}`"
    else:
        what = telling and f"{verb} `{one_line(telling, 90)}`"
    if made.tool == "Write":
        how = "created" if result.text.startswith("File created") else "rewritten"
        what = f"{how}, {what}" if what else how
    return en.Changed(result.turn, made.path, what, len(added), len(removed))


_EFFECTS: dict[str, Callable[[en.Result, Details], list[en.Entry]]] = {
    **{tool: _edited for tool, kind in KINDS.items() if kind == "edit"},
    "ExitPlanMode": _plan_approved,
    "AskUserQuestion": _answers,
    "TodoWrite": _todos,
    "TaskCreate": _task_created,
    "TaskUpdate": _task_updated,
    **dict.fromkeys(("TaskStop", "KillShell", "KillBash", "TaskOutput", "BashOutput"), _job_checked),
}
