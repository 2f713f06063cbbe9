"""Picking the sentences in which the model says what it chose, found or gave up, and why."""

import re

_STRONG = re.compile(
    r"\b(?:because|instead of|rather than|root cause|ruled? out|decided|decision|chose|opted|going with|go with"
    r"|won't work|will not work|doesn't work|does not work|didn't work|did not work|not viable|dead end"
    r"|turns out|turned out|the reason|trade-?off|deliberately|on purpose|abandon\w*|gave up|revert(?:ed|ing))\b"
)
_WEAK = re.compile(
    r"\b(?:instead|since|so that|the (?:real |actual )?(?:issue|problem|cause|bug|fix) (?:is|was)"
    r"|i'll (?:use|keep|skip|switch)|switch(?:ed|ing) to|to avoid|can't|cannot|must not|not supported)\b"
)
_NARRATION = re.compile(r"\b(?:let me|now i|if you)\b")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.S)
_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) +(?=[A-Z`*])|\n+")
_LONGEST_REPLY = 20_000
_MOST_IN_A_REPLY = 3


def statements(reply: str) -> list[tuple[str, bool]]:
    """Each sentence, and whether its wording is a sure sign of a decision."""
    found = []
    for sentence in _BREAK.split(_CODE.sub("\n", reply[:_LONGEST_REPLY])):
        sentence = sentence.replace("**", "").strip(" -*#>:")
        if not 30 <= len(sentence) <= 500 or sentence.startswith("|") or sentence.endswith("?"):
            continue
        lowered = sentence.lower()
        strong = bool(_STRONG.search(lowered))
        if strong or (_WEAK.search(lowered) and not _NARRATION.search(lowered)):
            found.append((sentence, strong))
    return sorted(found, key=lambda statement: not statement[1])[:_MOST_IN_A_REPLY]


def closing_question(reply: str) -> str:
    """The question that a reply ends on, with any options that follow it; empty if it asks none."""
    lines = _CODE.sub("\n", reply[-_LONGEST_REPLY:]).strip()[-900:].splitlines()
    for index in reversed(range(len(lines))):
        if re.search(r"[?？](?:[\s*_)]|$)", lines[index]):
            sentences = _BREAK.split(lines[index])
            first = next((n for n, sentence in enumerate(sentences) if "?" in sentence), 0)
            return "\n".join([" ".join(sentences[first:]), *lines[index + 1 :]]).strip()
    return ""
