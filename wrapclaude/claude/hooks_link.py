"""The hooks link: Claude Code's hooks and status line become events, and actions become their output."""

import json
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from wrapclaude.claude import hook_io
from wrapclaude.claude.relaunch import Surroundings
from wrapclaude.claude.setup import Setup
from wrapclaude.claude.watcher import Watcher
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.marker import MARK
from wrapclaude.supervisor import Supervisor
from wrapclaude.terminal.runner import Launch, Runner

Message = dict[str, Any]
# No hook fires at these. A space on the screen may be a move of the cursor.
_BANNER = re.compile(rb"Context(?: |\x1b\[\d*[CG])limit|Prompt(?: |\x1b\[\d*[CG])is(?: |\x1b\[\d*[CG])too")
_OUR_COMMAND = re.compile(r"/(?:wrapclaude:)?(ctx|handoff)(?:\s+(.*))?", re.S)
_LARGE_WINDOW = 200_000
_DISK_SECONDS = 1.0
_LONGEST_PROMPT = 8000  # on a command line
_LONGEST_ARGUMENT = 1000  # a longer prompt, such as a plan, goes with the seed


class HooksLink:
    def __init__(self, supervisor: Supervisor, setup: Setup, runner: Runner, lock: "threading.RLock") -> None:
        self.is_working = False
        self._supervisor, self._setup, self._runner, self._lock = supervisor, setup, runner, lock
        self._around = Surroundings(setup)
        self._out = hook_io.Outbox()
        self._watcher: Watcher | None = None
        self._session = self._ended = self._held_prompt = ""
        self._agents: set[str] = set()
        self._limits: tuple[str, int] | None = None
        self._restart: e.Restart | None = None
        self._relaunching = self._just_submitted = self._checking = False
        self._headless = not runner.draws
        runner.cues[_BANNER] = self._suspect_refusal

    def abilities(self) -> e.Abilities:
        hindrance = self._hindrance()
        return e.Abilities(restart=not hindrance, headless=self._headless, hindrance=hindrance)

    def _hindrance(self) -> str:
        keys, watcher = self._runner.keys, self._watcher
        if self._headless or not watcher:
            return "this is print mode"
        if self._setup.arguments.has("--remote-control"):
            return "Remote Control is active"
        if watcher.jobs or self._agents:
            return "background work is running"
        if watcher.queued:
            return "a message is queued"
        if keys is None:
            return watcher.lives_on or ("" if self._just_submitted else "a draft cannot be seen in this terminal")
        return watcher.lives_on or (
            "you may have a draft or a dialog open" if keys.may_have_draft or keys.in_dialog else ""
        )

    def answer(self, route: str, given: Message, pid: str) -> bytes | None:
        name = given.get("hook_event_name", "")
        if self._relaunching or not self._is_ours(given, vouched=route == "/status" and self._is_below_claude(pid)):
            return b""
        if given.get("agent_id") and not name.startswith("Subagent"):
            self._set_dialog(name == "PermissionRequest")
            return b""
        self._around.note(given, first_of_session=False)
        self._tell_limits()
        if route == "/status":
            self._watch().read()
            return self._out.status_line()
        if route.startswith("/part/"):
            if name == "SessionStart" and route == "/part/0":
                self._compacted(given)
            return self._out.part(name, int(route.rpartition("/")[2]))
        self._watch().read()
        if name not in ("SubagentStart", "SubagentStop"):
            self._set_dialog(name == "PermissionRequest")
        specific = getattr(self, f"_on_{name}", lambda _: None)(given) or {}
        self._just_submitted = self._just_submitted and self._out.stop is not None
        if name == "PreCompact":
            return self._out.compaction()
        output = specific if "decision" in specific else self._out.take(name, specific)
        return json.dumps(output).encode() if output else b""

    def _is_ours(self, given: Message, vouched: bool) -> bool:
        """Another session is taken up only when ours has ended, or on the word of our own claude's status line."""
        session = given.get("session_id", "")
        if session != self._session:
            if (
                not session
                or (self._session and not self._ended and not vouched)
                or (vouched and session == self._ended)
            ):
                return False
            self._session, self._ended = session, ""
            self._around.note(given, first_of_session=True)
            transcript = Path(given["transcript_path"])
            source: Any = "resume" if transcript.exists() and transcript.stat().st_size else "new"
            self._emit(e.SessionStarted(session, str(transcript), str(self._around.project), source))
            self._watcher = Watcher(transcript, self._emit, self._heard)
            if self._supervisor.handoff.state == "restarting":
                self._emit(e.Shed(took=True))
        return True

    def _is_below_claude(self, pid: str) -> bool:
        try:
            return bool(self._runner.child) and any(
                p.pid == self._runner.child.pid for p in psutil.Process(int(pid)).parents()
            )  # type: ignore[union-attr]
        except (psutil.Error, ValueError):
            return False

    def _watch(self) -> Watcher:
        assert self._watcher
        return self._watcher

    def _emit(self, event: e.Event) -> list[e.Action]:
        actions = self._supervisor.handle(event)
        for action in actions:
            match action:
                case e.Restart():
                    self._restart = action
                    if not self._relaunching:
                        self._relaunch()
                case e.Submit() if isinstance(event, e.Shed):
                    pass  # it went on the new process's command line
                case e.Submit():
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

    def _tell_limits(self) -> None:
        around = self._around
        if not around.window or (limits := (around.model, around.window)) == self._limits:
            return
        self._limits = limits
        self._emit(e.Limits(around.usable(), around.window, around.model))

        def ask() -> None:
            if window := around.ask_compaction_window():
                self._later(
                    lambda: limits == self._limits and self._emit(e.Limits(around.usable(window), *limits[::-1]))
                )

        if self._setup.is_new and around.window > _LARGE_WINDOW:
            threading.Thread(target=ask, daemon=True).start()

    def _heard(self, record: r.Record) -> None:
        # A built-in command fires no hook, and shows in the transcript once its dialog has closed.
        ran = isinstance(record, r.Aside) and record.label.startswith("Command")
        if self._runner.keys and (ran or (isinstance(record, r.Said) and record.how == "queued")):
            self._runner.keys.submitted()
        if isinstance(record, r.Said | r.Report) and record.text[:200] in self._held_prompt[:2000]:
            self._held_prompt = ""
        if isinstance(record, r.Interrupted) and not self._setup.is_new:
            self._supervisor.handoff.turn_running = False

    def _set_dialog(self, is_open: bool) -> None:
        if self._runner.keys:
            self._runner.keys.in_dialog = is_open
        self._emit(e.Activity("waiting" if is_open else "working", len(self._agents)))

    def _on_UserPromptSubmit(self, given: Message) -> Message | None:
        prompt: str = given["prompt"]
        by_user = not prompt.startswith((MARK, "<task-notification>", "<teammate-message"))
        self.is_working, self._just_submitted = True, by_user
        self._around.first_prompt = self._around.first_prompt or prompt
        if by_user and self._runner.keys:
            self._runner.keys.submitted()
        if command := _OUR_COMMAND.fullmatch(prompt.strip()):
            self._emit(e.Command(command[1], command[2] or ""))
            self._emit(e.Activity("idle", len(self._agents)))
            return {"decision": "block", "reason": self._out.take_output()}
        is_all_text = not prompt.startswith("/") and "[Image #" not in prompt
        if self._setup.lacks_step_hooks and is_all_text and len(prompt) < _LONGEST_PROMPT and not self._hindrance():
            self._resume(prompt)
            return {"decision": "block", "reason": "wrapclaude's mod did not load, so claude starts again with hooks."}
        was_running = self._supervisor.handoff.turn_running
        self._emit(e.Prompted(prompt, by_user))
        self._emit(e.TurnStarted())
        # Before a turn's first request is as good a place to stop as the end of a batch, if the prompt is all text.
        if not was_running and is_all_text and not prompt.startswith(MARK):
            self._emit(e.Unwritten([*self._watch().unwritten.values(), prompt]))
            self._emit(e.BatchEnded())
            self._held_prompt = prompt if self._out.stop else ""
        return None

    def _on_PostToolUse(self, given: Message) -> Message | None:
        watcher, call = self._watch(), given["tool_use_id"]
        result = hook_io.ToolResult(given, self._setup.is_new)
        # 2.1.63 does not say whose call this is. A subagent's never shows in the main transcript.
        if not self._setup.is_new and self._agents and not watcher.has_call(call):
            return None
        if result.is_replaceable and len(result.text) > self._supervisor.meter.safe_chars():
            for action in self._emit(e.Arriving(given["tool_name"], result.text)):
                if isinstance(action, e.Replace):
                    result.replace(action.text)
        watcher.unwritten[call] = result.text
        watcher.jobs.update(result.jobs)
        if not self._setup.is_new:
            self._batch_ended(lambda: watcher.has_call(call))
        else:
            self._emit(e.Unwritten(list(watcher.unwritten.values())))
        return result.output()

    _on_PostToolUseFailure = _on_PostToolUse

    def _on_PostToolBatch(self, given: Message) -> None:
        watcher = self._watch()
        watcher.unwritten |= {
            call["tool_use_id"]: hook_io.text_in(call.get("tool_response")) for call in given["tool_calls"]
        }
        self._batch_ended(lambda: all(watcher.has_call(call["tool_use_id"]) for call in given["tool_calls"]))

    def _batch_ended(self, is_on_disk: Callable[[], bool]) -> None:
        watcher = self._watch()
        watcher.read()
        # The wait is paid only where the replies that are not on disk yet could have reached red.
        if self._supervisor.wants_exact_figures(unseen_steps=len(watcher.unwritten)):
            watcher.wait(is_on_disk, _DISK_SECONDS)
        if self._setup.is_new or not (is_on_disk() and watcher.open_calls):
            self._emit(e.BatchEnded())

    def _on_Stop(self, given: Message) -> None:
        watcher = self._watch()
        if "background_tasks" in given:
            watcher.jobs = {task["id"] for task in given["background_tasks"]}
            self._agents &= watcher.jobs
        if answer := given.get("last_assistant_message"):
            watcher.expect_answer(answer)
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

    def _turn_ended(self, outcome: Any) -> None:
        self._emit(e.TurnEnded(outcome))
        self._emit(e.Activity("working" if self._agents else "idle", len(self._agents)))

    def _on_SubagentStart(self, given: Message) -> None:
        self._agents.add(given["agent_id"])

    def _on_SubagentStop(self, given: Message) -> None:
        self._agents.discard(given["agent_id"])

    def _on_SessionEnd(self, given: Message) -> None:
        self._ended = self._session
        if self._runner.keys:
            self._runner.keys.submitted()

    def _on_PreCompact(self, given: Message) -> None:
        watcher = self._watch()
        watcher.wait(lambda: not watcher.is_behind, _DISK_SECONDS)
        time.sleep(0.15)  # for a prompt or a report, which has no id to wait for
        watcher.read()
        by_user = given.get("trigger") == "manual"
        if not by_user and self._supervisor.meter.falls_short:  # so it follows a refusal, which no hook reports
            self._emit(r.Refused(0, 0))
        self._emit(e.Compacting(by_user, replaceable=False))

    def _compacted(self, given: Message) -> None:
        self._watch().unwritten.clear()
        self._emit(e.SessionStarted(self._session, given["transcript_path"], str(self._around.project), "compact"))

    def _suspect_refusal(self) -> None:
        """Any file could show the banner's words, so only the transcript is believed."""

        def check() -> None:
            self._checking = False
            if self._watcher and not self._relaunching:
                self._watcher.read()
                if refused := self._watcher.refusal:
                    self._watcher.refusal = None
                    self._emit(refused)
                    self._turn_ended("too_long")

        if self._watcher and not self._checking:
            self._checking = True
            self._later(check, 0.4)

    def _await_stop(self, tries: int = 0) -> None:
        """A stopped turn fires no hook. It is over when every result of its batch is on disk."""
        watcher = self._watch()
        watcher.read()
        if tries == 100:
            self._runner.hold_input(False)  # another tool of the batch may be asking for permission
        patience = 60_000 if watcher.open_calls else 200 if watcher.unwritten else 20 if self._held_prompt else 0
        if tries < patience:
            self._later(lambda: self._await_stop(tries + 1), 0.01)
            return
        if self._held_prompt:  # 2.1.63 does not record a prompt that was stopped
            self._emit(
                e.Row({"type": "user", "uuid": f"held-{time.time_ns()}", "message": {"content": self._held_prompt}})
            )
            self._held_prompt = ""
        self._turn_ended("ended")
        self._just_submitted = False
        if not self._relaunching:
            self._runner.hold_input(False)

    def _relaunch(self) -> None:
        def successor() -> Launch:
            with self._lock:
                self._emit(e.Exited())
                assert self._restart
                prompt = self._supervisor.continuation()
                seed = self._restart.seed
                if len(prompt) > _LONGEST_ARGUMENT or "\n" in prompt:
                    seed, prompt = f"{seed}\n{prompt}", prompt.partition("\n")[0]
                self._out.add(e.Brief(seed))
                return self._next_launch(prompt, self._restart.task_list)

        self._replace_claude(successor)

    def _resume(self, prompt: str) -> None:
        """No hook can start a turn. To start one, the same session is resumed with the prompt."""
        if self._hindrance():
            self._out.add(e.Notice("The turn was stopped for a handoff that did not happen. Tell Claude to go on."))
        else:
            session = self._session if self._supervisor.meter.gauge.accepted else ""  # an empty one cannot be resumed
            self._replace_claude(lambda: self._next_launch(prompt, "", resume=session))

    def _replace_claude(self, successor: Callable[[], Launch]) -> None:
        self._relaunching = True
        self._runner.hold_input(True)
        self._runner.replace(successor)

    def _next_launch(self, prompt: str, task_list: str, resume: str = "") -> Launch:
        for directory in self._watch().added_directories:
            self._around.add_directory(directory)
        self._relaunching, self._session, self._ended, self._out.stop = False, "", "", None
        self._runner.hold_input(True)
        return self._around.launch(prompt, self._out.seed_parts, task_list, resume)
