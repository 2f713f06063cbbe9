"""A History folded into how things stand now. This is the summary as data."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wrapclaude.model import entries as en
from wrapclaude.model.events import Checkout
from wrapclaude.model.history import History
from wrapclaude.summary import failures
from wrapclaude.text.sentences import closing_question

type Progress = Literal["answered", "asked back", "replied", "unfinished", "planned", "not started", "interrupted"]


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
    user_words: list[en.Prompt]
    project: str
    directory: str
    branch: str
    checkout: Checkout | None
    commits: list[str]
    goal: str
    plan: en.Plan | None
    tasks: list[en.Task]
    running: list[en.JobStarted]
    files: list[File]
    outward: list[en.Outward]
    notes: list[en.Note]
    earlier_summary: str
    blockers: list[en.Ran]


def gather(history: History, checkout: Checkout | None = None) -> Facts:
    words, place, git = history.prompts(), history.place, checkout or Checkout()
    request = next(filter(_is_request, reversed(words)), None)
    ended = {job.id: job.turn for job in history.facts(en.JobEnded)}
    return Facts(
        turn=history.turn,
        request=request,
        status=_progress(history, request.turn if request else 0),
        user_words=words,
        project=history.project,
        directory=place.cwd if place else "",
        branch=git.branch or (place.branch if place else ""),
        checkout=checkout,
        commits=git.commits or [commit.line for commit in history.facts(en.Committed)],
        goal=next((tie.name for tie in history.ties.values() if tie.kind == "goal" and tie.holds), ""),
        plan=latest_plan(history),
        tasks=_tasks(history),
        running=[job for job in history.facts(en.JobStarted) if ended.get(job.id, -1) < job.turn],
        files=_files(history.facts(en.Changed), checkout),
        outward=history.facts(en.Outward),
        notes=history.facts(en.Note),
        earlier_summary=next((each.summary for each in reversed(history.facts(en.Compacted))), ""),
        blockers=failures.unresolved(history.facts(en.Ran), history.turn),
    )


def latest_plan(history: History) -> en.Plan | None:
    """An approval or a rejection may not repeat the text, which is then the one last written."""
    plans = history.facts(en.Plan)
    if not plans:
        return None
    text = next((plan.text for plan in reversed(plans) if plan.text), "")
    return replace(plans[-1], text=text, path=plans[-1].path or next((each.path for each in plans[-2:]), ""))


def _is_request(prompt: en.Prompt) -> bool:
    return prompt.how in ("prompt", "queued", "command") and not prompt.text.startswith("/compact ")


def _progress(history: History, asked_at: int) -> Progress:
    """It is called answered only if the reply says that it ended the turn, and nothing sent Claude back to work."""
    if any(stop.turn >= history.turn for stop in history.facts(en.Interrupted)):
        return "interrupted"
    if history.replied_at <= asked_at:
        return "not started"
    latest = [entry for entry in history.recent if entry.turn == history.replied_at]
    reply = latest[-1] if latest else None
    if not isinstance(reply, en.Reply) or any(isinstance(entry, en.Call) for entry in latest):
        return "unfinished"
    has_ended = reply.stop_reason == "end_turn" or (not reply.stop_reason and history.over_at == reply.turn)
    if not has_ended:
        return "replied"
    return "asked back" if closing_question(reply.text) else "answered"


def _tasks(history: History) -> list[en.Task]:
    tasks: dict[str, en.Task] = {}
    for update in history.facts(en.Task):
        old = tasks.get(update.id, update)
        tasks[update.id] = en.Task(update.turn, update.id, update.subject or old.subject, update.status or old.status)
    todos = [task for todos in history.facts(en.TaskList)[-1:] for task in todos.tasks]
    return [task for task in (*tasks.values(), *todos) if task.subject and task.status != "deleted"]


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
