"""The hooks link: Claude Code's hooks and status line become events, and actions become their output."""

import json
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

from wrapclaude.claude.hooks import shapes
from wrapclaude.claude.hooks.relaunch import Relauncher
from wrapclaude.claude.hooks.shapes import Message
from wrapclaude.claude.hooks.surroundings import Surroundings
from wrapclaude.claude.hooks.watcher import Watcher
from wrapclaude.claude.setup import Setup
from wrapclaude.claude.speakers import OUR_COMMAND
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.marker import MARK
from wrapclaude.processes import descends_from
from wrapclaude.supervisor import Supervisor
from wrapclaude.terminal.runner import Runner

# No hook fires at these. A space on the screen may be a move of the cursor.
_BANNER = re.compile(rb"Context limit|Prompt is too".replace(b" ", rb"(?: |\x1b\[\d*[CG])"))
_DISK_SECONDS = 1.0
_LONGEST_PROMPT = 8000  # on a command line


class HooksLink:
    def __init__(self, supervisor: Supervisor, setup: Setup, runner: Runner, lock: "threading.RLock") -> None:
        self.is_working = False
        self._supervisor, self._setup, self._runner, self._lock = supervisor, setup, runner, lock
        self._around = Surroundings(setup, lambda limits: self._later(lambda: self._emit(limits)))
        self._out = shapes.Outbox(setup.is_new)
        self._relauncher = Relauncher(runner, self._around, self._out)
        self._watcher = Watcher(None, self._emit, runner.keys)
        self._session = self._ended = ""
        self._just_submitted = self._checking = False
        runner.cues[_BANNER] = self._suspect_refusal

    def abilities(self) -> e.Abilities:
        keys = self._runner.keys
        hindrances = {
            "this is print mode": not self._runner.draws,
            "Remote Control is active": self._setup.arguments.has("--remote-control"),
            self._watcher.what_lives_on(): True,
            "a draft cannot be seen in this terminal": not keys and not self._just_submitted,
            "you may have a draft or a dialog open": keys and (keys.may_have_draft or keys.in_dialog),
        }
        hindrance = next((words for words, holds in hindrances.items() if words and holds), "")
        return e.Abilities(restart=not hindrance, hindrance=hindrance)

    def answer(self, route: str, given: Message, pid: str) -> bytes:
        name, child = given.get("hook_event_name", ""), self._runner.child
        vouched = route == "/status" and child is not None and descends_from(int(pid), child.pid)
        if self._relauncher.in_progress or not self._is_ours(given, vouched):
            return b""
        if name == "PermissionRequest" or name.startswith(("PostTool", "UserPrompt")):
            self._set_dialog(name == "PermissionRequest")
        if self._is_a_subagents(given):
            return b""
        if limits := self._around.note(given):
            self._emit(limits)
        if route.startswith("/part/"):
            if name == "SessionStart" and route == "/part/0":
                self._watcher.unwritten.clear()
                self._emit(e.SessionStarted(self._session, given["transcript_path"], given["cwd"], "compact"))
            return self._out.part(name, int(route.rpartition("/")[2]))
        self._watcher.read()
        if route == "/status":
            self._follow_rewind(shapes.tokens_shown(given))
            return self._out.status_line()
        specific = getattr(self, f"_on_{name}", lambda _: None)(given) or {}
        self._just_submitted &= self._out.stop is not None
        if name == "PreCompact":
            return self._out.compaction()
        output = specific if "decision" in specific else self._out.take(name, specific)
        return json.dumps(output).encode() if output else b""

    def _is_ours(self, given: Message, vouched: bool) -> bool:
        """Another session is taken up only when ours has ended, or on the word of our own claude's status line."""
        session = given.get("session_id", "")
        if not session or session == self._session:
            return bool(session)
        if not (vouched or self._ended or not self._session):
            return False
        self._session, self._ended = session, ""
        self._around.project = Path(given["cwd"])
        transcript = Path(given["transcript_path"])
        has_past = transcript.exists() and transcript.stat().st_size
        self._emit(e.SessionStarted(session, str(transcript), given["cwd"], "resume" if has_past else "new"))
        self._watcher = Watcher(transcript, self._emit, self._runner.keys)
        self._runner.hold_input(False)
        if self._supervisor.handoff.state == "restarting":
            self._emit(e.Shed(took=True))
        return True

    def _is_a_subagents(self, given: Message) -> bool:
        name, watcher = given.get("hook_event_name", ""), self._watcher
        if self._setup.is_new or not watcher.agents:
            return bool(given.get("agent_id")) and not name.startswith("Subagent")
        # 2.1.63 does not say. But a subagent's call is not in our transcript, and it compacts when we need not.
        watcher.read()
        if "tool_use_id" in given:
            return not watcher.has_call(given["tool_use_id"])
        is_compaction = name == "SessionStart" or (name == "PreCompact" and given.get("trigger") == "auto")
        return is_compaction and self._supervisor.meter.falls_short

    def _emit(self, event: e.Event) -> list[e.Action]:
        actions = self._supervisor.handle(event)
        for action in actions:
            match action:
                case e.Restart() if not self._relauncher.in_progress:
                    self._restart(action)
                case e.Submit() if not isinstance(event, e.Shed):  # after a restart it was on the command line
                    self._resume(action.text)
                case e.Stop():
                    self._runner.hold_input(True)
                    self._out.stop = action.reason
                    self._later(self._await_stop)
                case e.Wake():
                    self._later(lambda: self._emit(e.Woken()), action.seconds)
                case _:
                    self._out.add(action)
        return actions

    def _later(self, work: Callable[[], object], seconds: float = 0) -> None:
        def locked() -> None:
            with self._lock:
                try:
                    work()
                except Exception as error:
                    self._supervisor.fault(error)
                    self._runner.hold_input(False)

        timer = threading.Timer(seconds, locked)
        timer.daemon = True
        timer.start()

    def _on_UserPromptSubmit(self, given: Message) -> Message | None:
        prompt: str = given["prompt"]
        by_user = not prompt.startswith((MARK, "<task-notification>", "<teammate-message"))
        self.is_working, self._just_submitted = True, by_user
        if by_user and self._runner.keys:
            self._runner.keys.submitted()
        if self._watcher.interrupted:  # 2.1.63 has no hook for that
            self._turn_ended("aborted")
        if command := OUR_COMMAND.fullmatch(prompt.strip()):
            self._emit(e.Command(command[1], command[2] or ""))
            self._emit(e.Activity("idle", len(self._watcher.agents)))
            return {"decision": "block", "reason": self._out.take_output()}
        is_all_text = not prompt.startswith("/") and "[Image #" not in prompt
        if self._setup.lacks_step_hooks and is_all_text and len(prompt) < _LONGEST_PROMPT and self.abilities().restart:
            self._resume(prompt)
            return {"decision": "block", "reason": "wrapclaude's mod did not load, so claude starts again with hooks."}
        was_running = self._supervisor.handoff.turn_running
        self._emit(e.Prompted(prompt, by_user))
        self._emit(e.TurnStarted())
        # Before a turn's first request is as good a place to stop as the end of a batch.
        if not was_running and is_all_text and by_user:  # behind a report, others may be queued unseen
            self._emit(e.Unwritten([*self._watcher.unwritten.values(), prompt]))
            self._emit(e.BatchEnded())
            self._watcher.stopped_prompt = prompt if self._out.stop else ""
        return None

    def _on_PostToolUse(self, given: Message) -> Message | None:
        watcher, call = self._watcher, given["tool_use_id"]
        result = shapes.ToolResult(given, self._setup.is_new)
        if result.is_replaceable and len(result.text) > self._supervisor.meter.safe_chars():
            for action in self._emit(e.Arriving(result.text)):
                if isinstance(action, e.Replace):
                    result.replace(action.text)
        watcher.jobs.update(result.jobs)
        watcher.expect({call: result.text})
        if not self._setup.is_new:  # nor has it a hook for the end of a batch
            self._await_calls([call])
            if not (watcher.has_call(call) and watcher.open_calls):
                self._emit(e.BatchEnded())
        return result.output()

    _on_PostToolUseFailure = _on_PostToolUse

    def _on_PostToolBatch(self, given: Message) -> None:
        results = {call["tool_use_id"]: shapes.text_in(call.get("tool_response")) for call in given["tool_calls"]}
        self._watcher.expect(results)
        self._await_calls(list(results))
        self._emit(e.BatchEnded())

    def _await_calls(self, calls: list[str]) -> None:
        """The wait is paid only where the replies that are not on disk yet could have reached red."""
        if self._supervisor.wants_exact_figures(unseen_steps=len(self._watcher.unwritten)):
            self._watcher.wait(lambda: all(map(self._watcher.has_call, calls)), _DISK_SECONDS)

    def _on_Stop(self, given: Message) -> None:
        watcher = self._watcher
        if "background_tasks" in given:
            watcher.jobs = {task["id"] for task in given["background_tasks"]}
            watcher.agents &= watcher.jobs
        watcher.expect_answer(given.get("last_assistant_message") or "")
        if self._supervisor.wants_exact_figures(unseen_steps=len(watcher.unwritten)):
            watcher.wait(lambda: not watcher.is_behind, 0.3)
        if not any(isinstance(action, e.Tell) for action in self._emit(e.Answered())):
            self._turn_ended("ended")
            self._suspect_refusal()  # 2.1.63 has no StopFailure

    def _on_StopFailure(self, given: Message) -> None:
        self._turn_ended("error")
        self._suspect_refusal()

    def _on_Interrupt(self, given: Message) -> None:
        self._turn_ended("aborted")

    def _on_SubagentStart(self, given: Message) -> None:
        self._watcher.agents.add(given["agent_id"])

    def _on_SubagentStop(self, given: Message) -> None:
        self._watcher.agents.discard(given["agent_id"])
        self._watcher.jobs.discard(given["agent_id"])

    def _on_SessionEnd(self, given: Message) -> None:
        self._ended = self._session
        if self._runner.keys:
            self._runner.keys.submitted()

    def _on_PreCompact(self, given: Message) -> None:
        time.sleep(0.15)  # for a prompt or a report, which has no id to wait for
        self._watcher.wait(lambda: not self._watcher.is_behind, _DISK_SECONDS)
        by_user = given.get("trigger") == "manual"
        if not by_user and self._supervisor.meter.falls_short:  # so it follows a refusal, which no hook reports
            self._emit(r.Refused(0, 0))
        self._emit(e.Compacting(by_user, replaceable=False))

    def _turn_ended(self, outcome: e.Outcome) -> None:
        self._watcher.interrupted, self._watcher.ended_at = False, time.monotonic()
        self._emit(e.TurnEnded(outcome))
        self._emit(e.Activity("working" if self._watcher.agents else "idle", len(self._watcher.agents)))

    def _set_dialog(self, is_open: bool) -> None:
        if self._runner.keys:
            self._runner.keys.in_dialog = is_open
        self._emit(e.Activity("waiting" if is_open else "working", len(self._watcher.agents)))

    def _follow_rewind(self, tokens: int) -> None:
        """A rewind writes nothing until the next turn, but the status line's figure falls."""
        gauge = self._supervisor.meter.gauge
        # Just after a turn, a low figure is only a status line that was slow to run.
        is_idle = not self._supervisor.handoff.turn_running and time.monotonic() - self._watcher.ended_at > 3
        if is_idle and 0 < tokens < 0.9 * gauge.accepted and gauge.steps:
            self._emit(e.Holding(tokens))

    def _suspect_refusal(self) -> None:
        """Any file could show the banner's words, so only the transcript is believed."""

        def check() -> None:
            self._checking = False
            if not self._relauncher.in_progress and (refused := self._watcher.take_refusal()):
                self._emit(refused)
                self._turn_ended("too_long")

        if self._session and not self._checking:
            self._checking = True
            self._later(check, 0.4)

    def _await_stop(self, waited: float = 0) -> None:
        """A stopped turn fires no hook. It is over when all of its last batch is on disk."""
        watcher = self._watcher
        watcher.read()
        if waited < watcher.seconds_to_settle():
            if waited > 1:
                self._runner.hold_input(False)  # another tool of the batch may be asking for permission
            pause = 0.01 if waited < 2 else 0.1
            self._later(lambda: self._await_stop(waited + pause), pause)
            return
        if watcher.stopped_prompt:  # 2.1.63 does not record a prompt that was stopped
            self._emit(e.Unrecorded(watcher.stopped_prompt))
        self._turn_ended("ended")
        self._just_submitted, watcher.stopped_prompt = False, ""
        if not self._relauncher.in_progress:
            self._runner.hold_input(False)

    def _restart(self, restart: e.Restart) -> None:
        def once_ended() -> tuple[e.Restart, str]:
            with self._lock:
                fresher = (action for action in self._emit(e.Exited()) if isinstance(action, e.Restart))
                self._forget_session()
                return next(fresher, restart), self._supervisor.continuation()

        self._relauncher.restart(once_ended)

    def _resume(self, prompt: str) -> None:
        """No hook can start a turn, so the same session is resumed with the prompt. An empty one cannot be."""
        if self.abilities().restart:
            session = self._session if self._supervisor.meter.gauge.accepted else ""
            self._relauncher.resume(session, prompt, self._forget_session)
        else:
            self._out.add(e.Notice("The turn was stopped for a handoff that did not happen. Tell Claude to go on."))

    def _forget_session(self) -> None:
        self._around.added += self._watcher.added_directories
        self._session = self._ended = ""
