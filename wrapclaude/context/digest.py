"""A ledger folded into how things stand now. This is the summary as data."""

from typing import Literal

from msgspec import Struct

from wrapclaude.context import outcomes
from wrapclaude.context import records as r
from wrapclaude.context.ledger import Ledger
from wrapclaude.context.statements import Statement, closing_question


class Checkout(Struct):
    """What git says. Paths are absolute."""

    root: str = ""
    branch: str = ""
    worktree_of: str = ""
    uncommitted: dict[str, str] = {}  # path: how it differs
    commits: list[str] = []  # since the work began
    touched: dict[str, str] = {}  # path: what happened to it since the work began


class File(Struct):
    path: str
    turn: int
    edits: int = 0
    added: int = 0
    removed: int = 0
    changes: list[str] = []
    by: Literal["claude", "agent", "git"] = "claude"


class Digest(Struct):
    turn: int
    request: r.Said | None
    status: Literal["answered", "unfinished", "not started", "interrupted"]
    question: str
    last_step: r.Call | None
    user_words: list[r.Said]
    project: str
    directory: str
    branch: str
    checkout: Checkout | None
    commits: list[str]
    plan: r.Plan | None
    tasks: list[r.Task]
    skills: list[str]
    running: list[r.JobStarted]
    files: list[File]
    notes: list[r.Note]
    statements: list[Statement]
    earlier_summary: str
    blockers: list[r.Ran]
    working_commands: list[r.Ran]
    unread: list[r.Result | r.Report]
    findings: list[r.Report]
    last_replies: list[r.Reply]
    last_calls: list[r.Call]


def digest(ledger: Ledger, checkout: Checkout | None = None) -> Digest:
    words, places, runs = ledger.facts(r.Said), ledger.facts(r.Place), ledger.facts(r.Ran)
    requests = (said for said in reversed(words) if said.how in ("prompt", "queued", "command"))
    request = next((said for said in requests if not said.text.startswith("/compact ")), None)
    since = [record for record in ledger.recent if not request or record.turn > request.turn]
    own = [record for record in since if isinstance(record, r.Reply | r.Call)]
    answer = own[-1] if own and isinstance(own[-1], r.Reply) else None
    interrupted = any(stop.turn >= ledger.turn for stop in ledger.facts(r.Interrupted))
    unread = [record for record in ledger.unread() if not isinstance(record, r.Said) and not _says_nothing(record)]
    ended = {job.id: job.turn for job in ledger.facts(r.JobEnded)}
    last_read = min((record.turn for record in unread if isinstance(record, r.Report)), default=ledger.turn + 1)
    commits = [commit.line for commit in ledger.facts(r.Committed)]
    return Digest(
        turn=ledger.turn,
        request=request,
        status="interrupted" if interrupted else "answered" if answer else "unfinished" if own else "not started",
        question=_open_question(answer, own, ledger),
        last_step=next((record for record in reversed(own) if isinstance(record, r.Call)), None),
        user_words=words,
        project=places[0].cwd if places else "",
        directory=places[-1].cwd if places else "",
        branch=(checkout and checkout.branch) or (places[-1].branch if places else ""),
        checkout=checkout,
        commits=checkout.commits if checkout and checkout.commits else commits,
        plan=_plan(ledger.facts(r.Plan)),
        tasks=_open_tasks(ledger),
        skills=list(dict.fromkeys(skill.name for skill in ledger.facts(r.Skill))),
        running=[job for job in ledger.facts(r.JobStarted) if ended.get(job.id, -1) < job.turn],
        files=_files(ledger.facts(r.Changed), checkout),
        notes=ledger.facts(r.Note),
        statements=list({statement.text: statement for statement in ledger.facts(Statement)}.values()),
        earlier_summary=next((each.summary for each in reversed(ledger.facts(r.Compacted))), ""),
        blockers=outcomes.unresolved(runs, ledger.turn),
        working_commands=outcomes.working(runs),
        unread=unread,
        findings=[report for report in ledger.facts(r.Report) if report.from_agent and report.turn < last_read],
        last_replies=[record for record in ledger.recent if isinstance(record, r.Reply)][-3:],
        last_calls=[record for record in ledger.recent if isinstance(record, r.Call)][-8:],
    )


def _says_nothing(record: r.Result | r.Report) -> bool:
    """That an edit worked is said once, among the files."""
    is_edit = isinstance(record, r.Result) and record.call.input.keys() & {"new_string", "edits", "content"}
    return isinstance(record, r.Result) and bool(is_edit and record.call.path) and not record.failed


def _open_question(answer: r.Reply | None, own: list[r.Reply | r.Call], ledger: Ledger) -> str:
    if answer:
        return closing_question(answer.text)
    last = own[-1] if own else None
    if isinstance(last, r.Call) and last.tool == "AskUserQuestion" and ledger.recent[-1] is last:
        return last.subject
    return ""


def _plan(plans: list[r.Plan]) -> r.Plan | None:
    """An approval may not repeat the text, which is then the one last written."""
    if not plans:
        return None
    last = plans[-1]
    return r.Plan(last.turn, next((plan.text for plan in reversed(plans) if plan.text), ""), last.path, last.approved)


def _open_tasks(ledger: Ledger) -> list[r.Task]:
    tasks: dict[str, r.Task] = {}
    for update in ledger.facts(r.Task):
        old = tasks.get(update.id, update)
        tasks[update.id] = r.Task(update.turn, update.id, update.subject or old.subject, update.status or old.status)
    todos = [task for todos in ledger.facts(r.TaskList)[-1:] for task in todos.tasks]
    return [task for task in (*tasks.values(), *todos) if task.subject and task.status not in ("completed", "deleted")]


def _files(changes: list[r.Changed], checkout: Checkout | None) -> list[File]:
    files: dict[str, File] = {}
    for change in changes:
        file = files.setdefault(change.path, File(change.path, change.turn, by="agent"))
        file.turn = max(file.turn, change.turn)
        file.edits += change.edits
        file.added += change.added
        file.removed += change.removed
        file.by = file.by if change.by_agent else "claude"
        if change.what and change.what not in file.changes[-4:]:
            file.changes.append(change.what)
    known = {path.replace("\\", "/") for path in files}
    for path, what in checkout.touched.items() if checkout else ():
        if path.replace("\\", "/") not in known:
            files[path] = File(path, 0, changes=[what], by="git")
    return list(files.values())
