"""The hooks link: Claude Code's hooks and status line become events. control.py carries out the actions."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wrapclaude import CONTEXT_TOOLS, RECALL_TOOLS
from wrapclaude.claude import limits
from wrapclaude.claude.hooks import protocol as p
from wrapclaude.claude.hooks.control import Control
from wrapclaude.claude.hooks.mcp import McpServer
from wrapclaude.claude.hooks.steps import Steps
from wrapclaude.claude.link import Host, Pause, ReadTranscript, Request, Run, Script, wait_until
from wrapclaude.claude.setup import MCP_ROUTE, PART_ROUTE, STATUS_ROUTE, Setup
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.claude.transcript.user_rows import OUR_COMMAND
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.marker import MARK
from wrapclaude.system import processes
from wrapclaude.terminal.runner import Runner

# No hook fires at these, or in 2.1.63, at any error. A space on the screen may be a move of the cursor.
_BANNER = re.compile(rb"Context limit|Prompt is too|API Error|Request too".replace(b" ", rb"(?: |\x1b\[\d*[CG])"))
_LONGEST_PROMPT = 8000  # on a command line
_LARGE_WINDOW = 200_000
_NOT_THE_USERS = (MARK, "<task-notification>", "<teammate-message")
_ENDS_A_DIALOG = (p.UserPromptSubmit, p.PostToolUse, p.PostToolUseFailure, p.PostToolBatch)


class HooksLink:
    """Answers the hooks of the one session that our claude is running."""

    weighs_transcript = True

    def __init__(self, host: Host, setup: Setup, runner: Runner) -> None:
        self.has_had_a_prompt = False
        self._host, self._setup, self._runner, self._quirks = host, setup, runner, setup.quirks
        self._control = Control(host, setup, runner)
        self._emit = self._control.emit
        self._steps = Steps(host, self._control, setup.quirks)
        self._mcp = McpServer()
        self._has_ended = False  # the session, as at /clear
        self._is_opening = self._is_checking = self._is_cold = False

    def abilities(self) -> e.Abilities:
        hindrance = self._control.hindrance()
        return e.Abilities(
            "hooks",
            headless=not self._runner.draws,
            restart=not hindrance,
            hindrance=hindrance,
            restart_is_relaunch=True,
            keeps_unread=self._quirks.keeps_last_exchange,
            most_chars=self._setup.compaction_chars,
            recall=self._mcp.is_connected,
        )

    def answer(self, request: Request) -> Script[bytes | None]:
        if request.route == MCP_ROUTE:
            yield ReadTranscript()
            body, actions = yield from self._mcp.answer(request.body)
            yield from self._control.carry_out(actions)
            return body
        given = p.decode(request.body, is_status_line=request.route == STATUS_ROUTE)
        if isinstance(given, p.PreToolUse):
            return _allow_our_tools(given)
        while self._is_opening:  # hooks run side by side, and the first to come is still opening the session
            yield Pause(0.005)
        if not given or self._control.is_relaunching or not (yield from self._is_ours(given, request)):
            return b""
        self._control.heard_from(given)
        if isinstance(given, (p.PermissionRequest, *_ENDS_A_DIALOG)):
            yield from self._set_dialog(isinstance(given, p.PermissionRequest))
        yield ReadTranscript()
        if self._is_a_subagents(given):
            return b""
        yield from self._note_limits(given)
        if not isinstance(given, p.Hook):
            return (yield from self._answer_status_line(given))
        if request.route.startswith(PART_ROUTE):
            return (yield from self._steps.answer_part(given, int(request.route.removeprefix(PART_ROUTE)), request.pid))
        return (yield from self._answer_hook(given))

    def observe(self, records: list[Record], is_past: bool) -> list[e.Event]:
        return self._steps.observe(records, is_past)

    def carry_out(self, actions: list[a.Action]) -> Script[None]:
        return self._control.carry_out(actions)

    def _answer_status_line(self, given: p.Input) -> Script[bytes]:
        yield from self._follow_rewind(given.tokens_shown)
        cache = given.prompt_cache
        was_cold, self._is_cold = self._is_cold, bool(cache and cache.caching_observed and not cache.warm)
        if self._is_cold and not was_cold:
            yield from self._emit(e.CacheLapsed())
        return self._control.outbox.status_line()

    def _answer_hook(self, hook: p.Hook) -> Script[bytes]:
        outbox, output = self._control.outbox, p.Output()
        if handler := _HANDLERS.get(type(hook)):
            yield from handler(self, hook, output)
        self._control.just_submitted = False
        if isinstance(hook, p.PreCompact):
            return outbox.instructions.encode()
        if not output.decision:
            outbox.put_all(hook, output)
        return output.encode()

    # Whose it is

    def _is_ours(self, given: p.Input, request: Request) -> Script[bool]:
        """Another session is taken up only when ours has ended, or on the word of our own claude's status line."""
        control, child = self._control, self._runner.child
        if not given.session_id or given.session_id == control.session:
            return bool(given.session_id)
        if control.session and not self._has_ended:
            is_vouched = (
                request.route == STATUS_ROUTE and child and processes.descends_from(int(request.pid), child.pid)
            )
            if not is_vouched:
                return False
        self._has_ended = False
        control.take_up(given)
        self._runner.cues[_BANNER] = lambda: self._host.start(self._check_for_refusal())
        transcript = Path(given.transcript_path)
        has_past = transcript.exists() and transcript.stat().st_size
        started = e.SessionStarted(given.session_id, given.transcript_path, given.cwd, "resume" if has_past else "new")
        self._is_opening = True
        try:
            yield from self._emit(started)
        finally:
            self._is_opening = False
        if self._host.hints().restarting:
            yield from self._emit(e.ContextFreed(took=True), is_launched=True)
        return True

    def _is_a_subagents(self, given: p.Input) -> bool:
        watcher = self._control.watcher
        if self._quirks.hooks_name_subagents or not watcher.agents:
            return bool(given.agent_id) and not isinstance(given, p.SubagentStart | p.SubagentStop)
        # 2.1.63 does not say. But a subagent's call is not in our transcript, and it compacts when we need not.
        if isinstance(given, p.PostToolUse | p.PostToolUseFailure):
            return not watcher.has_call(given.tool_use_id)
        is_compaction = isinstance(given, p.SessionStart) or (
            isinstance(given, p.PreCompact) and given.trigger == "auto"
        )
        return is_compaction and self._host.hints().falls_short

    # The hooks

    def _on_prompt(self, hook: p.UserPromptSubmit, output: p.Output) -> Script[None]:
        control, prompt = self._control, hook.prompt
        by_user = not prompt.startswith(_NOT_THE_USERS)
        self.has_had_a_prompt, control.just_submitted, control.watcher.unwritten_prompt = True, by_user, ""
        if by_user and self._runner.keys:
            self._runner.keys.submitted()
        if control.watcher.interrupted:  # 2.1.63 has no hook for that
            yield from control.turn_ended("aborted")
        if command := OUR_COMMAND.fullmatch(prompt.strip()):
            # A goal is sent to the model, so the user's own hooks have their say first.
            if not (command[1] == "handoff" and command[2] and self._quirks.has_batch_hook):
                yield from self._run_command(command, output)
            return
        is_movable = not prompt.startswith("/") and "[Image #" not in prompt and len(prompt) < _LONGEST_PROMPT
        if self._setup.is_standing_by and is_movable and (yield from control.resume(prompt)):
            output.decision = "block"
            output.reason = "wrapclaude's mod did not load, so claude starts again with hooks."
            return
        if by_user and not self._host.hints().turn_running:
            control.watcher.unwritten_prompt = prompt
        elif by_user and not prompt.startswith("/"):
            control.prompt_queued()
        yield from self._emit(e.Prompted(prompt, by_user))
        yield from self._emit(e.TurnStarted())

    def _on_expansion(self, hook: p.UserPromptExpansion, output: p.Output) -> Script[None]:
        if command := OUR_COMMAND.fullmatch(hook.prompt.strip()):
            self._control.just_submitted = True
            yield from self._run_command(command, output)

    def _run_command(self, command: re.Match[str], output: p.Output) -> Script[None]:
        yield from self._emit(e.Command(command[1], command[2] or ""))
        yield from self._emit(e.Activity("idle", len(self._control.watcher.agents)))
        output.decision, output.reason = "block", self._control.outbox.take_command_output()

    def _on_result(self, hook: p.PostToolUse, output: p.Output) -> Script[None]:
        result = p.ToolResult(hook, self._quirks)
        if result.is_replaceable and len(result.text) > self._host.hints().safe_chars:
            for action in (yield from self._emit(e.Arriving(result.text))):
                if isinstance(action, a.Replace):
                    result.replace(action.text, output)
        if result.job:
            self._control.watcher.jobs.add(result.job)
        yield from self._tool_ended(hook.tool_use_id, result.text)

    def _on_failure(self, hook: p.PostToolUseFailure, output: p.Output) -> Script[None]:
        return self._tool_ended(hook.tool_use_id, hook.error)

    def _tool_ended(self, call: str, text: str) -> Script[None]:
        watcher = self._control.watcher
        yield from self._steps.expect({call: text})
        if not self._quirks.has_batch_hook:
            yield from self._steps.await_calls([call])
            if not (watcher.has_call(call) and watcher.running_calls):
                yield from self._emit(e.BatchEnded())

    def _on_batch(self, hook: p.PostToolBatch, output: p.Output) -> Script[None]:
        return self._steps.batch_ended(hook)

    def _on_stop(self, hook: p.Stop, output: p.Output) -> Script[None]:
        watcher = self._control.watcher
        if hook.background_tasks is not None:
            watcher.jobs = {task.id for task in hook.background_tasks}
            watcher.agents &= watcher.jobs
        if (yield from self._steps.answered(hook)):
            yield from self._control.turn_ended("ended")
            self._host.start(self._check_for_refusal())  # 2.1.63 has no StopFailure

    def _on_stop_failure(self, hook: p.StopFailure, output: p.Output) -> Script[None]:
        yield from self._control.turn_ended("error")
        self._host.start(self._check_for_refusal())

    def _on_interrupt(self, hook: p.Interrupt, output: p.Output) -> Script[None]:
        return self._control.turn_ended("aborted")

    def _on_agent_start(self, hook: p.SubagentStart, output: p.Output) -> Script[None]:
        self._control.watcher.agents.add(hook.agent_id or "")
        yield from ()

    def _on_agent_stop(self, hook: p.SubagentStop, output: p.Output) -> Script[None]:
        self._control.watcher.agents.discard(hook.agent_id or "")
        self._control.watcher.jobs.discard(hook.agent_id or "")
        yield from ()

    def _on_session_end(self, hook: p.SessionEnd, output: p.Output) -> Script[None]:
        self._has_ended = True
        if self._runner.keys:
            self._runner.keys.submitted()
        yield from ()

    def _on_compaction(self, hook: p.PreCompact, output: p.Output) -> Script[None]:
        if hook.trigger == "manual":  # so the last prompt was blocked, if it is not on disk by now
            self._control.watcher.unwritten_prompt = ""
        yield from self._steps.compaction_starting(hook)
        # Answered at once, a claude that is being ended could still send its summariser's request.
        yield from wait_until(lambda: not self._control.is_relaunching, 1)

    # What no hook reports

    def _set_dialog(self, is_open: bool) -> Script[None]:
        if self._runner.keys:
            self._runner.keys.in_dialog = is_open
        yield from self._emit(e.Activity("waiting" if is_open else "working", len(self._control.watcher.agents)))

    def _note_limits(self, given: p.Input) -> Script[None]:
        claude = self._control.claude
        before = (claude.model, claude.window)
        claude.note(given)
        if not claude.window or (claude.model, claude.window) == before:
            return
        yield from self._emit(self._limits(self._setup.arguments.value("--autocompact")))
        if self._quirks.compacts_large_windows_early and claude.window > _LARGE_WINDOW:
            self._host.start(self._ask_for_limits(claude.model))

    def _limits(self, chosen: str | None) -> e.Limits:
        claude = self._control.claude
        usable = limits.usable(self._setup.settings, claude.window, self._quirks, chosen)
        return e.Limits(usable, claude.window, claude.model)

    def _ask_for_limits(self, model: str) -> Script[None]:
        flags = [
            f"--model={model}",
            *(f"--autocompact={each}" for each in self._setup.arguments.values("--autocompact")),
        ]
        answers = []
        yield Run(lambda: answers.append(limits.ask(self._setup.program, flags)))
        if answers[0] and model == self._control.claude.model:
            yield from self._emit(self._limits(answers[0].window))

    def _follow_rewind(self, tokens: int) -> Script[None]:
        """A rewind writes nothing until the next turn, but the status line's figure falls."""
        hints = self._host.hints()
        is_idle = not hints.turn_running and not self._control.turns_just_ended
        if is_idle and hints.steps and 0 < tokens < 0.9 * hints.accepted:
            yield from self._emit(e.ContextSize(tokens))

    def _check_for_refusal(self) -> Script[None]:
        """Any file could show the banner's words, so only the transcript is believed."""
        control = self._control
        if not control.session or self._is_checking:
            return
        self._is_checking = True
        yield Pause(0.4)
        self._is_checking = False
        yield ReadTranscript()
        if not control.is_relaunching and (refusal := control.watcher.take_refusal()):
            if not refusal.for_bytes:
                yield from self._emit(e.RequestRefused(refusal.limit))
            yield from control.turn_ended("too_large" if refusal.for_bytes else "too_long")


def _allow_our_tools(hook: p.PreToolUse) -> bytes:
    """They take no path and write nothing. A deny rule of the user's still wins."""
    output = p.Output()
    if hook.tool_name == CONTEXT_TOOLS[1] and hook.agent_id:  # by MCP it would be taken for the main conversation
        output.add_specific(hook, "permissionDecision", "deny")
        output.add_specific(hook, "permissionDecisionReason", "This tool is only for the main conversation.")
    elif hook.tool_name in (RECALL_TOOLS[1], CONTEXT_TOOLS[1]):
        output.add_specific(hook, "permissionDecision", "allow")
    return output.encode()


_HANDLERS: dict[type[p.Hook], Callable[[HooksLink, Any, p.Output], Script[None]]] = {
    p.UserPromptSubmit: HooksLink._on_prompt,
    p.UserPromptExpansion: HooksLink._on_expansion,
    p.PostToolUse: HooksLink._on_result,
    p.PostToolUseFailure: HooksLink._on_failure,
    p.PostToolBatch: HooksLink._on_batch,
    p.Stop: HooksLink._on_stop,
    p.StopFailure: HooksLink._on_stop_failure,
    p.Interrupt: HooksLink._on_interrupt,
    p.SubagentStart: HooksLink._on_agent_start,
    p.SubagentStop: HooksLink._on_agent_stop,
    p.SessionEnd: HooksLink._on_session_end,
    p.PreCompact: HooksLink._on_compaction,
}
