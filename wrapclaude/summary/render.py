"""Putting the parts together. One selection has two renderings: messages for the mod, and text for all else."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wrapclaude.model import entries as en
from wrapclaude.model.briefing import Briefing
from wrapclaude.model.history import History, Spoken
from wrapclaude.model.wording import Wording
from wrapclaude.summary import sections, standing, story, tail
from wrapclaude.summary.facts import Facts
from wrapclaude.summary.fitting import AFTER_THE_STORY, BEFORE_THE_STORY, Budget
from wrapclaude.summary.tail import Estimate, Tail

_LEAST_CHARS = 2000  # for the rest of the summary, however long the pins are


class Room(NamedTuple):
    """What each part may take."""

    summary_chars: int  # shared with the story
    tail_tokens: int = 0
    unread_tokens: int = 0  # on top; with none, what has not been read counts as any other message
    standing_chars: int = 0
    chars_per_token: float = 3

    @property
    def unread_chars(self) -> int:
        """A little over, since the text that was weighed is not this one."""
        return int(1.15 * self.unread_tokens * self.chars_per_token)


class Occasion(NamedTuple):
    """What a briefing says of itself."""

    first_line: str
    closing: str  # where the rest is
    media_folder: str = ""
    extras: tuple[str, ...] = ()  # such as a plan to carry out
    pins: tuple[str, ...] = ()


class Kept(Struct):
    """How much of each kind a briefing has, for its receipt."""

    prompts: int = 0
    pins: int = 0
    skills: int = 0
    steps: int = 0


class Renderer:
    """Builds one briefing from one history."""

    def __init__(self, history: History, facts: Facts, occasion: Occasion, wording: Wording) -> None:
        self._history, self._facts, self._occasion, self._wording = history, facts, occasion, wording
        self.kept = Kept(pins=len(occasion.pins))  # filled in as the briefing is built

    def as_messages(self, room: Room, estimate: Estimate) -> tuple[Briefing, int]:
        """Also its size in tokens."""
        history = self._history
        latest = tail.select(history, room.tail_tokens, estimate, unread_on_top=True)
        has_messages = any(isinstance(entry, en.Reply | en.Call) for entry in latest.messages)
        loose = self._not_carried(latest, has_messages)
        feedback = [entry.text for entry in loose if isinstance(entry, en.HookFeedback)]
        unread: list[Spoken] = [entry for entry in loose if not isinstance(entry, en.HookFeedback)]
        words, rest = self._summary_and_story(room, latest, self._wording.tail_follows if has_messages else "")
        carried = [entry for entry in latest.messages if not any(entry is each for each in loose)]
        built = Briefing(
            words,
            rest + self._tail_section(unread, room) + self._occasion.closing,
            f"1-{max(1, latest.messages[0].turn - 1 if latest.messages else history.turn)}",
            tail.anchors(latest),
            latest.is_calls_only,
            [*self._standing(room, carried), *feedback],
            # A message that is kept brings along those that were attached to it.
            history.reminders_but({entry.turn for entry in carried if entry.turn > history.freed_at}),
        )
        return built, _tokens(built, estimate) + sum(tail.tokens_of(entry, estimate) for entry in carried)

    def as_words_and_text(self, room: Room, estimate: Estimate) -> tuple[Briefing, int]:
        """For when messages were refused: the user's words as one message, and all else attached to it as text."""
        words, rest = self._parts_of_text(room, estimate)
        built = Briefing(words, standing=[rest], reminders=self._history.reminders_but())
        return built, _tokens(built, estimate)

    def as_text(self, room: Room, estimate: Estimate) -> str:
        return "".join(self._parts_of_text(room, estimate))

    def _parts_of_text(self, room: Room, estimate: Estimate) -> tuple[str, str]:
        latest = Tail([])
        if room.tail_tokens or room.unread_chars:
            latest = tail.select(self._history, room.tail_tokens, estimate, unread_on_top=room.unread_chars > 0)
        words, rest = self._summary_and_story(room, latest, "")
        instructions = "".join(f"\n{text}" for text in self._standing(room, []))
        return words, rest + self._tail_section(latest.messages, room) + self._occasion.closing + instructions

    def _summary_and_story(self, room: Room, latest: Tail, after_story: str) -> tuple[str, str]:
        history, facts, occasion = self._history, self._facts, self._occasion
        if self._plan(room):
            facts = replace(facts, plan=None)
        opening = f"{occasion.first_line}\n{self._wording.opening}\n{sections.pinned(list(occasion.pins))}"
        users_own = [sections.request(facts, room.summary_chars), sections.user_words(facts, history.set_aside_before)]
        others = [
            section(facts)
            for section in (sections.state, sections.files, sections.outward, sections.decisions, sections.blockers)
        ]
        fixed = len(opening) + len(occasion.closing) + len(self._wording.story) + len(after_story) + 1
        budget = Budget(
            max(room.summary_chars - fixed, min(_LEAST_CHARS, room.summary_chars // 4)), [*users_own, *others]
        )
        budget.spend(BEFORE_THE_STORY)
        in_tail = {id(entry) for entry in latest.messages}
        earlier = [message for message in history.messages() if id(message) not in in_tail]
        told = story.tell(earlier, history, budget.left, occasion.media_folder)
        budget.left -= len(told)
        budget.spend(AFTER_THE_STORY)
        self.kept.prompts = bool(facts.request) + sum(bool(item.shown) for item in users_own[1].items)
        self.kept.steps = len({entry.turn for entry in latest.messages if isinstance(entry, en.Reply | en.Call)})
        rest = "".join(section.render() for section in others)
        if told:
            rest += f"{self._wording.story}{told}{after_story}\n"
        return opening + "".join(section.render() for section in users_own), rest

    def _not_carried(self, latest: Tail, has_messages: bool) -> list[Spoken]:
        """What is unread, and hangs on no message that stays: on a reply, or on a step that was too large to keep."""
        replied_at = self._history.replied_at
        of_last_reply = [entry for entry in latest.messages if entry.turn == replied_at]
        if has_messages and any(isinstance(entry, en.Call) for entry in of_last_reply):
            return []
        after = [entry for entry in latest.messages if entry.turn > replied_at]
        had_calls = any(isinstance(entry, en.Result) for entry in of_last_reply)
        queued = [entry for entry in after if had_calls or (isinstance(entry, en.Prompt) and entry.how == "queued")]
        return [*(entry for entry in of_last_reply if not isinstance(entry, en.Reply)), *queued]

    def _tail_section(self, messages: list[Spoken], room: Room) -> str:
        text = tail.as_text(messages, self._history, room.unread_chars or 1 << 30, self._occasion.media_folder)
        return f"{self._wording.tail}{text}\n" if text else ""

    def _standing(self, room: Room, in_messages: list[Spoken]) -> list[str]:
        if not room.standing_chars:
            return list(self._occasion.extras)
        plan = self._plan(room)
        chars = room.standing_chars - len(plan)
        in_force, self.kept.skills = standing.instructions(self._history, chars, in_messages, self._wording)
        return list(filter(None, [*in_force, plan, *self._occasion.extras]))

    def _plan(self, room: Room) -> str:
        return standing.plan(self._facts.plan, room.standing_chars // 2, self._wording)


def _tokens(built: Briefing, estimate: Estimate) -> int:
    """The reminders are left out, since they are part of the baseline."""
    return sum(estimate(text, 0) for text in (built.words, built.story, *built.standing))
