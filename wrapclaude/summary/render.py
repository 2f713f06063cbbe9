"""Building the summary: a briefing that a person, or a model, could resume from."""

from wrapclaude.model import entries as en
from wrapclaude.model.history import History
from wrapclaude.summary import sections, working_set
from wrapclaude.summary.facts import Facts
from wrapclaude.summary.fitting import ORDER, Budget, Item, Section

_LEAST_UNREAD_CHARS = 500


def build(
    history: History, facts: Facts, chars: int, opening: str, closing: str, carried_chars: int | None = None
) -> str:
    """At most `chars` long. With `carried_chars`, what the model has not read follows it, as whole as that allows."""
    returning = Section("What the work keeps returning to", [Item({})], counts_cuts=False)
    parts = [
        sections.request(facts, chars),
        sections.user_words(facts, history.set_aside_before),
        sections.state(facts),
        sections.files(facts),
        sections.decisions(facts),
        sections.blockers(facts),
        sections.latest(facts, unread_follows=carried_chars is not None),
        returning,
    ]
    budget = Budget(chars - len(opening) - len(closing), parts)
    for step, share in ORDER:
        if step == "lines":
            said = "".join(part.render() for part in parts)
            ranked = working_set.ranked_lines(history, said, min(budget.left, int(share * budget.whole)))
            returning.items = sections.lines(ranked, facts)
        budget.spend(step, share, (item for part in parts for item in part.items))
    text = opening + "".join(part.render() for part in parts) + closing
    if carried_chars is None:
        return text
    return text + _carried(history.unread(), carried_chars)


def _carried(unread: list[en.Prompt | en.Result | en.Report], chars: int) -> str:
    """The short ones whole, and the long ones with an equal share of what is left."""
    entries = [entry for entry in unread if not isinstance(entry, en.Prompt) or len(entry.text) > sections.WHOLE_PROMPT]
    allowed = {}
    for done, entry in enumerate(sorted(entries, key=lambda entry: len(entry.text))):
        allowed[id(entry)] = max(_LEAST_UNREAD_CHARS, chars // (len(entries) - done))
        chars -= min(len(entry.text), allowed[id(entry)])
    texts = [sections.unread(entry, allowed[id(entry)]) for entry in entries]
    return "\n## Arrived just before the handoff\n" + "\n".join(texts) + "\n" if texts else ""
