"""What a new context is given, when it is given as messages."""

from msgspec import Struct

type Reminders = dict[str, list[str]]  # by kind: what Claude Code said first, and then what it added


class Anchor(Struct):
    """How a link can find a turn among Claude Code's messages: by a call's id, or else by how its text starts."""

    role: str
    call: str = ""
    text: str = ""


class Briefing(Struct):
    """Only `words` may travel as the user's text, which auto mode's classifier trusts."""

    words: str  # the request in hand and the user's words
    story: str = ""  # the rest of the summary, and the story, as the result of a recall of `turns`
    turns: str = ""
    tail: list[Anchor] = []  # oldest first. The messages from the first of these on stay as they are.
    tail_is_calls_only: bool = False  # its one reply was too long, and the story has that
    standing: list[str] = []  # to follow the messages
    reminders: Reminders = {}
