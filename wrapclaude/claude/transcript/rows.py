"""The shape of a transcript's rows, as far as it is used, and how to decode them."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from wrapclaude.claude.transcript import media
from wrapclaude.model.entries import Media, tokens_of
from wrapclaude.model.readings import ATTACHMENTS, MESSAGES, REPLIES, Entered, Usage

type Block = dict[str, Any]
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Message(Struct):
    id: str | None = None
    model: str | None = None
    content: str | list[Any] | None = None
    usage: dict[str, Any] | None = None
    stop_reason: Any = None


class Row(Struct, rename="camel"):
    """One line of a transcript, or one row that the mod saw before it was written."""

    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    compact_metadata: Any = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    timestamp: Any = None
    message: Message | None = None
    origin: dict[str, Any] | None = None
    attachment: Raw = Raw()  # left undecoded until its type is known: a prompt snapshot is 100 kB
    rendered: Any = None
    tool_use_result: Raw = Raw()
    data: Raw = Raw()
    content: Any = None
    operation: str | None = None
    error_details: Any = None
    tool_denial_kind: Any = None
    ai_title: Any = None
    custom_title: Any = None
    made_by: Any = None
    copy_of: Any = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None


class Attachment(Struct, rename="camel"):
    type: str = ""
    plugin: str | None = None
    prompt: Any = None
    content: Any = None
    held_content: Any = None
    snippet: Any = None
    path: Any = None
    filename: Any = None
    blocking_error: Any = None
    allowed_tools: Any = None
    condition: Any = None
    met: Any = None
    command_mode: str | None = None
    origin: dict[str, Any] | None = None


ROW, ATTACHMENT, ANY = msgspec.json.Decoder(Row), msgspec.json.Decoder(Attachment), msgspec.json.Decoder()


def decode[Decoded](data: bytes | Raw, decoder: msgspec.json.Decoder[Decoded]) -> Decoded | None:
    """None for a line that is broken or of another shape."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            return None
        except msgspec.DecodeError, UnicodeDecodeError:
            # JavaScript cuts strings between the halves of an emoji, which strict JSON does not allow.
            value = json.loads(bytes(data).decode("utf-8-sig", "replace"))
            return decoder.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except ValueError, RecursionError:
        return None


def mapping(data: Raw) -> dict[str, Any]:
    value = decode(data, ANY) if len(data) else None
    return value if isinstance(value, dict) else {}


def blocks(content: Any) -> list[Block]:
    found = []
    for item in content if isinstance(content, list) else [content]:
        if isinstance(item, dict):
            found.append(item)
        elif isinstance(item, str):
            found.append({"type": "text", "text": item})
    return found


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in blocks(content) if isinstance(block.get("text"), str))


def media_in(content: Any) -> tuple[Media, ...]:
    if isinstance(content, str):
        return ()
    sources = (block.get("source") for block in blocks(content) if block.get("type") in ("image", "document"))
    return tuple(media.read(field(source, "media_type"), field(source, "data")) for source in sources)


def field(value: Any, *keys: str) -> str:
    """The text at these keys of nested objects, or nothing if the shape is another."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def usage_of(reported: dict[str, Any], model: str = "", reply_id: str = "", time: str = "") -> Usage:
    # With the advisor tool the top level is a sum over iterations, and the last message is the context.
    last = reported
    for step in blocks(reported.get("iterations")):
        last = step if step.get("type") == "message" else last
    counts = [count if isinstance(count, int) else 0 for count in map(last.get, _COUNTS)]
    lifetimes = last.get("cache_creation") or reported.get("cache_creation")
    for_an_hour = lifetimes.get("ephemeral_1h_input_tokens") if isinstance(lifetimes, dict) else 0
    for_an_hour = min(for_an_hour, counts[1]) if isinstance(for_an_hour, int) else 0
    return Usage(sum(counts[:3]), counts[3], model, counts[2], counts[1], for_an_hour, reply_id, time)


def attachment_kind(name: str | None) -> str:
    """Messages, mentioned files and our own summaries come as attachments too."""
    return MESSAGES if name in ("queued_command", "file", "plugin_note", "hook_additional_context") else ATTACHMENTS


def weight_of(block: Block, kind: str) -> Entered:
    """One content block, as the gauge counts it."""
    if kind == REPLIES:
        return Entered(kind, _as_written(block))
    content = block.get("content") if block.get("type") == "tool_result" else block
    return Entered(kind, text_of(content), tokens_of(media_in(content)))


def _as_written(block: Block) -> str:
    """The model writes a call in markup, which for a short call is most of its tokens."""
    given = block.get("input")
    if not isinstance(given, dict):
        return field(block, "text") or field(block, "thinking")
    arguments = "".join(
        f'<parameter name="{name}">{value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}'
        "</parameter>\n"
        for name, value in given.items()
    )
    return f'<function_calls>\n<invoke name="{field(block, "name")}">\n{arguments}</invoke>\n</function_calls>'
