"""Numbers, as people write them and read them."""

import re

_AMOUNT = re.compile(r"(\d{1,3}(?:[, _]\d{3})+|\d+(?:\.\d+)?) ?([%km]?)(?: ?tokens)?")
_UNITS = {"k": 1e3, "m": 1e6}


def amount(text: str) -> tuple[float, str] | None:
    """The value of "150k", "1m", "150,000" or "80%", and its unit as written."""
    found = _AMOUNT.fullmatch(" ".join(text.lower().split()))
    if not found:
        return None
    digits, unit = found.groups()
    return float(re.sub("[, _]", "", digits)) * _UNITS.get(unit, 1), unit


def thousands(tokens: float) -> str:
    return f"{tokens / 1000:.0f}k" if tokens >= 9500 else f"{tokens / 1000:.1f}k"


def bar(percent: float) -> str:
    full = min(10, round(percent / 10))
    return "▰" * full + "▱" * (10 - full)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
