"""Freeing the context: save the archive, ask git, build the summary, and give it to the link."""

from wrapclaude.core.handlers import size
from wrapclaude.core.handoff import Compacting
from wrapclaude.core.state import State
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.actions import Outputs
from wrapclaude.model.effects import Log, Purpose, ReadGit, SaveArchive
from wrapclaude.model.entries import Seed
from wrapclaude.model.history import History
from wrapclaude.model.marker import BRIEFING, marker
from wrapclaude.summary import facts, render
from wrapclaude.text.quote import inline

_LEAN_CHARS = 4000  # for a second try, when the first summary left no room for a reply
_SAMPLE_CHARS = 20_000


def compaction_starting(state: State, event: e.CompactionStarting) -> Outputs:
    instructions = a.Summarise(state.policy.wording["compaction"])
    if event.trigger == "ahead":  # our summary takes no time, so there is nothing to gain
        return [a.SkipCompaction("wrapclaude summarises") if state.may_hand_off else instructions]
    outputs: Outputs = [Log("compacting", {"by_user": event.trigger == "user"})]
    is_auto = event.trigger == "auto"
    is_ours = event.trigger == "ours" or (is_auto and isinstance(state.handoff.state, Compacting))
    if is_auto and not is_ours and state.turn_running and state.meter.falls_short:
        # This follows a refusal, which Claude Code keeps to itself unless it is let fail. The rescue follows.
        if state.can.sees_refusals and state.may_hand_off:
            return [*outputs, a.SkipCompaction("wrapclaude is handing off")]
        outputs += size.request_refused(state, e.RequestRefused(0))
    takes_over = is_auto and state.may_hand_off and state.policy.strategy != "ask"
    if not (is_ours or takes_over):
        return [*outputs, instructions, SaveArchive("record")]
    restart = [] if event.replaceable else state.handoff.restart_instead(state.situation())
    # The instructions stand if the summary comes to nothing.
    return [*outputs, instructions, *(restart or [SaveArchive("compaction")])]


def saved(state: State, event: e.Saved) -> Outputs:
    state.conversation.archive = event.archive
    outputs: Outputs = [Log("saved", {"path": event.archive})]
    if event.trouble:
        outputs.append(a.Notice("saved_elsewhere", f"{event.trouble}."))
    match event.purpose:
        case "orange":
            outputs.append(a.Notice("orange", state.policy.wording["orange"]))
        case "handoff":
            outputs += state.handoff.saved(state.can)
        case "restart" | "compaction" | "preview" | "lost_seed":
            history = _history_for(state, event.purpose)
            outputs.append(ReadGit(event.purpose, history.place.cwd if history.place else "", history.began))
    return outputs


def save_failed(state: State, event: e.SaveFailed) -> Outputs:
    told = f"The conversation could not be saved ({event.cause}), so it is left to Claude Code's compaction."
    outputs: Outputs = [Log("save_failed", {"cause": event.cause}), a.Notice("not_saved", told)]
    if event.purpose == "preview":
        outputs.append(a.CommandOutput("There is nothing to summarise yet."))
    elif event.purpose == "compaction":
        outputs += state.handoff.compacted(with_our_summary=False, can=state.can)
    elif event.purpose in ("handoff", "restart") and not state.handoff.is_restarting:
        outputs += state.handoff.give_up(state.situation())
    return outputs


def git_read(state: State, event: e.GitRead) -> Outputs:
    state.conversation.checkout = event.checkout
    summary = _summary(state, event)
    outputs: Outputs = [Log("summary_built", {"characters": len(summary), "purpose": event.purpose})]
    if event.trouble:
        outputs.append(a.Notice("git", f"The summary has no list of uncommitted changes: {event.trouble}."))
    match event.purpose:
        case "restart":
            task_list = "" if _fork_at(state, "restart") else state.conversation.task_list or state.session.id
            outputs += state.handoff.seed_built(a.Restart(summary, task_list))
        case "compaction":
            outputs.append(a.Summarise(state.policy.wording["compaction"], summary))
            outputs += state.handoff.compacted(with_our_summary=True, can=state.can)
        case "lost_seed":
            outputs.append(a.Brief(summary))
        case _:
            outputs.append(a.CommandOutput(summary))
    return outputs


def claude_exited(state: State, event: e.ClaudeExited) -> Outputs:
    seed = state.conversation.seed
    is_stale = state.handoff.is_restarting and seed and state.history.turn > seed.turn
    return [SaveArchive("restart")] if is_stale else []


def context_freed(state: State, event: e.ContextFreed) -> Outputs:
    job = state.handoff.state.job
    log = Log("freed", {"took": event.took, "why": job and job.reason})
    return [log, *state.handoff.freed(event.took, state.situation())]


def _fork_at(state: State, purpose: Purpose) -> str:
    job = state.handoff.state.job
    return job.fork_at if job and purpose == "restart" else ""


def _history_for(state: State, purpose: Purpose) -> History:
    fork_at = _fork_at(state, purpose)
    return state.history.forked(fork_at) if fork_at else state.history


def _summary(state: State, event: e.GitRead) -> str:
    history, meter, job = _history_for(state, event.purpose), state.meter, state.handoff.state.job
    is_lean = state.handoff.attempts > 0 and event.purpose != "preview" and (not job or job.is_automatic)
    chars = min(meter.summary_chars(), _LEAN_CHARS) if is_lean else meter.summary_chars()
    carried = None
    # Where Claude Code's own summary stays, so do the messages that the model has not read.
    if event.purpose == "restart" or (event.purpose == "compaction" and state.can.compact):
        sample = "".join(entry.text[:_SAMPLE_CHARS] for entry in history.unread())
        carried = 0 if is_lean else meter.carried_chars(sample)
    opening = f"{_first_line(state, event.purpose)}\n{state.wording.opening}\n"
    closing = _closing(state, event.purpose)
    return render.build(history, facts.gather(history, event.checkout), chars, opening, closing, carried)


def _first_line(state: State, purpose: Purpose) -> str:
    if purpose == "restart":
        state.conversation.seed = Seed(state.history.turn, state.session.id, _fork_at(state, purpose))
        return marker(state.conversation.seed)
    if purpose == "preview":
        return f"{BRIEFING} on session {state.session.id[:40]}, at turn {state.history.turn}."
    return f"{BRIEFING}: the context was full."


def _closing(state: State, purpose: Purpose) -> str:
    """Where the rest is."""
    if not state.conversation.archive:
        return state.wording.unsaved.format(transcript=inline(state.session.transcript, 600))
    template = state.wording.forked if _fork_at(state, purpose) else state.wording.archive
    return template.format(archive=inline(state.conversation.archive, 600))
