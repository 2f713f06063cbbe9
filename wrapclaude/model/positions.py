"""Where on disk each turn of a conversation is, in sixteen bytes a turn."""

from array import array

from wrapclaude.model.entries import Position


class Positions:
    """It is only ever added to, so an effect may read it while the core goes on."""

    def __init__(self) -> None:
        self._by_transcript: dict[str, tuple[array[int], array[int]]] = {}  # turns, and their offsets
        self._undone: list[range] = []

    def add(self, position: Position) -> None:
        turns, offsets = self._by_transcript.setdefault(position.transcript, (array("q"), array("q")))
        offsets.append(position.offset)
        turns.append(position.turn)

    def undo(self, start: int, end: int) -> None:
        """These turns were rewound, cleared or left behind by a fork."""
        self._undone.append(range(start, end))

    def stands(self, turn: int) -> bool:
        return not any(turn in undone for undone in self._undone)

    def of(self, turn: int) -> Position | None:
        for transcript, (turns, offsets) in reversed(list(self._by_transcript.items())):
            if turn in turns:
                return Position(turn, transcript, offsets[turns.index(turn)])
        return None
