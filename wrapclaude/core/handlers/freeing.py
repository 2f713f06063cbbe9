"""Freeing the context: save the archive, ask git, build the summary, and give it to the link."""

from wrapclaude.core import briefing
from wrapclaude.core.handlers import size
from wrapclaude.core.handoff import Compacting
from wrapclaude.core.state import State
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.actions import Outputs
from wrapclaude.model.effects import Log, ReadGit, SaveArchive

_ORANGE_UNSAVED = "Approaching limit."


def compaction_starting(state: State, event: e.CompactionStarting) -> Outputs:
    instructions = a.Summarise(state.policy.wording["compaction"])
    if event.trigger == "ahead":  # our summary takes no time, so there is nothing to gain
        return [a.SkipCompaction("wrapclaude summarises") if state.may_hand_off else instructions]
    state.conversation.receipt = None  # of an earlier one, which came to nothing
    if state.reading_past:  # Claude Code would give up on us before the archive could be saved
        return [Log("compacting", {"by_user": event.trigger == "user"}), instructions]
    if event.trigger == "late":
        return [SaveArchive("compaction" if state.may_hand_off and state.policy.strategy != "ask" else "record")]
    outputs: Outputs = [Log("compacting", {"by_user": event.trigger == "user"})]
    if state.window.paused == "blocked":  # this one has got past the user's hooks
        state.window.paused = ""
    is_auto = event.trigger == "auto"
    is_ours = event.trigger == "ours" or (is_auto and isinstance(state.handoff.state, Compacting))
    if is_auto and not is_ours and state.turn_running and state.meter.falls_short:
        # This follows a refusal, which Claude Code keeps to itself unless it is let fail. The rescue follows.
        if state.can.sees_refusals and state.may_hand_off:
            return [*outputs, a.SkipCompaction("wrapclaude is handing off")]
        outputs += size.compacted_early(state)
    takes_over = is_auto and state.may_hand_off and state.policy.strategy != "ask"
    if not (is_ours or takes_over):
        return [*outputs, instructions, SaveArchive("record")]
    # Only a relaunch can cut a compaction short, and one of an idle session has no work to carry on.
    may_restart = state.can.restart_is_relaunch and state.turn_running
    restart = state.handoff.restart_instead(state.situation()) if may_restart else []
    # The instructions stand if the summary comes to nothing.
    return [*outputs, instructions, *(restart or [SaveArchive("compaction")])]


def saved(state: State, event: e.Saved) -> Outputs:
    state.conversation.archive = event.archive
    outputs: Outputs = [Log("saved", {"path": event.archive})]
    if event.trouble:
        outputs.append(a.Notice("saved_elsewhere", f"{event.trouble}."))
    match event.purpose:
        case "orange":
            outputs.append(a.Notice("orange", state.policy.wording["orange"] if event.archive else _ORANGE_UNSAVED))
        case "handoff":
            outputs += state.handoff.saved(state.situation())
        case "restart" | "compaction" | "preview" | "lost_seed":
            history = briefing.history_for_new_session(state) if event.purpose == "restart" else state.history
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
    outputs: Outputs = [Log("summary_built", {"purpose": event.purpose})]
    if event.trouble:
        outputs.append(a.Notice("git", f"The summary has no list of uncommitted changes: {event.trouble}."))
    match event.purpose:
        case "restart":
            outputs += state.handoff.seed_built(briefing.for_new_session(state))
        case "compaction":
            outputs.append(briefing.in_place(state))
            # Where the summary is only added to Claude Code's, that has yet to be made, and may fail.
            outputs += state.handoff.compacted(with_our_summary=state.can.compact, can=state.can)
        case "lost_seed":
            outputs.append(a.Brief(briefing.for_lost_seed(state)))
        case _:
            outputs.append(a.CommandOutput(briefing.preview(state)))
    return outputs


def compaction_blocked(state: State, event: e.CompactionBlocked) -> Outputs:
    told = "A PreCompact hook of yours blocked the compaction, so there is no handoff until Claude Code tries again."
    was_ours = state.handoff.state.job is not None
    outputs = [Log("blocked"), *state.handoff.blocked(state.window)]
    return [*outputs, a.Notice("hindered", told)] if was_ours else outputs


def claude_exited(state: State, event: e.ClaudeExited) -> Outputs:
    seed = state.conversation.seed
    is_stale = state.handoff.is_restarting and seed and state.history.turn > seed.turn
    return [SaveArchive("restart")] if is_stale else []


def context_freed(state: State, event: e.ContextFreed) -> Outputs:
    job = state.handoff.state.job
    log = Log("freed", {"took": event.took, "why": job and job.reason})
    return [log, *state.handoff.freed(event.took, state.situation())]
