"""Actions wait here for a hook whose output can carry them."""

from wrapclaude.claude.hooks import protocol as p
from wrapclaude.claude.quirks import Quirks
from wrapclaude.claude.setup import PART_CHARS
from wrapclaude.model import actions as a
from wrapclaude.model.marker import BRIEFING
from wrapclaude.text.shorten import ends

_COLOURS = {"green": "2", "yellow": "33", "orange": "38;5;208", "red": "31"}
_TAKES_CONTEXT = (p.UserPromptSubmit, p.PostToolUse, p.PostToolUseFailure, p.PostToolBatch)


class Outbox:
    """All that the hooks link has yet to pass on."""

    def __init__(self, quirks: Quirks) -> None:
        self.stop = ""  # the reason, if the turn is to end
        self.instructions = ""  # for a compaction
        self._prefix = quirks.command_prefix
        self._gauge = a.ShowGauge("", "green")
        self._output = ""
        self._notices: list[str] = []
        self._tells: list[str] = []
        self._brief = self._last_answer = self._offer = ""
        self._parts: dict[type[p.Hook], dict[int, str]] = {p.UserPromptSubmit: {}, p.SessionStart: {}}

    def add(self, action: a.Action) -> None:
        match action:
            case a.ShowGauge():
                self._gauge = action
            case a.Notice():
                self._notices.append(action.text)
            case a.Offer():
                choices = "  ".join(f"{label}: /ctx {argument}" for label, argument in action.choices)
                self._offer = action.text and f"{action.text}\n{choices}"
                if action.kind in ("red", "plan", "fork"):  # the others can wait, so they stand in the status line
                    self._notices.append(self._offer)
                    self._offer = ""
            case a.CommandOutput():
                self._output = action.text
            case a.Tell():
                self._tells.append(action.text)
            case a.Brief():
                self.brief(action.text)
            case a.Summarise():
                self.instructions, self._parts[p.SessionStart] = action.instructions, split(action.summary)

    def status_line(self) -> bytes:
        gauge = f"\x1b[{_COLOURS[self._gauge.level]}m{self._gauge.text}\x1b[0m"
        return "\n".join(filter(None, [gauge, self._with_prefix(self._offer)])).encode()

    def start_with(self, seed: str, last_answer: str) -> None:
        """For the next claude's SessionStart, where neither Esc nor a blocked prompt can take it away."""
        self._parts[p.SessionStart], self._last_answer = split(seed), last_answer

    def brief(self, text: str) -> None:
        """It goes with every prompt until it is set to nothing, since a prompt may be blocked or taken back."""
        self._brief, self._parts[p.UserPromptSubmit] = text, split(text)

    def has_part(self, hook: p.Hook, number: int) -> bool:
        return number in self._parts[type(hook)]

    def put_part(self, hook: p.Hook, number: int, output: p.Output) -> None:
        parts = self._parts[type(hook)]
        output.add_specific(hook, "additionalContext", parts.pop(number))
        if not parts and isinstance(hook, p.UserPromptSubmit):
            self.brief(self._brief)
        elif not parts:
            output.system_message = self._with_prefix("\n".join(filter(None, [*self._notices, self._last_answer])))
            self._notices, self._last_answer = [], ""

    def take_command_output(self) -> str:
        lines = [self._output, *self._notices]
        self._output, self._notices = "", []
        return "\n".join(filter(None, lines)) or "Done."

    def put_all(self, hook: p.Hook, output: p.Output) -> None:
        """Whatever this hook can carry."""
        if not isinstance(hook, (*_TAKES_CONTEXT, p.Stop)):
            return
        output.system_message, self._notices = self._with_prefix("\n".join(self._notices)), []
        told, self._tells = ends("\n\n".join(self._tells), PART_CHARS), []
        if isinstance(hook, p.Stop):
            if told:  # 2.1.63 takes no context there
                output.decision, output.reason = "block", told
            return
        if told:
            output.add_specific(hook, "additionalContext", told)
        if self.stop:
            output.goes_on, output.stop_reason, self.stop = False, self._with_prefix(self.stop), ""

    def _with_prefix(self, text: str) -> str:
        return text.replace("/ctx ", f"{self._prefix}ctx ")


def split(text: str) -> dict[int, str]:
    """Hooks run side by side, so each part says which it is. A quoted line that is cut stays quoted."""
    parts: list[str] = []
    while text:
        cut = _fitting(text)
        if cut < len(text):
            cut = text.rfind("\n", cut * 9 // 10, cut) + 1 or cut
        part, text = text[:cut], text[cut:]
        parts.append(part)
        last_line = part.rpartition("\n")[2]
        if text and last_line.startswith(("> ", "| ")):
            text = last_line[:2] + text
    return {n: f"{BRIEFING}, part {n + 1} of {len(parts)}:\n{part}" if n else part for n, part in enumerate(parts)}


def _fitting(text: str) -> int:
    """The limit is in UTF-16 units, of which an emoji has two."""
    return len(text[:PART_CHARS].encode("utf-16-le")[: 2 * PART_CHARS].decode("utf-16-le", "ignore"))
