"""Carrying out the core's effects. Each may be slow, and gives what came of it as events."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wrapclaude.app import threshold_hooks
from wrapclaude.app.recall import Recaller
from wrapclaude.app.recorder import Recorder
from wrapclaude.claude import sessions
from wrapclaude.claude.link import ReadTranscript
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.config.layers import Loaded
from wrapclaude.model import effects as fx
from wrapclaude.model import events as e
from wrapclaude.store import git
from wrapclaude.store.archive import Archive
from wrapclaude.store.journal import Journal
from wrapclaude.store.overflow import Overflow, file_name
from wrapclaude.system import files, memory
from wrapclaude.system.errors import cause, say
from wrapclaude.text.printable import printable
from wrapclaude.text.redact import cleaner

# Work in one of the first two lanes is done in order. Any other is done at once, beside the rest.
type Lane = Literal["transcript", "journal", "any"]
_RECORDS_AT_A_TIME = 500


class Read(NamedTuple):
    """Records from a transcript, which are for the link as well as the core."""

    records: list[Record]
    is_past: bool = False


type Results = Iterable[e.Event | Read]


class Effects:
    """Holds what effects work on: the session's recorder, the project's folder and the journal."""

    def __init__(self, loaded: Loaded, journal: Journal | None, weighs: Callable[[], bool]) -> None:
        self.recorder: Recorder | None = None
        self._loaded, self._journal, self._weighs = loaded, journal, weighs
        self._project = Path.cwd()
        self._archive: Path | None = None  # the latest
        self._why_not_stored = ""
        self._table: dict[type, tuple[Lane, Callable[[Any], Results | None]]] = {
            fx.OpenConversation: ("transcript", self._open),
            fx.StopStoring: ("transcript", self._stop_storing),
            ReadTranscript: ("transcript", self._read),
            fx.CatchUp: ("transcript", lambda _: self._read(ReadTranscript(to_the_end=True))),
            fx.Remember: ("transcript", self._remember),
            fx.StorePins: ("transcript", self._store_pins),
            fx.SaveArchive: ("transcript", self._save),
            fx.ReadGit: ("any", self._ask_git),
            fx.WriteOverflow: ("any", self._write),
            fx.Recall: ("any", self._recall),
            fx.RunHook: ("any", self._run_hook),
            fx.Log: ("journal", self._log),
            fx.Publish: ("journal", self._publish),
            fx.PrintWarning: ("journal", lambda warning: say(warning.text)),
        }

    def lane(self, effect: fx.Effect | ReadTranscript) -> Lane:
        return self._table[type(effect)][0]

    def perform(self, effect: fx.Effect | ReadTranscript) -> Iterator[e.Event | Read]:
        """Never raises, and never leaves a handoff waiting for an answer."""
        try:
            yield from self._table[type(effect)][1](effect) or ()
        except Exception as error:
            yield e.Fault.of(error)
            if isinstance(effect, fx.SaveArchive):
                yield e.SaveFailed(effect.purpose, "a fault of ours")
            elif isinstance(effect, fx.ReadGit):
                yield e.GitRead(effect.purpose, None)
            elif isinstance(effect, fx.OpenConversation):
                yield e.ConversationOpened()

    def follow(self, loaded: Loaded) -> None:
        """The policy has changed. What is stored stays as redacted as it began."""
        self._loaded = loaded._replace(policy=loaded.policy._replace(redact=self._loaded.policy.redact))

    def way_back(self) -> str:
        """After claude has quit. The line that it prints itself leads back to bare claude."""
        recorder = self.recorder
        if not (recorder and recorder.reader.parser.turn):
            return ""
        seed = recorder.memo.seed
        if not (seed or recorder.reader.path.exists()):
            return ""
        session = seed.previous if seed and not recorder.reader.path.exists() else recorder.session
        return f"Or, to go on with wrapclaude: wrapclaude --resume {session}"

    def salvage(self) -> str:
        """After claude has died: save the conversation, and say where it is and how to resume it."""
        recorder = self.recorder
        if not recorder or self._why_not_stored:
            return ""
        for _ in recorder.read(to_the_end=True):
            pass
        seed, parser, session = recorder.memo.seed, recorder.reader.parser, recorder.session
        if not parser.turn:
            return ""
        # A session that was only just handed to may have nothing to resume, and its predecessor is saved.
        if seed and not (parser.has_replies and recorder.reader.path.exists()):
            session = seed.previous
        else:
            try:
                self._archive = recorder.save(Overflow(files.main_checkout(self._project)))
            except OSError as error:
                return f"claude died, and the conversation could not be saved ({cause(error)})."
        where = f"The conversation is saved in {self._archive}. " if self._archive else ""
        return f"claude died. {where}Resume it with: wrapclaude --resume {session}"

    def _new_recorder(self, transcript: Path) -> Recorder:
        archive = Archive(sessions.id_of(transcript), self._loaded.policy.redact)
        return Recorder(transcript, None if self._why_not_stored else archive, self._weighs())

    def _stop_storing(self, effect: fx.StopStoring) -> None:
        self._why_not_stored = effect.why
        if self.recorder:
            self.recorder.close()

    def _open(self, effect: fx.OpenConversation) -> Results:
        earlier, recorder = self.recorder, self._new_recorder(Path(effect.transcript))
        self.recorder, self._project = recorder, Path(effect.project)
        if earlier:
            earlier.close()
            memory.give_back()
        if earlier and effect.seed:
            recorder.follow(earlier, effect.seed, effect.title)
        else:
            yield from _in_batches(recorder.read_predecessors(), is_past=True)
            yield from _in_batches(recorder.read_from_start(), is_past=True)
        yield recorder.opened(is_followed=bool(effect.seed))

    def _read(self, step: ReadTranscript) -> Results:
        if not self.recorder:
            return ()
        self.recorder.reader.see(step.live)
        return _in_batches(self.recorder.read(step.to_the_end))

    def _remember(self, effect: fx.Remember) -> Results:
        return _in_batches(self.recorder.remember(effect.kind, effect.text)) if self.recorder else ()

    def _store_pins(self, effect: fx.StorePins) -> Results:
        try:
            if self.recorder:
                self.recorder.store_pins(effect.pins)
        except OSError as error:
            yield e.Notify("not_saved", f"The pins could not be saved ({cause(error)}), so they last until you quit.")

    def _save(self, effect: fx.SaveArchive) -> Results:
        overflow = Overflow(files.main_checkout(self._project))
        try:
            if not self.recorder:
                raise OSError("its transcript is not known")
            yield from self._read(ReadTranscript(to_the_end=True))
            self.recorder.memo.set_aside_before = max(self.recorder.memo.set_aside_before, effect.set_aside_before)
            if not self._why_not_stored:
                self._archive = self.recorder.save(overflow)
            elif effect.purpose in ("handoff", "restart") and not self.recorder.reader.path.exists():
                raise OSError(self._why_not_stored)  # Claude Code's own transcript would have done
        except OSError as error:
            yield e.SaveFailed(effect.purpose, cause(error))
        else:
            yield e.Saved(effect.purpose, "" if self._why_not_stored else str(self._archive), overflow.trouble)

    def _ask_git(self, effect: fx.ReadGit) -> Results:
        try:
            return [e.GitRead(effect.purpose, git.checkout(Path(effect.directory), effect.since))]
        except git.Unavailable as error:
            return [e.GitRead(effect.purpose, None, str(error))]

    def _write(self, effect: fx.WriteOverflow) -> Results:
        if self._why_not_stored:
            return [e.Written(effect, "", self._why_not_stored)]
        stored: str = cleaner(self._loaded.policy.redact)(effect.text)
        suffix = f"-{os.urandom(4).hex()}.{'md' if effect.kind == 'plan' else 'txt'}"
        name = file_name(effect.kind, self.recorder.session if self.recorder else "unknown", suffix)
        # In the session's own folder, even in a worktree: reading from anywhere else would need permission.
        overflow = Overflow(self._project)
        try:
            path = overflow.write(name, stored.encode(errors="replace"))
        except OSError as error:
            return [e.Written(effect, "", cause(error))]
        return [e.Written(effect, str(path), overflow.trouble, was_redacted=stored != printable(effect.text))]

    def _recall(self, effect: fx.Recall) -> Results:
        folders = dict.fromkeys((files.main_checkout(self._project), self._project))  # a worktree has its own results
        recaller = Recaller(
            effect.positions, list(map(Overflow, folders)), self.recorder.chain if self.recorder else set()
        )
        return [e.Recalled(recaller.answer(effect))]

    def _run_hook(self, effect: fx.RunHook) -> Results:
        hook, claims = effect.hook, self._loaded.claims
        finished = e.HookFinished(str(hook), effect.at)
        if hook.from_project and not claims.trusted():
            finished.trouble = "has changed since `wrapclaude ctx trust`, and was not run"
        elif hook.command:
            # A project's hook runs where its scripts were checked, which a worktree is not.
            folder = claims.folder if hook.from_project else self._project
            finished.text, finished.blocks, finished.trouble = threshold_hooks.run(hook, effect.input, folder)
        else:
            finished.text, finished.blocks, finished.is_skill = hook.prompt, True, hook.prompt.startswith("/")
        return [finished]

    def _log(self, effect: fx.Log) -> None:
        if self._journal:
            self._journal.log(effect.event, **effect.fields)

    def _publish(self, effect: fx.Publish) -> None:
        if self._journal:
            self._journal.publish(effect.status)


def _in_batches(records: Iterable[Record], is_past: bool = False) -> Iterator[Read]:
    """So that other events get their turn, and a long transcript is never in memory whole."""
    remaining = iter(records)
    while True:
        batch: list[Record] = []
        try:
            batch.extend(islice(remaining, _RECORDS_AT_A_TIME))
        except Exception:
            yield Read(batch, is_past)  # what was read before the fault is not read again
            raise
        if not batch:
            return
        yield Read(batch, is_past)
