"""One prompt and the work on it, reduced to what tells one topic from another."""

import re
from collections import Counter

from msgspec.structs import replace

from wrapclaude.core.topics.words import stems
from wrapclaude.model import entries as en
from wrapclaude.text.names import names
from wrapclaude.text.sentences import closing_question

_SHIPS = re.compile(r"\bgit (?:commit|push|merge|pull)|\bgh (?:pr (?:create|merge)|release)")
_LOOKS = re.compile(
    r"(?:cd \S+ *(?:&&|;) *)?(?:ls|find|grep|rg|cat|head|sed -n|git (?:log|show|grep)|gh \w+ (?:view|list))\b"
)
_SEARCH_TOOLS = ("Grep", "Glob", "WebFetch", "WebSearch")
_MOST_TEXT = 4000  # characters that are read of a prompt or a reply
_MOST_WORDS, _MOST_FILES = 5000, 500  # a turn may run for hours


class Turn:
    """The words, names and files of one prompt and of the work on it."""

    def __init__(self, prompt: en.Prompt, root: str) -> None:
        self.prompt = replace(prompt, text=prompt.text[:_MOST_TEXT], media=())
        self.asked = stems(prompt.text[:1500])  # the prompt's words
        self.called: set[str] = set()  # the words of the commands, paths and patterns
        self.words = set(self.asked)  # both of those, and the replies' words
        self.names = names(self.prompt.text)  # of code and files
        self.files: Counter[str] = Counter()
        self.edited: set[str] = set()  # of those files
        self.reply = ""  # the latest
        self.calls = self.looks = 0
        self.shipped = self.ended_on_a_question = False
        self._root = root

    def add(self, entry: en.Entry) -> None:
        match entry:
            case en.Reply():
                self.reply, self.ended_on_a_question = entry.text[:_MOST_TEXT], bool(closing_question(entry.text))
                self._note(self.reply)
            case en.Call():
                self._add_call(entry)
            case en.Committed():
                self.shipped = True

    def relative(self, path: str) -> str:
        return path.replace("\\", "/").removeprefix(self._root).removeprefix("./")

    def _add_call(self, call: en.Call) -> None:
        self.called |= self._note(call.subject[:400])
        if call.path and len(self.files) < _MOST_FILES:
            path = self.relative(call.path[:400])
            self.files[path] += 1
            if call.kind == "edit":
                self.edited.add(path)
        command = call.subject[:_MOST_TEXT] if call.kind == "shell" else ""
        self.calls += 1
        self.looks += call.kind in ("read", "agent") or call.tool in _SEARCH_TOOLS or bool(_LOOKS.match(command))
        self.shipped |= bool(_SHIPS.search(command))
        self.ended_on_a_question = False

    def _note(self, text: str) -> set[str]:
        if len(self.words) + len(self.names) > _MOST_WORDS:
            return set()
        text = text.replace("\\", "/").replace(self._root, "")  # every topic shares the project's own path
        words = stems(text)
        self.words |= words
        self.names |= names(text)
        return words
