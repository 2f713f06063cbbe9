"""The story: the conversation in order, shortened by age and importance until it fits.

Each message has a weight. At any one generosity, a message may take generosity * weight characters: it is whole if it
is shorter than that, cut in its middle if it is longer, and only named or counted if little of it would be left. The
story is told at the highest generosity that fits the room.
"""

from dataclasses import dataclass
from itertools import groupby

from wrapclaude.model import entries as en
from wrapclaude.model.history import History, Spoken
from wrapclaude.summary import weights
from wrapclaude.summary.excerpts import call_name, excerpt, media_line, relative, speaker
from wrapclaude.text.numbers import plural
from wrapclaude.text.quote import code, inline

_PROMPT_CHARS = 160  # the summary has the user's words, so here they only show where each request came
_MOST_PROMPTS = 1000  # earlier ones are only counted, which keeps a very long conversation quick to tell
_LEAST_EXCERPT = 120  # a shorter one would say little more than its cut mark
_CUT_MARK_CHARS, _GAP_CHARS = 30, 30
_CLOSE_ENOUGH = 0.985


@dataclass(slots=True)
class _Piece:
    """One message's place in the story."""

    message: Spoken
    label: str
    weight: float  # of its text
    label_weight: float
    longest: int  # the most of its text that is ever shown
    head_share: float = 2 / 3
    suffix: str = ""
    result: _Piece | None = None  # of a call
    label_above_text: str = ""  # where the text repeats what the label says


def tell(messages: list[Spoken], history: History, chars: int, media_folder: str) -> str:
    prompts = [at for at, message in enumerate(messages) if isinstance(message, en.Prompt)]
    start = prompts[-_MOST_PROMPTS] if len(prompts) > _MOST_PROMPTS else 0
    before = f"{_gap(messages[:start])}\n" if start else ""
    story = _fitted(_pieces(messages[start:], history, media_folder), chars - len(before))
    return story and before + story


def _fitted(pieces: list[_Piece], chars: int) -> str:
    target, best = float(chars), ""
    for _ in range(5):  # the estimate of the length is rough, so aim again by how far it missed
        generosity, is_whole = _most_generous(pieces, target)
        story = _render(pieces, generosity)
        if len(story) <= chars:
            best = max(best, story, key=len)
            if is_whole or len(story) >= _CLOSE_ENOUGH * chars:
                break
        target *= (1 + _CLOSE_ENOUGH) / 2 * chars / max(1, len(story))
    return best


def _pieces(messages: list[Spoken], history: History, media_folder: str) -> list[_Piece]:
    project, interrupted = history.project, {stop.turn for stop in history.facts(en.Interrupted)}
    with_calls = {message.turn for message in messages if isinstance(message, en.Call)}
    results = {message.call.id: message for message in messages if isinstance(message, en.Result)}
    last_of_its_like = {(call.tool, call.subject): call for call in messages if isinstance(call, en.Call)}
    pieces: list[_Piece] = []
    for message in messages:
        age = max(0, history.turn - message.turn)
        if isinstance(message, en.Call):
            is_redone = message.kind != "edit" and last_of_its_like[message.tool, message.subject] is not message
            share = weights.REDONE if is_redone else 1
            pieces.append(_step(message, results.get(message.id), age, share, project))
        elif not isinstance(message, en.Result):  # which stands straight after its call
            pieces.append(_said(message, message.turn not in with_calls, age, project))
    for piece in pieces:
        piece.suffix = media_line((piece.result or piece).message, media_folder)
    last_of_turn = {piece.message.turn: piece for piece in pieces}
    for turn in interrupted & last_of_turn.keys():
        last_of_turn[turn].suffix += "\n(The user interrupted here.)"
    return pieces


def _said(message: Spoken, ends_the_work: bool, age: int, project: str) -> _Piece:
    weight, longest = weights.of(message, age, ends_the_work), len(message.text)
    match message:
        case en.Prompt():
            longest, name = _PROMPT_CHARS, speaker(message)
            if message.how in ("answer", "refusal"):
                name += f" ({code(message.about, 240)})"
        case en.Reply():
            name = "Claude"
        case en.Report():
            name = inline(message.source, 120)
        case en.Instructions():
            longest, name = 0, f"Loaded the {message.kind} {relative(message.name, project)}"
        case en.MentionedFile():
            name = f"The user attached {relative(message.path, project)}"
        case _:
            name = "A hook said"
    label_weight = 0 if isinstance(message, en.Reply) else max(weight, weights.LABEL.at(age))
    return _Piece(message, f"[{message.turn}] {name}{':' if longest else '.'}", weight, label_weight, longest)


def _step(call: en.Call, result: en.Result | None, age: int, share: float, project: str) -> _Piece:
    failed = " FAILED" if result and result.failed else ""
    label = f"[{call.turn}] {call_name(call, project)}{failed}"
    label_weight = 0 if call.kind == "chore" else share * weights.LABEL.at(age)
    made = _Piece(call, label, share * weights.of(call, age), label_weight, len(call.text))
    if call.text == call.subject:
        made.label_above_text = f"[{call.turn}] {inline(call.tool)}{failed}"
    if not result or (call.kind in ("edit", "recall") and not result.failed):
        return made
    head_share = 0.4 if result.failed else 0.15 if call.is_check else 1 if call.kind == "read" else 0.6
    made.result = _Piece(result, "→", share * weights.of(result, age), 0, len(result.text), head_share)
    return made


def _shown(piece: _Piece, generosity: float) -> int:
    """How many characters of its text."""
    allowed = generosity * piece.weight
    if allowed >= _LEAST_EXCERPT or allowed >= piece.longest + len(piece.label):
        return min(piece.longest, int(allowed))
    return 0


def _is_told(piece: _Piece, generosity: float) -> bool:
    if generosity * piece.label_weight >= len(piece.label) or _shown(piece, generosity):
        return True
    return piece.result is not None and generosity * piece.result.weight >= _LEAST_EXCERPT + len(piece.label) / 2


def _estimate(pieces: list[_Piece], generosity: float) -> float:
    total, was_told = 0.0, True
    for piece in pieces:
        if is_told := _is_told(piece, generosity):
            total += len(piece.label) + _size(piece, generosity)
        elif was_told:
            total += _GAP_CHARS
        was_told = is_told
    return total


def _size(piece: _Piece, generosity: float) -> float:
    shown = _shown(piece, generosity)
    mark = _CUT_MARK_CHARS if shown < len(piece.message.text) else 4
    return shown + mark + (_size(piece.result, generosity) if piece.result else 0)


def _most_generous(pieces: list[_Piece], chars: float) -> tuple[float, bool]:
    """Also whether the whole story fits."""
    low, high = 0.1, 1e9
    if _estimate(pieces, high) <= chars:
        return high, True
    while high / low > 1.01:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if _estimate(pieces, middle) <= chars else (low, middle)
    return low, False


def _render(pieces: list[_Piece], generosity: float) -> str:
    lines: list[str] = []
    for is_told, neighbours in groupby(pieces, key=lambda piece: _is_told(piece, generosity)):
        run = list(neighbours)
        lines += [_told(piece, generosity) for piece in run] if is_told else [_gap([piece.message for piece in run])]
    return "".join(f"{line}\n" for line in lines)


def _told(piece: _Piece, generosity: float) -> str:
    shown = _shown(piece, generosity)
    text = ((shown and piece.label_above_text) or piece.label) + _body(piece, shown)
    if piece.result:
        text += ("\n→" if shown else " →") + _body(piece.result, _shown(piece.result, generosity))
    return text + piece.suffix


def _body(piece: _Piece, shown: int) -> str:
    message = piece.message
    size = len(message.text) + message.omitted
    if not size or not piece.longest:
        return " nothing" if isinstance(message, en.Result) else ""
    if not shown and size > 2 * _CUT_MARK_CHARS:
        return f" ({size:,} chars cut)"
    if size <= 2 * _CUT_MARK_CHARS and isinstance(message, en.Call | en.Result) and "\n" not in message.text:
        return f" {code(message.text)}"
    return "\n" + excerpt(message, shown or size, piece.head_share, tidy=True)


def _gap(messages: list[Spoken]) -> str:
    first, last = messages[0].turn, messages[-1].turn
    calls = sum(isinstance(message, en.Call) for message in messages)
    kinds = ((calls, "call"), (len(messages) - calls, "message"))
    counts = ", ".join(plural(count, noun) for count, noun in kinds if count)
    return f"[{first if first == last else f'{first}-{last}'}] ({counts} cut)"
