"""A session starts, and its conversation is read."""

from collections.abc import Callable

from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import KeepTasks, Notice, Outputs
from wrapclaude.model.effects import Log, OpenConversation, Remember, SaveArchive
from wrapclaude.model.entries import Entry


def started(state: State, event: e.SessionStarted) -> Outputs:
    log = Log("session", {"id": event.id, "source": event.source, "link": state.can.link})
    is_same = event.id == state.session.id
    if is_same and event.source == "resume":  # as when the hooks link resumes it to start a turn
        return [log]
    state.new_window()
    if is_same and event.source == "compact":
        state.handoffs += 1
        return [log]
    seed = state.conversation.seed if state.handoff.is_restarting else None
    state.session, state.reading_past, state.turn_running = event, True, False
    outputs: Outputs = [log, OpenConversation(event.transcript, event.project, seed)]
    if not seed:
        state.new_conversation()
        return outputs
    state.handoffs += 1
    state.history.add(seed)
    return [*outputs, Notice("handed_off", f"Handed off. The conversation so far is in {state.archive_name}")]


def opened(state: State, event: e.ConversationOpened) -> Outputs:
    conversation, history = state.conversation, state.history
    state.reading_past = False
    conversation.task_list = event.task_list
    history.set_aside_before = max(history.set_aside_before, event.set_aside_before)
    outputs: Outputs = [KeepTasks(event.task_list)]
    if event.lost_its_seed:
        outputs.append(SaveArchive("lost_seed"))
    return outputs


def recorded(state: State, event: e.Recorded) -> Outputs:
    def feed(listen: Callable[[Entry], None]) -> None:
        for entry in event.entries:
            listen(entry)

    feed(state.history.add)  # first, so that a fault in a listener costs the history nothing
    outputs = state.optional("plan-and-continue", lambda: feed(state.window.plan.listen))
    if state.offers_forks:
        outputs += state.optional("the fork offer", lambda: feed(state.conversation.fork.listen))
    return outputs


def user_text(state: State, event: e.UserText) -> Outputs:
    return [Remember("words", event.text)]


def abilities_changed(state: State, event: e.Abilities) -> Outputs:
    state.can = event
    return []


def activity_changed(state: State, event: e.Activity) -> Outputs:
    state.activity = event
    return []
