"""Taking out of a text whatever a terminal would act on."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_BREAKS = "\r\x0b\x0c\x85\u2028\u2029"


def printable(text: str) -> str:
    """The text with no escape sequence or control character, and with newline as its only line break."""
    if not _CONTROLS.search(text):
        return text
    plain = _ESCAPES.sub("", text.replace("\r\n", "\n"))
    return _CONTROLS.sub(lambda found: "\n" if found[0] in _LINE_BREAKS else "", plain)
