"""A live session's paperwork: its conversation, and the archives, summaries and spilled results made from it."""

import copy
import os
from collections.abc import Callable
from pathlib import Path

from wrapclaude import files
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.marker import BRIEFING, marker
from wrapclaude.context.meter import Meter
from wrapclaude.errors import cause
from wrapclaude.handoff import summary
from wrapclaude.handoff.conversation import Conversation, cleaner
from wrapclaude.handoff.overflow import Overflow, file_name
from wrapclaude.handoff.quoting import inline
from wrapclaude.session.journal import Journal
from wrapclaude.text import ends, plural

_LEAN_CHARS = 4000


class Desk:
    def __init__(self, redacting: bool, meter: Meter, say: Callable[[str], None], journal: Journal) -> None:
        self.clean = cleaner(redacting)
        self.conversation: Conversation | None = None
        self.project = Path.cwd()
        self._archive: Path | None = None
        self._meter, self._say, self._journal = meter, say, journal
        self._overflow = Overflow(self.project)
        self._seed: r.Seed | None = None

    def open(self, transcript: Path, project: Path, handed_off: bool) -> Conversation:
        self.project, self._overflow = project, Overflow(files.main_checkout(project))
        if self.conversation and handed_off and self._seed:
            self.conversation = self.conversation.successor(transcript, self._seed)
        else:
            self.close()
            self.conversation = Conversation(transcript, self.clean)
        return self.conversation

    @property
    def archive_name(self) -> str:
        """The latest archive, as the user would look for it."""
        path = self._archive
        return str(path.relative_to(self.project) if path and path.is_relative_to(self.project) else path)

    def salvage(self) -> str:
        """After claude has died: save the conversation, and say where it is and how to resume it."""
        conversation = self.conversation
        assert conversation
        conversation.catch_up(to_the_end=True)
        seed = conversation.memo.seed
        # A session that was only just handed to may have nothing to resume, and its predecessor is saved.
        if seed and not (conversation.reader.has_replies and conversation.transcript.exists()):
            session, saved = seed.previous, self._archive
        else:
            session, saved = conversation.session, self.save()
        where = f"The conversation is saved in {self.archive_name}. " if saved else ""
        return f"{where}Resume it with: wrapclaude --resume {session}"

    def close(self) -> None:
        if self.conversation:
            self.conversation.close()

    def save(self) -> Path | None:
        try:
            if not self.conversation:
                raise OSError("its transcript is not known")
            self._archive = self.conversation.save(self._overflow)
        except OSError as error:
            self._journal.log("save_failed", cause=cause(error))
            self._say(
                f"The conversation could not be saved ({cause(error)}), so it is left to Claude Code's compaction."
            )
            return None
        self._journal.log("saved", path=str(self._archive))
        self._mention(self._overflow.trouble)
        return self._archive

    def seed(self, fork_at: str, lean: bool) -> e.Restart | None:
        if not self.save() or not (conversation := self.conversation):
            return None
        self._seed = r.Seed(conversation.reader.turn, conversation.session, fork_at)
        tasks = "" if fork_at else conversation.first_session
        return e.Restart(self._write(marker(self._seed), lean, True, fork_at), tasks)

    def seed_again(self) -> e.Restart | None:
        """The last seed brought up to date, if more has been written since it was made."""
        if not (self.conversation and self._seed):
            return None
        self.conversation.catch_up()
        return self.seed(self._seed.fork_at, lean=False) if self.conversation.reader.turn > self._seed.turn else None

    def briefing(self, lean: bool = False, with_unread: bool = False) -> str:
        return self._write(f"{BRIEFING}: the context was full.", lean, with_unread) if self.save() else ""

    def spill(self, text: str, chars: int) -> str:
        """Write a text whole, and return what stands in for it: nothing, if it could not be written."""
        whole = self.clean(text)
        # In the session's own folder, even in a worktree: reading from anywhere else would need permission.
        path = self._keep(Overflow(self.project), "result", f"-{os.urandom(4).hex()}.txt", whole)
        if not path:
            return ""
        size = f"{plural(len(whole), 'character')} ({plural(whole.count(chr(10)) + 1, 'line')})"
        return ends(whole, chars, summary.TEMPLATES["spilled"].format(size=size, path=inline(str(path), 600)).strip())

    def keep_plan(self, plan: str) -> Path | None:
        return self._keep(Overflow(self.project), "plan", f"-{os.urandom(2).hex()}.md", plan)

    def _keep(self, overflow: Overflow, kind: str, suffix: str, text: str) -> Path | None:
        name = file_name(kind, self.conversation.session if self.conversation else "unknown", suffix)
        try:
            path = overflow.save(name, lambda file: file.write(text.encode(errors="replace")))
        except OSError as error:
            self._say(f"A {kind} could not be saved ({cause(error)}), so it stays in the conversation as it is.")
            return None
        self._journal.log(f"{kind}_saved", path=str(path), characters=len(text))
        self._mention(overflow.trouble)
        return path

    def _write(self, first_line: str, lean: bool, with_unread: bool, fork_at: str = "") -> str:
        assert self.conversation
        ledger = self.conversation.ledger
        if fork_at:
            ledger = copy.copy(ledger)  # the session keeps its own until the fork has taken
            ledger.fork(fork_at)
        chars, carried = self._meter.summary_chars(), None
        if with_unread:
            sample = "".join(record.text[:20_000] for record in ledger.unread())
            carried = 0 if lean else self._meter.carried_chars(sample)
        chars = min(chars, _LEAN_CHARS) if lean else chars
        closing = summary.closing(self._archive, self.conversation.transcript, forked=bool(fork_at))
        text = summary.build(ledger, self.conversation.digest(ledger), chars, first_line, closing, carried).text
        if self.conversation.git_trouble:
            self._say(f"The summary has no list of uncommitted changes: {self.conversation.git_trouble}.")
        self._journal.log("summary_built", characters=len(text), lean=lean)
        return text

    def _mention(self, trouble: str) -> None:
        if trouble:
            self._say(f"{trouble}.")
