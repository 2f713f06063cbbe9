"""Building the summary: a briefing that a person, or a model, could resume from."""

from pathlib import Path
from typing import NamedTuple

from wrapclaude.context import records as r
from wrapclaude.context import working_set
from wrapclaude.context.digest import Digest
from wrapclaude.context.ledger import Ledger
from wrapclaude.handoff import sections
from wrapclaude.handoff.fitting import ORDER, Budget, Item, Section
from wrapclaude.handoff.quoting import inline

# Read now, so that a running session is not touched by an upgrade.
TEMPLATES = {path.stem: path.read_text("utf-8") for path in (Path(__file__).parent / "templates").glob("*.md")}
_LEAST_UNREAD_CHARS = 500


class Summary(NamedTuple):
    text: str
    lines: list[working_set.Line]


def build(
    ledger: Ledger, digest: Digest, chars: int, first_line: str, closing: str, carried_chars: int | None = None
) -> Summary:
    """At most `chars` long. With `carried_chars`, what the model has not read follows it, as whole as that allows."""
    opening = f"{first_line}\n{TEMPLATES['opening']}\n"
    returning = Section("What the work keeps returning to", [Item({})], counts_cuts=False)
    parts = [
        sections.request(digest, chars),
        sections.user_words(digest, ledger.set_aside_before),
        sections.state(digest),
        sections.files(digest),
        sections.decisions(digest),
        sections.blockers(digest),
        sections.latest(digest, unread_follows=carried_chars is not None),
        returning,
    ]
    budget = Budget(chars - len(opening) - len(closing), parts)
    ranked: list[working_set.Line] = []
    for step, share in ORDER:
        if step == "lines":
            said = "".join(part.render() for part in parts)
            ranked = working_set.ranked_lines(ledger, said, min(budget.left, int(share * budget.whole)))
            returning.items = sections.lines(ranked, digest)
        budget.spend(step, share, (item for part in parts for item in part.items))
    text = opening + "".join(part.render() for part in parts) + closing
    return Summary(text + ("" if carried_chars is None else _carried(ledger.unread(), carried_chars)), ranked)


def closing(archive: Path | None, transcript: Path, forked: bool = False) -> str:
    """Where the rest is."""
    if not archive:
        return TEMPLATES["unsaved"].format(transcript=inline(str(transcript), 600))
    return TEMPLATES["forked" if forked else "archive"].format(archive=inline(str(archive), 600))


def _carried(unread: list[r.Said | r.Result | r.Report], chars: int) -> str:
    """The short ones whole, and the long ones with an equal share of what is left."""
    records = [
        record for record in unread if not isinstance(record, r.Said) or len(record.text) > sections.WHOLE_PROMPT
    ]
    allowed = {}
    for done, record in enumerate(sorted(records, key=lambda record: len(record.text))):
        allowed[id(record)] = max(_LEAST_UNREAD_CHARS, chars // (len(records) - done))
        chars -= min(len(record.text), allowed[id(record)])
    entries = [sections.unread(record, allowed[id(record)]) for record in records]
    return "\n## Arrived just before the handoff\n" + "\n".join(entries) + "\n" if entries else ""
