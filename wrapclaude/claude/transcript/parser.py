"""Turning rows, of any version, into entries and readings. Rows may come from disk or live, and meet by their uuid."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from wrapclaude.claude import refusals
from wrapclaude.claude.transcript import attachments, rows, tools, user_rows
from wrapclaude.claude.transcript.rows import Block, Row
from wrapclaude.claude.transcript.user_rows import UserRow
from wrapclaude.model import entries as en
from wrapclaude.model.readings import MESSAGES, REPLIES, SUMMARY, Emptied, Entered, Reading, RequestSent
from wrapclaude.text.sentences import closing_question

type Record = en.Entry | Reading
type Screen = Callable[[Any], Any]

STORY_CALL = "toolu_wrapclaude_"  # how the id starts of the recall that the story is the result of
_OPENING_ROWS = ("summary", "file-history-snapshot")  # all that a session may have before its first prompt
_OPEN_CALLS = 500  # a call whose result never came is let go after this many more


def as_it_is(value: Any) -> Any:
    return value


class Parser:
    """Reads one session's rows in order, and numbers its turns.

    With `weighs` it also says what enters the context. `screen` is applied to all text and arguments, before anything
    is cut from them: it is for output that is to be redacted whole, such as `ctx summary`.
    """

    def __init__(self, weighs: bool = False, screen: Screen = as_it_is, of_agent: bool = False) -> None:
        self.turn = 0
        self.recognised = False  # whether any row looked like one of Claude Code's
        self.has_replies = False
        self._weighs, self._screen = weighs, screen
        self._inline_agents = None if of_agent else Parser(screen=screen, of_agent=True)
        self._seen: set[int] = set()  # hashes of uuids
        self._reply_ids: set[str] = set()  # of the latest reply, which has one id on disk and another live
        self._reply_rows: set[str | None] = set()
        self._last_words = ""  # of the model's, while nothing else has followed them
        self._replied_at = ""
        self._open_calls: dict[str, en.Call] = {}
        self._planners: deque[str] = deque(maxlen=20)  # agents that were asked for a plan
        self._awaited_body = ""  # the skill or command whose text is the next row
        self._prompt_turns: dict[tuple[str | None, str | None], int] = {}  # by session and parent row
        self._latest_prompts: deque[tuple[str | None, int]] = deque(maxlen=500)  # each one's row and turn
        self._live_prompts: dict[str | None, int] = {}  # the turn of each that has not been seen on disk
        self._has_parents = self._is_after_compaction = False
        self._place = ("", "")
        self._waiting = 0

    def has_seen(self, uuid: str | None) -> bool:
        return hash(uuid) in self._seen

    def feed(self, row: Row) -> Iterator[Record]:
        self.recognised |= row.type in _OPENING_ROWS or bool(row.type and (row.session_id or row.message))
        if row.uuid and self.has_seen(row.uuid):
            self._written_at_last(row)
            return
        if row.uuid:
            self._seen.add(hash(row.uuid))
        if self._inline_agents and (row.is_sidechain or row.type == "progress"):
            yield from self._agents_changes(self._inline_agents, row)
            return
        if place := self._moved(row):
            yield place
        if not row.copy_of:
            yield from self._rewind_before_a_command(row)
        elif turn := dict(self._latest_prompts).get(row.copy_of):
            self._prompt_turns[row.session_id, row.parent_uuid] = turn  # /rewind lists a copy too
        yield from self._only_weighed(row) if _is_carried(row) else self._content(row)
        self._has_parents |= bool(row.parent_uuid)

    def _written_at_last(self, row: Row) -> None:
        """A row that was seen live lacked its reply's id, and the parent by which a rewind to it will show."""
        if row.uuid in self._reply_rows and row.message and row.message.id:
            self._reply_ids.add(row.message.id)
        if row.session_id and (turn := self._live_prompts.pop(row.uuid, 0)):
            self._prompt_turns.setdefault((row.session_id, row.parent_uuid), turn)

    def _only_weighed(self, row: Row) -> Iterator[Reading]:
        if self._weighs and row.message:
            for block in rows.blocks(row.message.content):
                entered = rows.weight_of(block, REPLIES if row.type == "assistant" else SUMMARY)
                yield replace(entered, kind=SUMMARY)

    def _moved(self, row: Row) -> en.Place | None:
        branch = self._place[1] if row.git_branch is None else row.git_branch
        if not row.cwd or (row.cwd, branch) == self._place:
            return None
        self._place = (row.cwd, branch)
        return en.Place(self.turn, row.cwd, branch, str(row.timestamp or ""))

    def _content(self, row: Row) -> Iterable[Record]:
        if row.type == "assistant" and row.message:
            return self._assistant(row, row.message)
        if row.type == "user" and row.message:
            return self._user(row, rows.blocks(row.message.content))
        if row.type == "attachment":
            return self._attachment(row)
        if row.subtype == "compact_boundary":
            self._is_after_compaction = True
            return [en.Compacted(self.turn), Emptied()]
        if row.subtype == "local_command":
            return self._message(row, UserRow(rows.text_of(row.content), {}, is_meta=True))
        return self._bookkeeping(row)

    def _bookkeeping(self, row: Row) -> Iterator[en.Entry]:
        if isinstance(title := row.custom_title or row.ai_title, str):
            yield en.Title(self.turn, self._screen(title), is_users=bool(row.custom_title))
        elif row.subtype == "turn_duration":
            yield en.TurnOver(self.turn)
        elif row.type == "queue-operation":
            step = {"enqueue": 1, "popAll": -self._waiting}.get(row.operation or "", -1)
            self._waiting = max(0, self._waiting + step)
            yield en.Queued(self.turn, self._waiting)

    def _agents_changes(self, agents: Parser, row: Row) -> Iterator[en.Changed]:
        """Subagents' rows are inline in 1.0, and inside progress rows in early 2.1."""
        inner: Row | None = row
        if row.type == "progress":
            inner = rows.decode(msgspec.json.encode(rows.mapping(row.data).get("message")), rows.ROW)
        for record in agents.feed(inner) if inner else ():
            if isinstance(record, en.Changed):
                yield replace(record, turn=self.turn, agent="")

    # The model's side

    def _assistant(self, row: Row, message: rows.Message) -> Iterator[Record]:
        if row.is_api_error_message or message.model == "<synthetic>":
            text = self._screen(rows.text_of(message.content))
            if refusal := refusals.read(f"{text} {row.error_details}"):
                yield en.Refused(self.turn, refusal.limit, for_bytes=refusal.of == "bytes")
            yield en.Aside(self.turn, "From Claude Code", text, id=row.uuid or "")
            return
        if message.id not in self._reply_ids:
            self.turn += 1
            self._reply_ids, self._reply_rows = {message.id} if message.id else set(), set()
            self.has_replies, self._awaited_body = True, ""
            yield RequestSent()
        self._reply_rows.add(row.uuid)
        self._replied_at = str(row.timestamp or "")
        usage = rows.usage_of(message.usage or {}, message.model or "", message.id or "", self._replied_at)
        if usage.input:
            yield usage
        for number, block in enumerate(rows.blocks(message.content)):
            if self._weighs:
                yield rows.weight_of(block, REPLIES)
            yield from self._assistants_block(block, _id_of(row, number), str(message.stop_reason or ""))

    def _assistants_block(self, block: Block, block_id: str, stop_reason: str) -> Iterator[en.Entry]:
        if block.get("type") == "tool_use" and isinstance(block.get("input"), dict):
            call = tools.call(self.turn, str(block.get("id")), str(block.get("name")), self._screen(block["input"]))
            self._open_calls[call.id], self._last_words = call, ""
            if len(self._open_calls) > _OPEN_CALLS:
                del self._open_calls[next(iter(self._open_calls))]
            yield call
        elif text := rows.text_of(block).strip():
            self._last_words = self._screen(text)
            yield en.Reply(self.turn, self._last_words, stop_reason, id=block_id)
        elif thinking := rows.text_of(block.get("thinking")):
            yield en.Aside(self.turn, "Thinking", self._screen(thinking), id=block_id)

    # The user's side

    def _user(self, row: Row, content: list[Block]) -> Iterator[Record]:
        spoken = []
        for block in content:
            if block.get("type") == "tool_result":
                yield from self._result(row, block)
            else:
                spoken.append(block)
        if not spoken:
            return
        text, media = rows.text_of(spoken), rows.media_in(spoken)
        if row.is_compact_summary:
            yield en.Compacted(self.turn, self._screen(text))
            yield Emptied()
        else:
            shown = text if "[Image #" in text else _with_placeholders(text, media)
            yield from self._message(row, UserRow(shown, row.origin or {}, bool(row.is_meta)), media)
        if self._weighs:
            yield Entered(MESSAGES, text, en.tokens_of(media))

    def _message(self, row: Row, message: UserRow, media: tuple[en.Media, ...] = ()) -> Iterator[Record]:
        found = user_rows.read(self.turn + 1, message._replace(text=self._screen(message.text)))
        first = found[0] if found else None
        if not isinstance(first, en.Prompt | en.Report):
            yield from self._within_turn(row, found)
            return
        self.turn += 1
        first.id = row.uuid or ""
        if isinstance(first, en.Report):
            first.is_plan = any(isinstance(each, en.JobEnded) and each.id in self._planners for each in found)
        else:
            self._complete(first, row, media)
            if not row.session_id:
                self._live_prompts[row.uuid] = self.turn
            if not message.is_queued:
                yield from self._rewind(row)
                yield en.Tie(self.turn, "grant", "", holds=False)  # a skill's own permissions last for one prompt
            elif row.parent_uuid:  # /rewind lists a prompt that was queued too
                self._prompt_turns.setdefault((row.session_id, row.parent_uuid), self.turn)
        self._last_words, self._is_after_compaction = "", False
        yield from found

    def _complete(self, prompt: en.Prompt, row: Row, media: tuple[en.Media, ...]) -> None:
        prompt.time, prompt.media = str(row.timestamp or ""), media
        prompt.pause = _seconds_between(self._replied_at, prompt.time)
        if prompt.how == "prompt":
            prompt.about = closing_question(self._last_words)  # "Yes, do that" means nothing without it
        self._awaited_body = prompt.text.split()[0] if prompt.how == "command" else ""

    def _within_turn(self, row: Row, found: list[en.Entry]) -> Iterator[Record]:
        for number, entry in enumerate(found):
            if isinstance(entry, en.Seed):
                yield entry
                continue
            if isinstance(entry, en.Cleared):
                yield Emptied()
            if isinstance(entry, en.Aside) and entry.label == user_rows.ADDED_BY_CLAUDE_CODE and self._awaited_body:
                entry = self._body(entry.text)
            elif isinstance(entry, en.Aside) and entry.label == user_rows.COMMAND_OUTPUT:
                self._awaited_body = ""  # a built-in command, which has none
            if isinstance(entry, en.Message):
                entry.id = _id_of(row, number)
            yield replace(entry, turn=self.turn)

    def _body(self, text: str) -> en.Instructions:
        name, self._awaited_body = self._awaited_body, ""
        is_command = name.startswith("/") and not text.startswith(user_rows.SKILL_OPENING)
        return en.Instructions(self.turn, "command" if is_command else "skill", name.lstrip("/"), text)

    def _rewind(self, row: Row) -> Iterator[en.Rewound]:
        """A rewind leaves no row of its own: it shows as a second prompt with the same parent."""
        self._latest_prompts.append((row.uuid, self.turn))
        is_first_prompt = row.session_id and (self._has_parents or not self._prompt_turns)
        if row.parent_uuid or is_first_prompt:
            yield from self._branch((row.session_id, row.parent_uuid), self.turn)

    def _rewind_before_a_command(self, row: Row) -> Iterator[en.Rewound]:
        """Then it is the command that has the undone prompt's parent, and the next prompt follows the command."""
        parent = (row.session_id, _parent_of_command(row))
        if parent[1] and parent in self._prompt_turns:
            yield from self._branch(parent, self.turn + 1)

    def _branch(self, parent: tuple[str | None, str | None], turn: int) -> Iterator[en.Rewound]:
        if (undone := self._prompt_turns.get(parent, turn)) < turn:
            yield en.Rewound(turn, undone)
        self._prompt_turns[parent] = turn

    def _result(self, row: Row, block: Block) -> Iterator[Record]:
        call_id, content = str(block.get("tool_use_id")), block.get("content")
        call = self._open_calls.pop(call_id, None) or en.Call(self.turn, "a tool", "", {}, id=call_id)
        text, media, failed = rows.text_of(content), rows.media_in(content), bool(block.get("is_error"))
        if self._weighs:
            yield Entered(call.tool, text, en.tokens_of(media))
        shown = _with_placeholders(self._screen(text), media)
        result = en.Result(self.turn, call, shown, failed, media, id=en.result_id(call_id))
        if call.tool == "Skill" and not failed:
            self._awaited_body = call.subject
        denied = bool(row.tool_denial_kind)
        for entry in tools.outcome(result, lambda: self._screen(rows.mapping(row.tool_use_result)), denied):
            if isinstance(entry, en.JobStarted) and tools.asks_for_a_plan(call):
                self._planners.append(entry.id)
            yield entry

    def _attachment(self, row: Row) -> Iterator[Record]:
        attached = rows.decode(row.attachment, rows.ATTACHMENT) if len(row.attachment) else None
        if not attached:
            return
        media: tuple[en.Media, ...] = ()
        if attached.type == "queued_command":
            kind = None if attached.command_mode in (None, "prompt", "bash") else attached.command_mode
            queued = UserRow(rows.text_of(attached.prompt), attached.origin or {"kind": kind}, is_queued=True)
            media = rows.media_in(attached.prompt)
            yield from self._message(row, queued, media)
        else:
            found = attachments.read(self.turn, attached, row.rendered)
            media = tuple(each for entry in found if isinstance(entry, en.MentionedFile) for each in entry.media)
            if self._is_after_compaction:  # there Claude Code attaches files by itself
                found = [entry for entry in found if not isinstance(entry, en.MentionedFile)]
            yield from self._within_turn(row, [self._screened(entry) for entry in found])
        if self._weighs and (text := attachments.shown(attached, row.rendered)):
            yield Entered(rows.attachment_kind(attached.type), text, en.tokens_of(media))

    def _screened(self, entry: en.Entry) -> en.Entry:
        if isinstance(entry, en.Instructions | en.HookFeedback | en.MentionedFile | en.Aside):
            entry.text = self._screen(entry.text)
        return entry


def _is_carried(row: Row) -> bool:
    """After a handoff in place, the story and the messages that were kept are written as new rows."""
    message = row.message
    if row.copy_of or not message:
        return bool(row.copy_of)
    if message.model == "<synthetic>":
        return row.made_by == "other" and not row.is_api_error_message
    return isinstance(message.content, list) and rows.field(
        next(iter(message.content), None), "tool_use_id"
    ).startswith(STORY_CALL)


def _parent_of_command(row: Row) -> str | None:
    """None for a row that is not the first of a command's."""
    if row.subtype == "compact_boundary":
        return row.logical_parent_uuid if rows.field(row.compact_metadata, "trigger") == "manual" else None
    content = row.message.content if row.message else None
    has_caveat = isinstance(content, str) and content.startswith("<local-command-caveat>")
    return row.parent_uuid if has_caveat or row.subtype == "local_command" else None


def _seconds_between(earlier: str, later: str) -> float:
    try:
        return max(0, (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds())
    except ValueError, TypeError:  # a row that was seen live has no time
        return 0


def _id_of(row: Row, number: int) -> str:
    return f"{row.uuid}:{number}" if number else row.uuid or ""


def _with_placeholders(text: str, media: tuple[en.Media, ...]) -> str:
    return text + "\n[an image]" * len(media)
