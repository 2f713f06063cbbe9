"""The sections of a summary: what each entry says, in its shorter and longer forms."""

import math
import re
from collections import Counter

from wrapclaude.model import entries as en
from wrapclaude.summary.excerpts import excerpt, relative, speaker
from wrapclaude.summary.facts import Facts, File, Progress
from wrapclaude.summary.fitting import Item, Section
from wrapclaude.text.numbers import plural
from wrapclaude.text.quote import code, inline, quoted, users
from wrapclaude.text.redact import REDACTED
from wrapclaude.text.sentences import states_a_rule

_BARE_REPLY = 25  # characters: "continue", "yes, do it"
_LONG_AGO = 40  # turns
_FIRST_PROMPTS, _LATEST_PROMPTS = 3, 10
_RANKED_PROMPTS = 2000  # more than could fit. Of those before them, only the first and the rules have a chance.
_PROGRESS: dict[Progress, str] = {
    "answered": "Claude answered this and ended its turn.",
    "asked back": "Claude ended its turn with a question, and is waiting for the user's answer.",
    "replied": "Claude's latest message is a reply to this. The records do not show that it had finished.",
    "unfinished": "Not finished: Claude was still working on this.",
    "planned": "Not finished: the plan below is what remains of it.",
    "not started": "Claude has not replied to this yet.",
    "interrupted": "The user interrupted Claude here. Wait for them to say how to go on.",
}
_PLAN_STATES = {
    "draft": "A plan that is still a draft, and not approved",
    "approved": "The plan that the user approved",
    "rejected": "A plan that the user REJECTED, which is not to be carried out as it stands",
}


def pinned(pins: list[str]) -> str:
    """Whole, whatever else has to be cut."""
    if not pins:
        return ""
    was_stored = f"{REDACTED} stands for a secret that was not kept between launches.\n"
    texts = "\n\n".join(map(users, pins))
    return f"## Pinned by the user, and still in force\n{texts}\n{was_stored * (REDACTED in texts)}\n"


def request(facts: Facts, chars: int) -> Section:
    """This section and the next hold nothing but the user's words and ours."""
    said = facts.request
    if not said:
        return Section("The request in hand", [])
    head = f"The user, turn {said.turn}:\n"
    sizes = {"essential": min(en.WHOLE_PROMPT, chars // 8), "request": chars // 5, "whole": None}
    items = [Item({step: head + excerpt(said, size) for step, size in sizes.items()}, 9)]
    items.append(Item({"essential": _PROGRESS[facts.status]}, 8))
    if len(said.text) <= _BARE_REPLY and said.how != "command" and (fuller := _fuller_request(facts, said)):
        items.append(Item({"urgent": f"Before that, at turn {fuller.turn}:\n{excerpt(fuller, 500)}"}, 9))
    return Section("The request in hand", items)


def user_words(facts: Facts, set_aside_before: int) -> Section:
    everything = [said for said in facts.user_words if said is not facts.request]
    long_ago = range(_FIRST_PROMPTS, len(everything) - _RANKED_PROMPTS)
    earlier = [said for number, said in enumerate(everything) if number not in long_ago or is_a_rule(said)]
    rarity = _rarity(earlier)
    items = []
    for number, said in enumerate(earlier):
        head = f"[{said.turn}] {speaker(said)}" + (":\n" if said.text else ".")
        is_paste, is_rule = len(said.text) > en.WHOLE_PROMPT, is_a_rule(said)
        step = "old topic" if said.turn < set_aside_before and not is_rule else "words"
        forms = {step: head + (said.text and excerpt(said, 900 if is_paste else None))}
        if is_paste:
            forms |= {"pastes": head + excerpt(said, 7000), "whole": head + excerpt(said)}
        # The first, the latest and the rules outlast the rest. Then the short, and those unlike the others.
        is_edge = number < _FIRST_PROMPTS or number >= len(earlier) - _LATEST_PROMPTS
        priority = 4 * (is_edge or is_rule) + 2 * is_rule + (len(said.text) < 500) + rarity[number] + said.turn / 1e9
        items.append(
            Item(forms, priority, "Rules and preferences here still apply. Tasks here are not to be started again.")
        )
    return Section("What else the user said, in order", items, left_out=len(everything) - len(earlier))


def is_a_rule(said: en.Prompt) -> bool:
    return states_a_rule(said.text[: en.WHOLE_PROMPT])


def state(facts: Facts) -> Section:
    items = [Item({"essential": line}, 7) for line in _where(facts)]
    if facts.goal:
        items.append(Item({"urgent": f"- The user's /goal: {code(facts.goal, 600)}"}, 7))
    for job in facts.running:
        line = f"- {'Agent' if job.agent else 'Job'} {inline(job.id)}, turn {job.turn}: {code(job.what, 160)}"
        if job.output:
            line += f", output in {inline(job.output, 300)}"
        under = "Started in the background, and not yet reported as ended:"
        items.append(Item({"urgent": line}, 6 + job.turn / 1e9, under))
    for task in facts.tasks:
        number = "" if task.id.startswith("todo") else f"#{inline(task.id)} "
        line = f"- {number}[{inline(task.status)}] {inline(task.subject)}"
        if task.status == "completed":
            items.append(Item({"state": line}, 0.5 + task.turn / 1e9, "Tasks:"))
        else:
            items.append(Item({"urgent": line}, 5 + (task.status == "in_progress"), "Tasks:"))
    for rank, (path, how) in enumerate(facts.checkout.uncommitted.items() if facts.checkout else ()):
        line = f"- {how}: {relative(path, facts.project)}"
        items.append(Item({"state": line}, 1 / (1 + rank), "Uncommitted, by git:"))
    for rank, commit in enumerate(facts.commits):
        items.append(Item({"state": f"- {inline(commit, 140)}"}, 1 / (len(facts.commits) - rank), "Commits made:"))
    if facts.plan and facts.plan.text:
        items.append(_plan(facts.plan))
    return Section("Working state", items)


def files(facts: Facts) -> Section:
    under = f"Relative paths are below {inline(facts.project, 400)}." if facts.project else ""
    items = []
    for file in facts.files:
        line = f"- {relative(file.path, facts.project)}"
        items.append(Item({"paths": line, "changes": f"{line}: {_changes(file)}"}, file.turn, under))
    return Section("Files modified", items)


def outward(facts: Facts) -> Section:
    """Each tool's latest go first, so that a hundred clicks in a browser do not push out one ticket."""
    later: Counter[str] = Counter()
    items = []
    for done in reversed(facts.outward):
        line = f"- [{done.turn}] {inline(done.tool)} {code(done.what, 140)}"
        if done.outcome:
            line += f" → {code(done.outcome, 160)}"
        items.append(
            Item({"outward": line}, -later[done.tool] + done.turn / 1e9, "These are done. Do not repeat them.")
        )
        later[done.tool] += 1
    return Section("Done outside the repository", items[::-1])


def decisions(facts: Facts) -> Section:
    items = []
    if facts.earlier_summary:
        head = "Claude Code's summary of what came before these records:\n"
        sizes = {"plan": 2000, "pastes": 8000, "whole": None}
        items.append(
            Item({step: head + quoted(facts.earlier_summary, size, "the archive") for step, size in sizes.items()})
        )
    for age, note in reversed(list(enumerate(reversed(facts.notes)))):
        text = f"Claude's own note, at turn {note.turn}:\n{quoted(note.text, 1200 if age else 2400)}"
        items.append(Item({"pastes" if age else "urgent": text}, 8 - age))
    return Section("Decisions, and what was ruled out", items)


def blockers(facts: Facts) -> Section:
    items = []
    for age, run in enumerate(facts.blockers[:5]):
        subject = run.subject if run.kind == "shell" else relative(run.subject, facts.project)
        line = f"- [{run.turn}] {inline(run.tool)} {code(subject, 160)}"
        if facts.turn - run.turn <= _LONG_AGO:
            line += f"\n{quoted(_end_of(run.output, 160))}"
            items.append(Item({"urgent": line}, 6 - age / 2, "Failed, and not seen to succeed since (newest first):"))
        else:
            items.append(Item({"urgent": line}, 1 - age / 10, "Failed long ago, and may no longer matter:"))
    return Section("Blockers", items)


def _fuller_request(facts: Facts, bare: en.Prompt) -> en.Prompt | None:
    earlier = (said for said in reversed(facts.user_words) if said.turn < bare.turn and said.how != "refusal")
    return next((said for said in earlier if len(said.text) > _BARE_REPLY or said.how == "command"), None)


def _rarity(prompts: list[en.Prompt]) -> list[float]:
    """From 0 to 1: how few of the other prompts have each one's words. That needs no knowledge of the language."""
    words = [set(re.findall(r"[^\W\d]+", said.text[: en.WHOLE_PROMPT].lower())) for said in prompts]
    uses = Counter(word for each in words for word in each)
    scale = math.log(len(prompts) + 1)
    return [1 - sum(math.log(uses[word]) for word in each) / len(each) / scale if each else 0 for each in words]


def _where(facts: Facts) -> list[str]:
    git, lines = facts.checkout, []
    if facts.directory:
        lines.append(f"- Directory: {inline(facts.directory, 400)}")
    if facts.directory != facts.project:
        lines.append(f"- The work began in {inline(facts.project, 400)}. A new session's shell starts there.")
    if git and git.worktree_of:
        lines.append(f"- Worktree: {inline(git.root, 400)}, of {inline(git.worktree_of, 400)}")
    if facts.branch not in ("", "HEAD"):
        lines.append(f"- Branch: {code(facts.branch)}")
    if git and not git.uncommitted:
        lines.append("- Nothing is uncommitted.")
    return lines


def _plan(plan: en.Plan) -> Item:
    place = f", in {inline(plan.path, 400)}" if plan.path else ""
    head = f"{_PLAN_STATES[plan.state]} (turn {plan.turn}{place}):\n"
    sizes = {"urgent": 400} if plan.state == "rejected" else {"urgent": 400, "plan": 5000, "whole": None}
    if plan.state != "rejected":
        sizes["changes"] = 2000  # for where there was no room for more
    return Item({step: head + quoted(plan.text, size, f"turn {plan.turn}") for step, size in sizes.items()}, 3)


def _changes(file: File) -> str:
    if file.by == "git":
        return f"{file.changes[0]}, not by an edit tool (git shows it)"
    what = inline("; ".join(dict.fromkeys([*file.changes[:1], *file.changes[-1:]])), 160)
    agent = ", by a subagent" if file.by == "agent" else ""
    counts = f"{plural(file.edits, 'edit')}, +{file.added} -{file.removed}{agent}, turn {file.turn}"
    return f"{what} ({counts})" if what else counts


def _end_of(output: str, most: int) -> str:
    """From the start of a line, where there is one to start from."""
    output = output.strip()
    if len(output) <= most:
        return output
    rest = output[-most:].partition("\n")[2]
    return "…" + (rest if len(rest) > most // 3 else output[-most:])
