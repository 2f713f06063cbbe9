"""The sections of a summary: what each entry says, in its shorter and longer forms."""

import re
from itertools import groupby

from wrapclaude.model import entries as en
from wrapclaude.summary.facts import Facts, File
from wrapclaude.summary.fitting import Item, Section
from wrapclaude.summary.working_set import SourceLine
from wrapclaude.text.numbers import plural
from wrapclaude.text.quote import code, inline, quoted, users

WHOLE_PROMPT = 2400  # a longer one is a paste
_BARE_REPLY = 25  # characters: "continue", "yes, do it"
_LONG_AGO = 40  # turns
_RULE = re.compile(
    r"\b(?:never|always|don'?t|do not|must|only|avoid|make sure|remember|prefer|from now on|rule)\b", re.I
)
_HOW = {"prompt": "", "queued": ", while Claude worked", "command": ", a command", "shell": ", a shell command"}
_STATUS = {
    "answered": "Claude answered this and ended its turn. Do not start it again.",
    "unfinished": "Not finished: Claude was still working on this.",
    "not started": "Claude has not replied to this yet.",
    "interrupted": "The user interrupted Claude here. Wait for them to say how to go on.",
}


def request(facts: Facts, chars: int) -> Section:
    items = []
    if said := facts.request:
        head = f"The user, turn {said.turn}:\n"
        sizes = {"essential": min(WHOLE_PROMPT, chars // 8), "pastes": 6000}
        items += [Item({step: head + users(said.text, size, f"turn {said.turn}") for step, size in sizes.items()}, 9)]
        if said.about and len(said.text) < 300:
            items += [Item({"urgent": f"That was in reply to Claude's question:\n{quoted(said.about, 500)}"}, 9)]
        earlier = [each for each in facts.user_words if each.turn < said.turn and each.how != "refusal"]
        fuller = next(
            (each for each in reversed(earlier) if len(each.text) > _BARE_REPLY or each.how == "command"), None
        )
        if fuller and len(said.text) <= _BARE_REPLY and said.how != "command":
            items += [
                Item({"exchanges": f"Before that, at turn {fuller.turn}:\n{users(fuller.text, 500, 'below')}"}, 1e9)
            ]
        step = facts.last_step if facts.status == "unfinished" else None
        last = f" Its last step (turn {step.turn}) was {_call(step, facts)}." if step else ""
        items += [Item({"essential": _STATUS[facts.status] + last}, 8)]
    if facts.question:
        items += [Item({"essential": f"Claude is waiting for the user to answer:\n{quoted(facts.question, 600)}"}, 8)]
    return Section("The request in hand", items)


def user_words(facts: Facts, set_aside_before: int) -> Section:
    items: list[Item] = []
    for said in facts.user_words:
        where = f"turn {said.turn}"
        if said.how == "answer":
            head = f"Turn {said.turn}, asked {code(said.about, 160)}:"
        elif said.how == "refusal":
            head = f"Turn {said.turn}, refused {code(said.about)}" + (":" if said.text else ".")
        else:
            head = f"Turn {said.turn}{_HOW[said.how]}:"
        body = "\n" + users(said.text, None if len(said.text) <= WHOLE_PROMPT else 900, where) if said.text else ""
        is_rule = bool(_RULE.search(said.text[:WHOLE_PROMPT]))
        forms = {"old topic" if said.turn < set_aside_before and not is_rule else "words": head + body}
        if said is facts.request and len(said.text) > 400:
            forms = {"words": f"{head} the request in hand, above."}
        elif len(said.text) > WHOLE_PROMPT:
            forms["pastes"] = f"{head}\n{users(said.text, 3500, where)}"
        elif said.how == "prompt" and said.about and len(said.text) < 60:
            forms["decisions"] = f"Turn {said.turn}, asked {code(said.about, 160)}:{body}"
        # The first words and the rules outlast the rest. Then short before long, and new before old.
        first = len(items) < 2
        items.append(Item(forms, 4 * first + 2 * is_rule + (len(said.text) < 500) + said.turn / 1e9))
    return Section("Everything the user said, in order", items)


def state(facts: Facts) -> Section:
    git = facts.checkout
    where = [f"- Directory: {inline(facts.directory, 400)}"] if facts.directory else []
    if facts.directory != facts.project:
        where += [f"- The session started in {inline(facts.project, 400)}, and a new shell starts there: `cd` again."]
    where += (
        [f"- Worktree: {inline(git.root, 400)}, of {inline(git.worktree_of, 400)}"] if git and git.worktree_of else []
    )
    where += [f"- Branch: {code(facts.branch)}"] if facts.branch not in ("", "HEAD") else []
    where += ["- Nothing is uncommitted."] if git and not git.uncommitted else []
    items = [Item({"essential": line}, 7) for line in where]
    items += (
        [Item({"urgent": f"- Skills in use: {inline(', '.join(facts.skills[-8:]), 300)}"}, 5)] if facts.skills else []
    )
    for job in facts.running:
        line = f"- {'Agent' if job.agent else 'Job'} {inline(job.id)}, turn {job.turn}: {code(job.what, 160)}"
        line += f", output in {inline(job.output, 300)}" if job.output else ""
        items += [
            Item({"urgent": line}, 6 + job.turn / 1e9, "Started in the background, and not yet reported as ended:")
        ]
    for task in facts.tasks:
        number = "" if task.id.startswith("todo") else f"#{inline(task.id)} "
        line = f"- {number}[{inline(task.status)}] {inline(task.subject)}"
        items += [Item({"urgent": line}, 5 + (task.status == "in_progress"), "Open tasks:")]
    for rank, (path, how) in enumerate(git.uncommitted.items() if git else ()):
        items += [Item({"state": f"- {how}: {_path(path, facts)}"}, 1 / (1 + rank), "Uncommitted, by git:")]
    for age, commit in reversed(list(enumerate(reversed(facts.commits)))):
        items += [Item({"state": f"- {inline(commit, 140)}"}, 1 / (1 + age), "Commits made:")]
    if (plan := facts.plan) and plan.text:
        head = f"The plan ({'approved' if plan.approved else 'written'} at turn {plan.turn}"
        head += f", in {inline(plan.path, 400)}):\n" if plan.path else "):\n"
        sizes = {"urgent": 500, "plan": 2600, "pastes": 5000}
        items += [Item({step: head + quoted(plan.text, size, f"turn {plan.turn}") for step, size in sizes.items()}, 3)]
    return Section("Working state", items)


def files(facts: Facts) -> Section:
    under = f"Relative paths are below {inline(facts.project, 400)}." if facts.project else ""
    items = []
    for file in facts.files:
        line = f"- {_path(file.path, facts)}"
        items.append(Item({"paths": line, "changes": f"{line}: {_changes(file)}"}, file.turn, under))
    return Section("Files modified", items)


def decisions(facts: Facts) -> Section:
    items: list[Item] = []
    for age, note in enumerate(reversed(facts.notes)):
        text = f"Claude's own note, at turn {note.turn}:\n{quoted(note.text, 1200 if age else 2400)}"
        items.insert(0, Item({"decisions" if age else "urgent": text}, 1e9 - age if age else 7))
    if facts.earlier_summary:
        head = "Claude Code's summary of what came before these records:\n"
        sizes = {"plan": 2500, "pastes": 5000}
        items.append(
            Item({step: head + quoted(facts.earlier_summary, size, "the archive") for step, size in sizes.items()})
        )
    for statement in facts.statements:
        line = f"| ({statement.turn}) {inline(statement.text, 320)}"
        priority = statement.turn + 120 * statement.strong
        items.append(Item({"decisions": line}, priority, "What Claude said along the way, by turn:"))
    return Section("Decisions, and what was ruled out", items)


def blockers(facts: Facts) -> Section:
    items = []
    for age, run in enumerate(facts.blockers[:12]):
        subject = run.subject if run.kind == "shell" else _path(run.subject, facts)
        head, step = f"- Turn {run.turn}, {inline(run.tool)}", "urgent" if age < 5 else "failures"
        if facts.turn - run.turn > _LONG_AGO:
            line = f"{head} {code(subject, 120)}: {code(_tail(run.output, 120), 130)}"
            items.append(Item({step: line}, 5 - age / 2, "Earlier failures, which the work went on past:"))
            continue
        forms = {step: f"{head} {code(subject)}\n{quoted(_tail(run.output, 160))}"}
        forms |= {"failures": f"{head} {code(subject)}\n{quoted(_tail(run.output, 600))}"} if age < 2 else {}
        items.append(Item(forms, 6 - age / 2, "Failed, and not seen to succeed since (newest first):"))
    for rank, run in enumerate(facts.working_commands[:8]):
        items.append(Item({"failures": f"- {code(run.subject, 300)}"}, 4.9 - rank / 2, "Commands that work:"))
    return Section("Blockers", items)


def latest(facts: Facts, unread_follows: bool) -> Section:
    items = []
    for report in facts.findings:
        head = f"Turn {report.turn}, {inline(report.source, 120)}:\n"
        sizes = {"findings": 600, "pastes": 1800}
        forms = {step: head + quoted(report.text, size, f"turn {report.turn}") for step, size in sizes.items()}
        items.append(Item(forms, report.turn / 1e9))
    steps: list[en.Reply | en.Call] = [*facts.last_replies, *facts.last_calls]
    for step in sorted(steps, key=lambda step: step.turn):
        if isinstance(step, en.Call):
            items.append(Item({"exchanges": f"Turn {step.turn}, Claude used {_call(step, facts)}"}, step.turn))
            continue
        head, where = f"Turn {step.turn}, Claude said:\n", f"turn {step.turn}"
        sizes = {"urgent": 600, "exchanges": 1800} if step is facts.last_replies[-1] else {"exchanges": 400}
        forms = {name: head + quoted(step.text, size, where) for name, size in sizes.items()}
        items.append(Item(forms, step.turn if len(sizes) == 1 else 4.5))
    for entry in [] if unread_follows else facts.unread:
        sizes = {"urgent": 300, "exchanges": 1000, "pastes": 2500}
        items.append(Item({step: unread(entry, size) for step, size in sizes.items()}, 4.8))
    return Section("Findings and the last exchanges", items)


def unread(entry: en.Prompt | en.Result | en.Report, most: int | None) -> str:
    where = f"turn {entry.turn} of the archive"
    if isinstance(entry, en.Prompt):
        return f"Turn {entry.turn}, the user's message:\n{users(entry.text, most, where)}"
    if isinstance(entry, en.Report):
        source = inline(entry.source, 120)
    else:
        source = f"{'error from' if entry.failed else 'result of'} {inline(entry.call.tool)} {code(entry.call.subject)}"
    return f"Turn {entry.turn}, not read yet: {source}\n{quoted(entry.text or '(empty)', most, where)}"


def lines(ranked: list[SourceLine], facts: Facts) -> list[Item]:
    rank = {line: -position for position, line in enumerate(ranked)}
    first = {line.source: rank[line] for line in reversed(ranked)}
    ordered = sorted(ranked, key=lambda line: (not line.in_file, -first[line.source], not line.text, line.number))
    items, looked_at = [], []
    for source, group in groupby(ordered, key=lambda line: line.source):
        for number, line in enumerate(group):
            under = f"In {_path(source, facts)}:" if line.in_file else f"From {inline(source, 100)}:"
            if line.text:
                text = f"| {line.number}: " if line.number else "| "
                items.append(Item({"lines": text + inline(line.text, 260)}, rank[line], under))
            elif not number:
                looked_at.append(Item({"lines": f"- {_path(source, facts)}"}, rank[line], "Other files in use:"))
    return items + looked_at


def _path(path: str, facts: Facts) -> str:
    root = facts.project.replace("\\", "/").rstrip("/") + "/"
    return inline(path[len(root) :] if facts.project and path.replace("\\", "/").startswith(root) else path, 500)


def _call(call: en.Call, facts: Facts) -> str:
    return f"{inline(call.tool)} {code(_path(call.path, facts) if call.path else call.subject, 160)}"


def _changes(file: File) -> str:
    if file.by == "git":
        return f"{file.changes[0]}, not by an edit tool (git shows it)"
    what = inline("; ".join(dict.fromkeys([*file.changes[:1], *file.changes[-1:]])), 220)
    agent = ", by a subagent" if file.by == "agent" else ""
    counts = f"{plural(file.edits, 'edit')}, +{file.added} -{file.removed}{agent}, turn {file.turn}"
    return f"{what} ({counts})" if what else counts


def _tail(output: str, most: int) -> str:
    """The end of an output, from the start of a line where there is one to start from."""
    output = output.strip()
    if len(output) <= most:
        return output
    rest = output[-most:].partition("\n")[2]
    return "…" + (rest if len(rest) > most // 3 else output[-most:])
