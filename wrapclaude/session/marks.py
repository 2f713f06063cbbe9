"""What happens at each mark below red: the warnings, the user's hooks, the plan and the note."""

import re

from wrapclaude.config.layers import Loaded
from wrapclaude.config.schema import Hook, Threshold
from wrapclaude.context import events as e
from wrapclaude.context.meter import Meter
from wrapclaude.handoff.desk import Desk
from wrapclaude.handoff.machine import Handoff
from wrapclaude.handoff.quoting import inert, quoted
from wrapclaude.handoff.summary import TEMPLATES
from wrapclaude.session import threshold_hooks
from wrapclaude.session.display import Display
from wrapclaude.session.journal import Journal
from wrapclaude.session.offers import Offers
from wrapclaude.text import one_line, plural, thousands

_NOTE = re.compile(r"<handoff-note>(.*?)(?:</handoff-note>|\Z)", re.S)


class Marks:
    def __init__(
        self, loaded: Loaded, link: e.Link, meter: Meter, desk: Desk, handoff: Handoff, offers: Offers,
        display: Display, journal: Journal,
    ) -> None:  # fmt: skip
        self.untold: list[e.Tell] = []  # for the model, at its next step
        self._policy, self._claims, self._link = loaded.policy, loaded.claims, link
        self._meter, self._desk, self._handoff, self._offers = meter, desk, handoff, offers
        self._display, self._journal = display, journal
        self._note_is_wanted = self._note_is_late = False
        self._notes = self._note_tokens = 0

    def new_window(self) -> None:
        self._note_is_late = True

    def new_conversation(self) -> None:
        self.untold, self._note_is_wanted = [], False

    def tell(self) -> list[e.Action]:
        untold, self.untold = self.untold, []
        return [*untold]

    def pass_those_due(self, turn_is_ending: bool) -> list[e.Action]:
        actions: list[e.Action] = []
        # Work that has just finished needs no plan, so that mark waits for the next turn.
        for mark in self._meter.due(but="plan" if turn_is_ending else ""):
            self._journal.log("threshold", kind=mark.kind, at=mark.tokens)
            if mark.kind == "yellow" or (mark.kind == "orange" and self._desk.save()):
                self._display.say(self._policy.wording[mark.kind], routine=True)
            elif mark.hook and mark.threshold:
                self._fire(mark.hook, mark.threshold)
            elif mark.kind == "plan":
                self.untold.append(e.Tell(self._offers.ask_for_plan(), urgent=True))
            elif mark.kind == "note":
                actions += self._ask_for_note()
        return actions

    def note_arrived(self, note: e.NoteArrived) -> None:
        self._notes, self._note_tokens = self._notes + 1, self._note_tokens + note.tokens
        self._journal.log("note", answered=bool(note.text), cost=note.tokens)
        text = self._desk.clean(found[1].strip()) if (found := _NOTE.search(note.text)) else ""
        if text and self._note_is_wanted and self._desk.conversation:
            self._desk.conversation.add_note(text)
            if self._note_is_late or self._handoff.state == "restarting":
                self.untold.append(e.Tell(TEMPLATES["late_note"].format(note=quoted(text, 4000))))

    def cost_of_notes(self) -> str:
        return f"Notes: {plural(self._notes, 'request')}, {thousands(self._note_tokens)} tokens."

    def _ask_for_note(self) -> list[e.Action]:
        if not (self._policy.note and self._handoff.willing and self._link.abilities().note) or self._meter.crowded:
            return []
        self._note_is_wanted, self._note_is_late = True, False
        return [e.AskNote(f"{self._policy.wording['note']} {TEMPLATES['note_format']}")]

    def _fire(self, hook: Hook, at: Threshold) -> None:
        outcome = self._outcome(hook, at)
        self._journal.log("hook", at=str(at), blocks=outcome.blocks, failed=bool(outcome.trouble))
        if outcome.trouble:
            self._display.say(f"The {at} hook `{one_line(str(hook), 50)}` {outcome.trouble}.")
        if outcome.text:
            template = TEMPLATES["hook_feedback" if outcome.blocks else "hook_output"]
            self.untold.append(e.Tell(template.format(threshold=at, text=inert(outcome.text)), outcome.blocks))

    def _outcome(self, hook: Hook, at: Threshold) -> threshold_hooks.Outcome:
        if hook.from_project and not self._claims.trusted():
            return threshold_hooks.Outcome(trouble="has changed since `wrapclaude ctx trust`, and was not run")
        if hook.command:
            # A project's hook runs where its scripts were checked, which a worktree is not.
            folder = self._claims.folder if hook.from_project else self._desk.project
            return threshold_hooks.run(hook, self._hook_input(at), folder)
        if not hook.prompt.startswith("/"):
            return threshold_hooks.Outcome(hook.prompt, blocks=True)
        if not self._link.abilities().skills:
            return threshold_hooks.Outcome(f"Run the skill {hook.prompt}", blocks=True)
        self._handoff.errands.append(hook.prompt)
        return threshold_hooks.Outcome(blocks=True)

    def _hook_input(self, at: Threshold) -> dict[str, object]:
        """The fields of both public proposals for this hook."""
        conversation, scale, limits = self._desk.conversation, self._meter.scale, self._meter.limits
        assert conversation and scale and limits
        tokens = self._meter.gauge.tokens
        threshold = round(at.amount if at.percent else scale.percent(at.tokens(scale.usable)), 1)
        return {
            "session_id": conversation.session,
            "transcript_path": str(conversation.transcript),
            "cwd": str(self._desk.project),
            "hook_event_name": "ContextThreshold",
            **dict.fromkeys(("context_usage_pct", "usage_percent"), round(scale.percent(tokens), 1)),
            **dict.fromkeys(("context_used_tokens", "token_count"), tokens),
            **dict.fromkeys(("context_max_tokens", "context_window_size"), scale.usable),
            "threshold_percent": int(threshold) if threshold.is_integer() else threshold,
            "model_context_window": limits.window,
        }
