"""What an offer calls the old topic and the new one."""

import re
from collections import Counter

from wrapclaude.core.topics.topic import Topic
from wrapclaude.core.topics.words import ANNOUNCES
from wrapclaude.text.shorten import one_line

_GENERIC_FOLDERS = frozenset(("", ".", "src", "lib", "app", "pkg", "internal", "cmd", "test", "tests", "docs", "tmp"))


def name_of_work(topic: Topic) -> str:
    """Words that the user kept using and the files bear out, or else the opening request; and the busiest folder."""
    opening = topic.opening
    paths = " ".join(topic.files).lower()
    repeated = [
        word for word, count in topic.asked.most_common(8) if count >= max(3, topic.prompts / 5) and word in paths
    ][:3]
    name = " ".join(sorted(repeated, key=opening.lower().find)) or name_of_request(opening)
    folders: Counter[str] = Counter()
    for path, count in topic.files.items():
        folders[path.rpartition("/")[0].rpartition("/")[2]] += count
    folder = next((folder for folder, _ in folders.most_common(2) if folder not in _GENERIC_FOLDERS), "")
    return f"{name} in {one_line(folder, 30)}/" if folder and folder.lower() not in name.lower() else name


def name_of_request(text: str) -> str:
    """The request's own first words, less the announcement and the courtesies."""
    line = one_line(text.replace("’", "'"), 400)
    while found := ANNOUNCES.search(line[:120].lower()):
        rest = re.sub(r"^(?: to| question| now)?[\s:,.;!—–-]*", "", line[found.end() :])
        if len(rest) < 4:
            break
        line = rest
    line = re.sub(
        r"(?i)^(?:(?:ok|okay|now|hi|hey|please|(?:can|could) (?:you|we)|i (?:want|need) (?:you )?to|let'?s)\b[\s,]*)+",
        "",
        line,
    )
    clause = next((part for part in re.split(r"[.?!:;](?:\s|$)", line) if len(part) > 14), line).strip()
    return '"' + (clause if len(clause) <= 60 else clause[:60].rpartition(" ")[0] + "…") + '"'
