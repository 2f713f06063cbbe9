"""The words of a text that say what it is about, and the phrases that announce another topic. All are English."""

import re

ANNOUNCES = re.compile(
    r"\b(?:(?:now|next),? let'?s (?:work on|move|switch|turn to|tackle|look at something|do something|focus on"
    r"|start on)"
    r"|let'?s (?:now )?(?:switch (?:to|gears|over|topics?)|move (?:on|over) to|turn to|work on)"
    r"|let'?s now (?:tackle|start)"
    r"|(?:now|next),? (?:i (?:want|need|would like|'d like) to |please |we )?(?:work on|switch to|move on to|turn to)"
    r"|switching (?:to|gears|over|topics?)|moving on|(?:new|different|another|separate|next) (?:topic|task|subject)"
    r"|something (?:else|(?:completely |totally )?different)|(?<!is )(?<!are )unrelated\b|on (?:a different"
    r"|another) note"
    r"|chang(?:e|ing) (?:of |the )?(?:topic|subject)s?)"
)
_MORE_OF_THE_SAME = re.compile(r"\b(?:the same|same (?:for|thing)|instead|try something)\b")
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]{2,}|[^\W\d_a-zA-Z]{3,}")
_COMMON = frozenset(
    """
    about add added after again all already also and another any are around back based because been before being
    better both but can cannot change changes check code come could create current currently did different does doing
    done don each else even every file files find first fix following for from gears get getting give going good got
    had has have help here how improve implement instead into its just keep know last let lets like look looking make
    many maybe more most move moving much need needs new next not now off okay one only other our out over own part
    please put question really right run same see seems set should show since some something start still such sure
    switch switching take task tell than thanks that the their them then there these they thing things think this
    those through time too topic try trying turn two unrelated update use used uses using very want was way well were
    what when where whether which while who why will with without work working works would write yes yet you your
    """.split()  # noqa: SIM905
)


def plain_words(text: str) -> list[str]:
    """Each once, in order, so that equal counts always rank the same way."""
    return [word for word in dict.fromkeys(map(str.lower, _WORD.findall(text))) if word not in _COMMON]


def stems(text: str) -> set[str]:
    return {word[:6].rstrip("s") for word in plain_words(text)}


def opening(text: str) -> str:
    """The start of a prompt, in the form that phrases are looked for in."""
    return text[:200].strip().lower().replace("’", "'")


def announcement(text: str) -> str:
    found = ANNOUNCES.search(opening(text))
    return found[0] if found and not _MORE_OF_THE_SAME.search(opening(text)) else ""
