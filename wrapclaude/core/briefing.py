"""The briefing for each occasion: what it may take of the next window, and what it says of itself."""

from msgspec.structs import replace

from wrapclaude.core.receipt import Receipt
from wrapclaude.core.state import State
from wrapclaude.model import entries as en
from wrapclaude.model.actions import ReplaceContext, Restart, Summarise
from wrapclaude.model.history import History
from wrapclaude.model.marker import BRIEFING, marker
from wrapclaude.summary import facts
from wrapclaude.summary.render import Occasion, Renderer, Room
from wrapclaude.text.printable import printable
from wrapclaude.text.quote import inline
from wrapclaude.text.shorten import ends, one_line

_LEAN = Room(summary_chars=4000, unread_tokens=1)  # for a second try, when the first left no room for a reply
_SAMPLED_MESSAGES, _SAMPLED_CHARS = 60, 2000
_IN_PLACE = f"{BRIEFING}: the context was handed off."
_SHOWN_ANSWER_CHARS = 6000


def in_place(state: State) -> ReplaceContext | Summarise:
    renderer, room, estimate = _renderer(state, state.history, _IN_PLACE), _room(state), state.window.gauge.estimate
    if not state.can.compact:
        # Claude Code's own summary stays, with the skills and the messages that the model has not read.
        chars = min(room.summary_chars, state.can.most_chars)
        tail = min(room.tail_tokens, int((state.can.most_chars - chars) / (1.15 * room.chars_per_token)))
        room = Room(chars, tail, chars_per_token=room.chars_per_token)
        text = renderer.as_text(room, estimate)
        _make_receipt(state, renderer, text, estimate(text), is_added=True)
        return Summarise(state.policy.wording["compaction"], text)
    job = state.handoff.state.job
    as_messages = room != _LEAN and not (job and job.as_text)
    built, tokens = renderer.as_messages(room, estimate) if as_messages else renderer.as_words_and_text(room, estimate)
    state.conversation.carried_tokens, state.conversation.carried_messages = tokens, as_messages
    follows = f"(Then the last {renderer.kept.steps} steps, as they are on your screen.)" if built.tail else ""
    _make_receipt(
        state, renderer, "\n".join(filter(None, [built.words, built.story, follows, *built.standing])), tokens
    )
    return ReplaceContext(built)


def for_new_session(state: State) -> Restart:
    conversation, job = state.conversation, state.handoff.state.job
    history, fork_at = history_for_new_session(state), job.fork_at if job else ""
    conversation.seed = en.Seed(state.history.turn, state.session.id, fork_at)
    conversation.lost = [name for name in state.ties() if name != "queued input"]
    conversation.lost.append("/rewind to before now")
    if state.can.restart_is_relaunch:
        conversation.lost.append('"allow for this session" answers')
    not_carried = state.wording.not_carried.format(names=", ".join(conversation.lost))
    renderer = _renderer(state, history, marker(conversation.seed), not_carried, is_fork=bool(fork_at))
    seed = renderer.as_text(_room(state), state.window.gauge.estimate)
    _make_receipt(state, renderer, seed, state.window.gauge.estimate(seed))
    conversation.carried_messages = False
    if not state.can.restart_is_relaunch:  # there the transcript shows it
        conversation.carried_tokens = state.window.gauge.estimate(seed)
    task_list = "" if fork_at else conversation.task_list or state.session.id
    reminders = state.history.reminders_but() if state.handoff.continuation else {}
    return Restart(seed, task_list, title_for(state), _answer_to_show(state), reminders, state.session.project)


def for_lost_seed(state: State) -> str:
    room = _room(state)._replace(tail_tokens=0, unread_tokens=0)
    return _renderer(state, state.history, _IN_PLACE).as_text(room, state.window.gauge.estimate)


def preview(state: State) -> str:
    first_line = f"{BRIEFING} on session {state.session.id[:40]}, at turn {state.history.turn}."
    room = Room(_sized(state).summary_chars)
    return _renderer(state, state.history, first_line).as_text(room, state.window.gauge.estimate)


def history_for_new_session(state: State) -> History:
    job = state.handoff.state.job
    return state.history.forked(job.fork_at) if job and job.fork_at else state.history


def title_for(state: State) -> str:
    """For a new session: the title that the work had, or else the words that it began with."""
    job, title, prompts = state.handoff.state.job, state.history.title, state.history.prompts()
    if job and job.fork_at:
        prompts = [prompt for prompt in prompts if prompt.id == job.fork_at]
    elif title:
        return one_line(title.text, 200)
    return one_line(prompts[0].text, 60) if prompts else ""


def _make_receipt(state: State, renderer: Renderer, shown: str, tokens: int, is_added: bool = False) -> None:
    gauge = state.window.gauge
    state.conversation.receipt = Receipt(gauge.tokens, gauge.baseline + tokens, renderer.kept, shown, is_added)


def _answer_to_show(state: State) -> str:
    """A new session wipes the screen. Unless the work goes straight on, the last answer is put back on it."""
    last = state.history.recent[-1] if state.history.recent else None
    if state.handoff.continuation or not isinstance(last, en.Reply):
        return ""
    return printable(ends(last.text, _SHOWN_ANSWER_CHARS))


def _sized(state: State, is_early: bool = False) -> Room:
    latest = list(state.history.recent)[-_SAMPLED_MESSAGES:]
    return state.meter.briefing_room("\n".join(entry.text[:_SAMPLED_CHARS] for entry in latest), is_early)


def _room(state: State) -> Room:
    job = state.handoff.state.job
    is_second_try = state.handoff.attempts > 0 and (not job or (job.is_automatic and not job.in_place))
    # A context that is freed far from full may have met a limit that is not known yet.
    is_unexplained = state.meter.falls_short and not state.meter.at_red
    is_asked = job is not None and job.reason in ("asked", "model", "plan")
    return _LEAN if is_second_try else _sized(state, is_early=is_asked or is_unexplained)


def _renderer(state: State, history: History, first_line: str, *extras: str, is_fork: bool = False) -> Renderer:
    wording, archive, job = state.wording, state.conversation.archive, state.handoff.state.job
    closing = wording.with_recall if state.can.recall else wording.without_recall
    if is_fork or not archive:
        closing = wording.forked if archive else wording.unsaved
    if state.not_stored:
        closing = wording.not_stored
    closing = closing.format(archive=inline(archive, 600), transcript=inline(state.session.transcript, 600))
    folder = archive[: max(archive.rfind("/"), archive.rfind("\\")) + 1]
    gathered = facts.gather(history, state.conversation.checkout)
    if job and job.plan:
        gathered, extras = replace(gathered, status="planned"), (*extras, job.plan)
    occasion = Occasion(first_line, closing, folder, extras, tuple(state.conversation.pins))
    return Renderer(history, gathered, occasion, wording)
