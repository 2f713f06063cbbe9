"""Replacing recognisable secrets, and leaving code and hashes alone.

A pattern is tried only where its cue stands, since searching for plain text is many times faster than for a pattern.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from wrapclaude.text.printable import printable

REDACTED = "[REDACTED]"
Span = tuple[int, int]

_TOKENS = {
    b"sk-": r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    b"k_live_": r"k_live_[A-Za-z0-9]{16,}",
    b"k_test_": r"k_test_[A-Za-z0-9]{16,}",
    b"whsec_": r"whsec_[A-Za-z0-9]{24,}",
    **{b"gh%c_" % kind: r"gh[pousr]_[A-Za-z0-9]{30,}" for kind in b"pousr"},
    b"github_pat_": r"github_pat_\w{30,}",
    b"glpat-": r"glpat-[\w-]{20,}",
    b"xox": r"xox[abeprs]-[\w-]{15,}",
    b"xapp-": r"xapp-\d-[\w-]{15,}",
    b"akia": r"AKIA[0-9A-Z]{16}\b",
    b"asia": r"ASIA[0-9A-Z]{16}\b",
    b"aiza": r"AIza[\w-]{30,}",
    b"ya29.": r"ya29\.[\w-]{20,}",
    b"gocspx-": r"GOCSPX-[\w-]{20,}",
    b"npm_": r"npm_[A-Za-z0-9]{30,}",
    b"pypi-": r"pypi-AgE[\w-]{20,}",
    b"hf_": r"hf_[A-Za-z0-9]{30,}",
    b"sg.": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    b"dop_v1_": r"dop_v1_[0-9a-f]{40,}",
    b"shpat_": r"shpat_[0-9a-f]{32}",
    b"age-secret-key-": r"AGE-SECRET-KEY-1[0-9A-Z]{40,}",
    b"eyj": r"eyJ[\w-]{8,4000}\.eyJ[\w-]{8,8000}\.[\w-]{8,}",
}
# What stands before a token: anything but a word, so that `task-...` is no `sk-...`. An escaped newline is no word.
_EDGE = r"(?:(?<![A-Za-z0-9-])|(?<=\\[nt])|(?<=\b[sr])(?=k_))"
_IN_CONTEXT = {
    b"://": r"://[^\s/:@\"'<>]{0,100}:(?![$<{%*]|\d{1,5}[/?,\"'])([^\s/\"'<>\[\\]{1,200})@[\w\[.-]",
    b"hooks.slack.com/": r"hooks\.slack\.com/services/(T\w+/B\w+/\w{16,})",
    b"bearer ": r"(?i:bearer) (?=[\w.~+/-]{0,200}\d)([\w.~+/-]{16,}=*)",
    b"authorization": r"(?i:authorization[\"']?: *[\"']?(?:basic|token)) ([\w+/-]{12,}=*)",
    b"-----begin ": (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        # The body, with the line numbers of a Read or the marks of a diff, and whether or not its end is there.
        r"((?:(?:\s|\\[nr]|\d{1,6}[→\t]|[\"'+,|>-](?!---)){0,40}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info"
        r"|Version): [\w,. -]++))++"
        r"(?:(?:\s|\\[nr]|\d{1,6}[→\t]){0,40}+[A-Za-z0-9+/=]{1,15}+(?=[\s\\][\s\S]{0,20}-----END))?)"
    ),
}
_WORD_BYTES = bytes(b"x"[0] if chr(byte).isalnum() or chr(byte) in "_.-" else b" "[0] for byte in range(256))
_SHORTEST_TOKEN = b"x" * 20
_COMPILED: dict[bytes, re.Pattern[str]] = {}

_NAME_CUES = (b"pass", b"_pwd", b"secret", b"token", b"key", b"credential")
_ASSIGNED = re.compile(
    r"""(?P<name>[\w-]{0,40}+)\\?["']?(?P<sign>[ \t]{0,8}[=:][ \t]{0,8})"""
    r"""(?:\\?(?P<quote>["'])(?P<quoted>[^"'\n\\]{4,500})\\?(?P=quote)|(?P<bare>[^\s"'`\\]{4,500}))"""
)
_NAME_START = re.compile(r"[\w-]{0,60}\Z")
_PASSWORD_NAME = re.compile(r"(?:passw(?:or)?d|passphrase|_pass|_pwd|secret(?:_?key(?:_base)?)?)_?\d?$")
_TOKEN_NAME = re.compile(
    r"(?:token|credentials?|(?:api|access|private|auth|encryption|master|license|account|admin|client)[_-]?key)_?\d?$"
)
_PLACEHOLDER = re.compile(
    r"[$<{%(\[*=]|\.\.\.|…|[.~]?/|(?:true|false|null|none|nil|undefined|string|required|optional|x+)\W*$|your[_-]"
    r"|(?:process|os|import\.meta|self|this|settings|config|secrets|env)\.",
    re.I,
)
_CALL_OR_CONSTANT = re.compile(r"[A-Za-z_][A-Za-z_.]*[(\[]|[A-Z]+(?:_[A-Z]+)+\W?$")
_EXPRESSION = re.compile(
    r"[A-Za-z_&][\w.:]*(?:[(\[<)}].*|[,;])|[A-Za-z_]\w*(?:\.[A-Za-z_]\w{0,15})+|[a-z]+\d{0,3}(?:_[a-z]*\d{0,3})+"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{16,}")
_MIXED = re.compile(r"(?=.*[\d!@#$%^&*])(?=.*[A-Za-z])\S{6,}")


def cleaner(redacting: bool) -> Callable[[Any], Any]:
    """What makes a text fit to be stored, or any JSON value, where a key may be all that shows a secret to be one."""

    def clean(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: clean(item, str(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item, name) for item in value]
        if not isinstance(value, str):
            return value
        text = printable(value)  # colour codes go first: one could stand in the middle of a secret
        if not redacting:
            return text
        return REDACTED if name and is_named_secret(name, text) else redact(text)

    return clean


def is_named_secret(name: str, value: str) -> bool:
    """Whether a value that is known to be data, and not code, is a secret by the name that it is given."""
    if not value or _PLACEHOLDER.match(value):
        return False
    lowered = name.lower()
    if _PASSWORD_NAME.search(lowered):
        return True
    if _TOKEN_NAME.search(lowered):
        return len(value) >= 8 and not value.isdigit()
    return name.endswith("_KEY") and "PUB" not in name and bool(_RANDOM.fullmatch(value))


def redact(text: str) -> str:
    if len(text) < 10:
        return text
    folded = text.encode("ascii", "replace").lower()  # one byte a character, so positions carry over
    long_words = _long_words(folded)
    cues = [cue for cue in _TOKENS if cue in long_words] if long_words else []
    cues += [cue for cue in _IN_CONTEXT if cue in folded]
    spans = [span for cue in cues for span in _at_each(cue, folded, _matcher(cue, text))]
    if b"=" in folded or b":" in folded:
        for cue in _NAME_CUES:
            if cue in folded:
                spans += _at_each(cue, folded, lambda position: _assigned(text, position))
    if not spans:
        return text
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(kept) + text[position:]


def _long_words(folded: bytes) -> bytes:
    """The few words that are long enough to be a token, so that its many cues are not sought in all the text."""
    marked, words = folded.translate(_WORD_BYTES) + b" ", []
    start = marked.find(_SHORTEST_TOKEN)
    while start >= 0:
        end = marked.find(b" ", start)
        words.append(folded[start:end])
        start = marked.find(_SHORTEST_TOKEN, end)
    return b" ".join(words)


def _at_each(cue: bytes, folded: bytes, secret_at: Callable[[int], Span | None]) -> Iterator[Span]:
    position = folded.find(cue)
    while position >= 0:
        if span := secret_at(position):
            yield span
        position = folded.find(cue, span[1] if span else position + 1)


def _matcher(cue: bytes, text: str) -> Callable[[int], Span | None]:
    if cue not in _COMPILED:
        _COMPILED[cue] = re.compile(_IN_CONTEXT.get(cue) or f"{_EDGE}({_TOKENS[cue]})")
    match = _COMPILED[cue].match
    return lambda position: found.span(1) if (found := match(text, position)) else None


def _assigned(text: str, position: int) -> Span | None:
    """The value in `API_TOKEN=...` or `"password": "..."`, unless it is code that fetches one, or a placeholder."""
    found = _ASSIGNED.match(text, position)
    if not found or _PLACEHOLDER.match(value := found["quoted"] or found["bare"]):
        return None
    start = _NAME_START.search(text, max(0, position - 60), position)
    name = (start[0] if start else "") + found["name"]
    if found["sign"] == "=" and name.isupper():  # a line of an env file, where a bare word is a value
        secret: object = not (found["bare"] and _CALL_OR_CONSTANT.match(value)) and is_named_secret(name, value)
    elif found["bare"] and _EXPRESSION.fullmatch(value):
        secret = False
    elif _PASSWORD_NAME.search(name.lower()):
        secret = _RANDOM.fullmatch(value) or _MIXED.fullmatch(value)
    else:
        secret = _TOKEN_NAME.search(name.lower()) and _RANDOM.fullmatch(value)
    return found.span("quoted" if found["quoted"] else "bare") if secret else None
