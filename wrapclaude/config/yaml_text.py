"""Changing one value in a YAML text. Only that place is touched, where a round trip would lay the rest out anew."""

import re
import sys
from collections.abc import Sequence

import yaml

from wrapclaude.config.policy_file import LOADER

type Value = str | list[str]
type Pair = tuple[yaml.Node, yaml.Node]
_NEEDS_NO_QUOTES = re.compile(r"(?!null$)\w([\w .%/-]*[\w.%])?")
_LINE_END = re.compile(r"\r\n?|\n|\Z")


class YamlText:
    """A valid policy's text. A key is given as its names from the top, such as `["handoff", "note"]`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._root: yaml.Node | None = yaml.compose(text, LOADER)
        self._newline = self._line_end(0)[0] or "\n"
        indented = re.search(r"(?m)^( +)\w", text)
        self._step = len(indented[1]) if indented else 2

    def with_value(self, names: Sequence[str], value: Value) -> str:
        pairs = self._pairs_towards(names)
        missing = names[len(pairs) :]
        holder = pairs[-1][1] if pairs else self._root
        if isinstance(holder, yaml.MappingNode):
            return self._added_to(holder, missing, value)
        if not pairs:  # the file holds comments at most
            unended = self._text and not self._text.endswith(("\n", "\r"))
            return self._text + self._newline * bool(unended) + self._block(names, value, 0) + self._newline
        key, old = pairs[-1]
        if missing and not self._holder_of(pairs).flow_style:  # a key with nothing under it
            lines = self._block(missing, value, key.start_mark.column + self._step)
            line_end = self._line_end(self._end(old)).start()
            before, comment = self._text[: old.start_mark.index].rstrip(" "), self._text[self._end(old) : line_end]
            return before + comment + self._newline + lines + self._text[line_end:]
        return self._replaced(key, old, missing, value)

    def without(self, names: Sequence[str]) -> str:
        """The key must be there. The keys above it go too, if they hold nothing else."""
        pairs = self._pairs_towards(names)
        while len(pairs) > 1 and len(self._holder_of(pairs).value) == 1:
            pairs.pop()
        holder, (key, value) = self._holder_of(pairs), pairs[-1]
        start, end = key.start_mark.index, self._end(value)
        if holder.flow_style:  # one comma goes with it
            at = holder.value.index((key, value))
            if at + 1 < len(holder.value):
                end = holder.value[at + 1][0].start_mark.index
            elif at:
                start = self._end(holder.value[at - 1][1])
            else:
                end = holder.end_mark.index - 1
        elif comment := self._text[end : self._line_end(end).start()].lstrip():
            end = self._line_end(end).start() - len(comment)
        else:
            start, end = self._line_start(start), self._line_end(end).end()
        return self._spliced(key, start, end, "")

    def _pairs_towards(self, names: Sequence[str]) -> list[Pair]:
        """The key and value for each name, as far down as the text has them."""
        pairs: list[Pair] = []
        node = self._root
        for name in names:
            held = node.value if isinstance(node, yaml.MappingNode) else []
            if not (found := [pair for pair in held if pair[0].value == name]):
                break
            pairs.append(found[-1])
            node = found[-1][1]
        return pairs

    def _holder_of(self, pairs: list[Pair]) -> yaml.MappingNode:
        holder = pairs[-2][1] if len(pairs) > 1 else self._root
        assert isinstance(holder, yaml.MappingNode)
        return holder

    def _added_to(self, holder: yaml.MappingNode, names: Sequence[str], value: Value) -> str:
        if holder.flow_style:
            at = self._end(holder.value[-1][1]) if holder.value else holder.end_mark.index - 1
            new = f"{', ' if holder.value else ''}{_scalar(names[0])}: {_flow(names[1:], value)}"
        else:
            at = self._line_end(self._end(holder)).start()
            new = self._newline + self._block(names, value, holder.value[0][0].start_mark.column)
        return self._text[:at] + new + self._text[at:]

    def _replaced(self, key: yaml.Node, old: yaml.Node, names: Sequence[str], value: Value) -> str:
        start, end = old.start_mark.index, self._end(old)
        if isinstance(old, yaml.SequenceNode) and not old.flow_style:
            between = self._newline + " " * old.start_mark.column
            new = between.join(f"- {_scalar(item)}" for item in value) or "  []"
        else:
            new = " " * (self._text[start - 1] == ":") + _flow(names, value)
        return self._spliced(key, start, end, new)

    def _spliced(self, key: yaml.Node, start: int, end: int, new: str) -> str:
        """Comments inside the part that goes are kept, above the key's line."""
        above = self._line_start(min(start, key.start_mark.index))
        indent = " " * (len(self._text[above:]) - len(self._text[above:].lstrip(" ")))
        comments = "".join(indent + comment + self._newline for comment in self._comments(start, end))
        return self._text[:above] + comments + self._text[above:start] + new + self._text[end:]

    def _comments(self, start: int, end: int) -> list[str]:
        outside_values = list(self._text)
        for token in yaml.scan(self._text, LOADER):
            if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
                first, last = token.start_mark.index, token.end_mark.index
                if token.style in ("|", ">"):  # its opening line may end in a comment
                    first = self._line_end(first).start()
                outside_values[first:last] = "\n" * (last - first)
        return re.findall(r"#[^\r\n]*", "".join(outside_values[start:end]))

    def _block(self, names: Sequence[str], value: Value, column: int) -> str:
        lines = [f"{' ' * (column + depth * self._step)}{_scalar(name)}:" for depth, name in enumerate(names)]
        return f"{self._newline.join(lines)} {_flow([], value)}"

    def _end(self, node: yaml.Node) -> int:
        """Where a value's own text ends. YAML counts the blank lines and comments after a block as part of it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            return self._end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
        start: int = node.start_mark.index
        return start + len(self._text[start : node.end_mark.index].rstrip())

    def _line_start(self, at: int) -> int:
        return max(self._text.rfind("\n", 0, at), self._text.rfind("\r", 0, at)) + 1

    def _line_end(self, at: int) -> re.Match[str]:
        found = _LINE_END.search(self._text, at)
        assert found
        return found


def _flow(names: Sequence[str], value: Value) -> str:
    if names:
        return f"{{{_scalar(names[0])}: {_flow(names[1:], value)}}}"
    return f"[{', '.join(map(_scalar, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(text: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).strip()
