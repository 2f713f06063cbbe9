"""Finding the part of a text that best answers some words."""

import re

_MOST_TERMS = 12
_MOST_PLACES = 50  # for each word


def terms_of(query: str) -> list[str]:
    words = (word.strip(".,;:?!\"'()") or word for word in query.lower().split())
    return list(dict.fromkeys(words))[:_MOST_TERMS]


def best(text: str, terms: list[str], size: int) -> tuple[float, int, int]:
    """A score, and where the passage starts and ends. A search matches other forms of a word, so a stem counts too."""
    lowered = text.lower()
    if len(lowered) != len(text):  # a few letters change their length with their case
        lowered = "".join(letter.lower()[0] for letter in text)
    needles = [term if term in lowered else _stem(term) for term in terms]
    starts = [0]
    for needle in needles:
        places = re.finditer(re.escape(needle), lowered)
        starts += [max(0, found.start() - size // 3) for found, _ in zip(places, range(_MOST_PLACES), strict=False)]

    def score(start: int) -> float:
        window = lowered[start : start + size]
        found = sum(len(needle) ** 0.5 for needle in needles if needle in window)
        return float(found * (1.5 if len(terms) > 1 and " ".join(terms) in window else 1))

    start = max(starts[1:] or starts, key=score)
    end, points = min(len(text), start + size), score(start)
    # Whole lines, where that costs little.
    if start and (line := text.find("\n", start, start + size // 6)) >= 0:
        start = line + 1
    if end < len(text) and (line := text.rfind("\n", end - size // 6, end)) >= 0:
        end = line
    return points, start, end


def _stem(term: str) -> str:
    word = max(re.findall(r"[^\W_]+", term), key=len, default=term)
    return word[: max(4, len(word) - 3)]
