"""A session starts, and its conversation is read."""

from collections.abc import Callable

from wrapclaude.core import briefing
from wrapclaude.core.handlers import pins, topics
from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import KeepTasks, Notice, Outputs
from wrapclaude.model.effects import Log, OpenConversation, SaveArchive, StopStoring
from wrapclaude.model.entries import Entry
from wrapclaude.model.readings import Emptied


def started(state: State, event: e.SessionStarted) -> Outputs:
    log = Log("session", {"id": event.id, "source": event.source, "link": state.can.link})
    is_same = event.id == state.session.id
    if is_same and event.source == "resume":  # as when the hooks link resumes it to start a turn
        return [log]
    is_ours = state.handoff.is_restarting and not event.by_user
    state.new_window()
    if state.conversation.carried_tokens and (event.source == "compact" or is_ours):
        state.window.gauge.start_with(state.conversation.carried_tokens)
    elif event.source == "compact":
        state.window.gauge.add(Emptied())
    state.conversation.carried_tokens = 0
    if is_same and event.source == "compact":
        return [log, *_compacted(state)]
    seed = state.conversation.seed if is_ours else None
    title = briefing.title_for(state) if seed else ""
    state.session, state.reading_past, state.turn_running = event, True, False
    outputs: Outputs = [log, OpenConversation(event.transcript, event.project, seed, title)]
    if not seed:
        state.new_conversation()
        return outputs
    state.history.add(seed)
    outputs += _handed_off(state)
    return [*outputs, Notice("not_carried", f"Not in this new session: {', '.join(state.conversation.lost)}.")]


def _compacted(state: State) -> Outputs:
    if not state.conversation.receipt:
        pins.tell_again(state)
        return []
    outputs = [] if state.can.compact else state.handoff.compacted(with_our_summary=True, can=state.can)
    return outputs + _handed_off(state)


def _handed_off(state: State) -> Outputs:
    conversation = state.conversation
    receipt = conversation.last_receipt = conversation.receipt
    conversation.receipt = None
    conversation.handoffs += 1
    state.handoffs += 1
    return [Notice("handed_off", f"Handed off: {receipt.line(state.archive_name)}")] if receipt else []


def opened(state: State, event: e.ConversationOpened) -> Outputs:
    conversation, history = state.conversation, state.history
    state.reading_past = False
    conversation.task_list = event.task_list
    conversation.pins = conversation.pins or event.pins  # those in memory are exact, and the stored ones redacted
    history.set_aside_before = max(history.set_aside_before, event.set_aside_before)
    outputs: Outputs = [KeepTasks(event.task_list)]
    if event.successor:
        went_on = (
            f"This session was handed off, and the work went on. To follow it: wrapclaude --resume {event.successor}"
        )
        outputs.append(Notice("handed_off", went_on))
    if event.lost_its_seed:
        outputs.append(SaveArchive("lost_seed"))
    return outputs


def recorded(state: State, event: e.Recorded) -> Outputs:
    def feed(listen: Callable[[Entry], None]) -> None:
        for entry in event.entries:
            listen(entry)

    feed(state.history.add)  # first, so that a fault in a listener costs the history nothing
    outputs = state.optional("plan-and-continue", lambda: feed(state.window.plan.listen))
    return outputs + topics.tell(state, lambda fork: feed(fork.listen))


def abilities_changed(state: State, event: e.Abilities) -> Outputs:
    is_news = (event.link, event.recall) != (state.can.link, state.can.recall)
    state.can = event
    return [Log("link", {"link": event.link, "recall": event.recall})] if is_news else []


def storage_forbidden(state: State, event: e.StorageForbidden) -> Outputs:
    if state.not_stored:
        return []
    state.not_stored = event
    told = f"{event.why}, so wrapclaude stores nothing of this conversation"
    told += "." if event.has_transcript else ", and leaves a full context to Claude Code."
    return [Log("not_stored", {"why": event.why}), StopStoring(event.why), Notice("not_stored", told)]


def activity_changed(state: State, event: e.Activity) -> Outputs:
    for agent in event.subagents:
        if not agent.tokens and (known := state.activity.subagent(agent.id)):
            agent.tokens = known.tokens
    state.activity = event
    return []
