"""A History folded into how things stand now. This is the summary as data."""

from typing import Literal

from msgspec import Struct

from wrapclaude.model import entries as en
from wrapclaude.model.events import Checkout
from wrapclaude.model.history import History
from wrapclaude.summary import failures
from wrapclaude.text.sentences import closing_question

Progress = Literal["answered", "unfinished", "not started", "interrupted"]


class File(Struct):
    """All the changes to one file."""

    path: str
    turn: int
    edits: int = 0
    added: int = 0
    removed: int = 0
    changes: list[str] = []
    by: Literal["claude", "agent", "git"] = "claude"


class Facts(Struct):
    """What a summary says, before it is worded and fitted."""

    turn: int
    request: en.Prompt | None
    status: Progress
    question: str
    last_step: en.Call | None
    user_words: list[en.Prompt]
    project: str
    directory: str
    branch: str
    checkout: Checkout | None
    commits: list[str]
    plan: en.Plan | None
    tasks: list[en.Task]
    skills: list[str]
    running: list[en.JobStarted]
    files: list[File]
    notes: list[en.Note]
    statements: list[en.Statement]
    earlier_summary: str
    blockers: list[en.Ran]
    working_commands: list[en.Ran]
    unread: list[en.Result | en.Report]
    findings: list[en.Report]
    last_replies: list[en.Reply]
    last_calls: list[en.Call]


def gather(history: History, checkout: Checkout | None = None) -> Facts:
    words, runs, place = history.facts(en.Prompt), history.facts(en.Ran), history.place
    request = next(filter(_is_request, reversed(words)), None)
    steps = [entry for entry in history.recent if isinstance(entry, en.Reply | en.Call)]
    on_request = [step for step in steps if not request or step.turn > request.turn]
    unread = [entry for entry in history.unread() if not isinstance(entry, en.Prompt) and not _says_nothing(entry)]
    first_unread = min((entry.turn for entry in unread if isinstance(entry, en.Report)), default=history.turn + 1)
    ended = {job.id: job.turn for job in history.facts(en.JobEnded)}
    git = checkout or Checkout()
    return Facts(
        turn=history.turn,
        request=request,
        status=_progress(on_request, history),
        question=_open_question(on_request, history),
        last_step=next((step for step in reversed(on_request) if isinstance(step, en.Call)), None),
        user_words=words,
        project=history.project,
        directory=place.cwd if place else "",
        branch=git.branch or (place.branch if place else ""),
        checkout=checkout,
        commits=git.commits or [commit.line for commit in history.facts(en.Committed)],
        plan=_plan(history.facts(en.Plan)),
        tasks=_open_tasks(history),
        skills=list(dict.fromkeys(each.name for each in history.facts(en.Instructions) if each.kind == "skill")),
        running=[job for job in history.facts(en.JobStarted) if ended.get(job.id, -1) < job.turn],
        files=_files(history.facts(en.Changed), checkout),
        notes=history.facts(en.Note),
        statements=list({statement.text: statement for statement in history.facts(en.Statement)}.values()),
        earlier_summary=next((each.summary for each in reversed(history.facts(en.Compacted))), ""),
        blockers=failures.unresolved(runs, history.turn),
        working_commands=failures.working(runs),
        unread=unread,
        findings=[report for report in history.facts(en.Report) if report.from_agent and report.turn < first_unread],
        last_replies=[step for step in steps if isinstance(step, en.Reply)][-3:],
        last_calls=[step for step in steps if isinstance(step, en.Call)][-8:],
    )


def _is_request(prompt: en.Prompt) -> bool:
    return prompt.how in ("prompt", "queued", "command") and not prompt.text.startswith("/compact ")


def _progress(steps: list[en.Reply | en.Call], history: History) -> Progress:
    if any(stop.turn >= history.turn for stop in history.facts(en.Interrupted)):
        return "interrupted"
    if not steps:
        return "not started"
    return "answered" if isinstance(steps[-1], en.Reply) else "unfinished"


def _says_nothing(entry: en.Result | en.Report) -> bool:
    """That an edit worked is said once, among the files."""
    return isinstance(entry, en.Result) and entry.call.kind == "edit" and not entry.failed


def _open_question(steps: list[en.Reply | en.Call], history: History) -> str:
    if not steps:
        return ""
    last = steps[-1]
    if isinstance(last, en.Reply):
        return closing_question(last.text)
    return last.subject if last.kind == "ask" and history.recent[-1] is last else ""


def _plan(plans: list[en.Plan]) -> en.Plan | None:
    """An approval may not repeat the text, which is then the one last written."""
    if not plans:
        return None
    last = plans[-1]
    return en.Plan(last.turn, next((plan.text for plan in reversed(plans) if plan.text), ""), last.path, last.approved)


def _open_tasks(history: History) -> list[en.Task]:
    tasks: dict[str, en.Task] = {}
    for update in history.facts(en.Task):
        old = tasks.get(update.id, update)
        tasks[update.id] = en.Task(update.turn, update.id, update.subject or old.subject, update.status or old.status)
    todos = [task for todos in history.facts(en.TaskList)[-1:] for task in todos.tasks]
    return [task for task in (*tasks.values(), *todos) if task.subject and task.status not in ("completed", "deleted")]


def _files(changes: list[en.Changed], checkout: Checkout | None) -> list[File]:
    files: dict[str, File] = {}
    for change in changes:
        file = files.setdefault(change.path, File(change.path, change.turn, by="agent"))
        file.turn = max(file.turn, change.turn)
        file.edits += change.edits
        file.added += change.added
        file.removed += change.removed
        file.by = file.by if change.agent is not None else "claude"
        if change.what and change.what not in file.changes[-4:]:
            file.changes.append(change.what)
    known = {path.replace("\\", "/") for path in files}
    for path, what in checkout.touched.items() if checkout else ():
        if path.replace("\\", "/") not in known:
            files[path] = File(path, 0, changes=[what], by="git")
    return list(files.values())
