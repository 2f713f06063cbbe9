"""Finding sentences of a kind."""

import re

_CODE = re.compile(r"```.*?(?:```|\Z)", re.S)
_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) +(?=[A-Z`*])|\n+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_LONGEST_REPLY = 20_000
# "Never", "always" and "from now on", by language.
_RULE_WORDS = {
    "English": "never|always|don['’]?t|do not|must|avoid|make sure|remember|prefer|from now on",
    "Spanish, Portuguese": "nunca|jamás|siempre|sempre|evita|evite|a partir de a[gh]ora|recuerda|lembre",
    "French": "jamais|toujours|évitez?|désormais|à partir de maintenant",
    "German, Dutch": "nie|niemals|immer|vermeide|ab jetzt|ab sofort|nooit|altijd|vanaf nu",
    "Italian": "mai|d['’]ora in poi|ricorda",
    "Polish, Czech": "nigdy|zawsze|od teraz|nikdy|vždy",
    "Russian, Ukrainian": "никогда|всегда|нельзя|отныне|ніколи|завжди",
    "Turkish, Indonesian, Vietnamese": "asla|her zaman|bundan sonra|jangan|selalu|không bao giờ|luôn|đừng",
}
_UNSPACED_RULE_WORDS = (
    "永远|永遠|总是|始终|始終|不要|禁止|必须|必須|从现在|絶対|常に|必ず|ないで|今後"
    "|절대|항상|반드시|지 마|أبدا|دائما|कभी|हमेशा"
)
_RULE = re.compile(rf"\b(?:{'|'.join(_RULE_WORDS.values())})\b|{_UNSPACED_RULE_WORDS}")


def states_a_rule(text: str) -> bool:
    return bool(_RULE.search(text.lower()))  # three times as fast as a pattern that ignores case


def rules_in(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if states_a_rule(sentence)]


def closing_question(reply: str) -> str:
    """The question that a reply ends on, with any options that follow it; empty if it asks none."""
    lines = _CODE.sub("\n", reply[-_LONGEST_REPLY:]).strip()[-900:].splitlines()
    for index in reversed(range(len(lines))):
        if re.search(r"[?？](?:[\s*_)]|$)", lines[index]):
            sentences = _BREAK.split(lines[index])
            first = next((n for n, sentence in enumerate(sentences) if "?" in sentence), 0)
            return "\n".join([" ".join(sentences[first:]), *lines[index + 1 :]]).strip()
    return ""
