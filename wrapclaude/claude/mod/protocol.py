"""The mod's wire format. plugin/hooks/ is the other end, and docs/architecture.md describes both."""

from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from wrapclaude.claude.transcript.rows import Block


class Envelope(Struct, rename="camel"):
    """One request. Its messages are decoded one by one, so that a strange one costs only itself."""

    instance: str
    events: list[Raw]
    session: str = ""  # that the mod was loaded in
    is_guarded: bool = False
    serial: int = 0  # a request that is sent again has the same


class Sent(Struct, tag_field="type", tag=str.lower, rename="camel"):
    @property
    def tag(self) -> str:
        return type(self).__name__.lower()


class Origin(Struct):
    kind: str | None = None
    name: str | None = None  # of a plugin
    tool: str | None = None


class ToolUse(Struct):
    id: str
    name: str
    input: dict[str, Any]


class ReplyRow(Struct):
    uuid: str
    text: str
    calls: list[ToolUse]


class Step(Struct):
    """The latest reply, as far as it has come. `tokens` is the input of the latest request that was answered."""

    tokens: int | None = None
    reply: list[ReplyRow] = []
    output: int | None = None  # its tokens, where they were asked for


class Hello(Sent):
    data_rules: list[str] = []  # of the account, such as zdr
    sees_guard: bool = False


class Listen(Sent):
    """From a guarded mod, which waits for orders."""


class Unregistered(Sent):
    """Claude Code has refused our tools."""


class Session(Sent):
    id: str
    transcript: str
    cwd: str
    root: str
    source: str
    by_user: bool = False


class End(Sent):
    reason: str


class Category(Struct):
    name: str
    tokens: int
    kind: str
    id: str | None = None


class Agent(Struct):
    kind: str
    status: str
    id: str = ""
    name: str = ""
    tokens: int = 0
    window: int = 0


class Measured(Sent):
    window: int
    model: str
    categories: list[Category]
    total_tokens: int
    is_holding: bool  # a conversation was resumed or rewound, and this is the first word of its size
    surfaces: list[str]
    agents: list[Agent]
    tokens: int | None = None
    auto_compact_threshold: int | None = None
    percent_override: str | None = None  # the user's own
    is_off_by_variable: bool = False  # auto-compact is, and the mod can lift that for one request
    is_off_outright: bool = False  # all compaction is, /compact too
    data_rules: list[str] = []


class Refreshed(Sent):
    """Sent only to bring the messages before it."""


class State(Sent):
    status: Literal["busy", "waiting", "idle"]


class Dialog(Sent):
    """A command of the user's has printed nothing, so it may have opened one."""


class Prompt(Sent):
    text: str
    origin: Origin


class Turn(Sent):
    pass


class RowMessage(Struct, rename="camel"):
    type: str
    content: list[Block]
    name: str | None = None  # of an attachment
    is_meta: bool | None = None


class Row(Sent):
    """A row on the user's side. With `step`, it is held, and its blocks can be replaced."""

    uuid: str
    door: str
    origin: Origin
    message: RowMessage
    step: Step | None = None


class Batch(Sent):
    cwd: str
    is_ending: bool  # a hook of the user's has ended the turn
    step: Step
    is_quiet: bool = False  # it stayed below Answer.quiet_below, so the turn has gone on without waiting for us


class Answered(Sent):
    step: Step


class Failed(Sent):
    error: str
    kind: str = ""


class Complete(Sent):
    reason: str
    error: str
    step: Step = msgspec.field(default_factory=Step)  # only its usage, and only if the user interrupted the turn


class CallOutline(Struct):
    id: str
    name: str


class Outline(Struct):
    """One of the messages that are to be compacted: enough to know it by."""

    role: Literal["user", "assistant"]
    text: str  # its start
    calls: list[CallOutline]
    results: list[str]  # the ids of their calls


class Compact(Sent):
    """Sent once the user's own PreCompact hooks have let it pass."""

    trigger: str
    context: list[Outline] = []
    agent: str = ""


class Blocked(Sent):
    pass


class Tool(Sent):
    """The model calls one of ours."""

    name: str
    input: dict[str, Any]
    agent: str = ""


class Lapsed(Sent):
    """The prompt cache has."""


class Topic(Sent):
    id: str  # of the prompt that was asked about
    label: str = ""


class Freed(Sent):
    took: bool


class Note(Sent):
    text: str
    usage: dict[str, Any]


class Command(Sent):
    name: str
    argument: str


class Pressed(Sent):
    argument: str


class Woken(Sent):
    pass


Message = (
    Hello | Listen | Unregistered | Session | End | Measured | Refreshed | State | Prompt | Turn | Row | Batch
    | Answered | Failed | Complete | Compact | Blocked | Tool | Lapsed | Topic | Freed | Note | Command | Pressed
    | Woken | Dialog
)  # fmt: skip
ENVELOPE, MESSAGE = msgspec.json.Decoder(Envelope), msgspec.json.Decoder(Message)


class Order(Struct, omit_defaults=True, rename="camel"):
    """Something for the mod to do. Each kind uses only some of the fields."""

    do: Literal[
        "show", "offer", "notice", "append", "submit", "ask_note", "wake", "compact_mid_turn", "compact", "restart",
        "keep_tasks", "reload_plugins", "notify", "ask_topic",
    ]  # fmt: skip
    text: str = ""
    level: str = ""
    choices: list[tuple[str, str]] = []
    hint: str = ""
    id: str = ""
    labels: list[str] = []
    seconds: float = 0
    percent: str = ""
    window: str = ""
    task_list: str = ""
    title: str = ""
    last_answer: str = ""
    repeats: str = ""


class Kept(Struct, omit_defaults=True, rename="camel"):
    """One message of the next context: one of ours, or one of Claude Code's that is kept whole."""

    role: Literal["user", "assistant"]
    text: str = ""
    call: ToolUse | None = None
    result_of: str = ""
    whole: int | None = None  # an index into Compact.context


class ToolSpec(Struct, rename="camel"):
    name: str
    description: str
    input_schema: dict[str, Any]


class CommandSpec(Struct, rename="camel"):
    name: str
    description: str
    argument_hint: str


class Answer(Struct, omit_defaults=True, rename="camel"):
    """The orders may come with any answer. The rest is read only by the handler that it is meant for."""

    orders: list[Order] = []
    allowance: int = 0  # characters that may enter the context without being weighed
    quiet_below: int = 0  # tokens. The end of a step that leaves fewer need not be waited for.
    timeout_ms: int = 0  # for the requests after this one, which may run the user's hooks
    measure: bool = False
    is_near_red: bool = False
    commands: list[CommandSpec] = []  # for hello
    tools: list[ToolSpec] = []
    densest: float = 0  # the most tokens that a character can be
    is_guarded: bool = False
    is_reloaded: bool = False  # its session has begun already
    users_task_list: str = ""
    instructions: str = ""  # for Claude Code's summariser
    lost_line: str = ""
    lost_result: str = ""
    context: list[str] = []  # for prompt, batch and answered
    stop: str = ""  # for batch, with the prompt to go on with if the link is then lost
    fallback: str = ""
    replaced: dict[int, str] = {}  # for a held row, by block
    skip: str = ""  # for compact
    messages: list[Kept] = []
    attached: str = ""
    repeats: str = ""  # the part of `attached` that Claude Code will send again
    output: str = ""  # for command and tool
