"""Readers for Telegram Desktop's exports, as JSON or HTML.

The fields are an allowlist. Names and ids of senders and chats are never copied, because the
`privacy` step does not recognise names.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from resiliparse.parse.html import DOMNode, HTMLTree, NodeType, traverse_dom

from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.documents.decoded_text import iter_decoded_text
from tsafta.io.reader import Reader, group_by_weight
from tsafta.io.sources.source import format_truncation_warning

MENTION_MASK = "<ID>"
MENTION_TYPES = ("mention", "mention_name")
CODE_TEMPLATES = {"code": "`{}`", "pre": "\n```\n{}\n```\n"}  # by entity type or HTML tag
SCHEMA = pa.schema(
    [
        ("id", pa.large_string()),
        ("date", pa.large_string()),
        ("sender", pa.int64()),
        ("text", pa.large_string()),
    ]
)
# Inside a JSON string every quote is escaped, so this matches only a key.
_MESSAGES_START = re.compile(r'(?<!\\)"messages"\s{0,9}:\s{0,9}\[')
_MESSAGES_START_LENGTH = 32
_ITEM_SEPARATOR = re.compile(r"[\s,]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_HTML_DATE = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) (\S+).*")


class _Message(NamedTuple):
    id: str | None
    date: str | None
    sender: str | None  # a name or an account id
    text: str  # empty for service messages and media without a caption


class _TelegramReader(Reader):
    """Reads each message that has text. `sender` numbers a file's senders as they first occur."""

    content = "pages"

    def detect_text_fields(self) -> tuple[str, ...]:
        return ("text",)

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        for rows in group_by_weight(self._iter_weighted_rows(), chunk_size):
            yield pa.Table.from_pylist(rows, SCHEMA)

    def _iter_messages(self) -> Iterator[_Message]:
        raise NotImplementedError

    def _iter_weighted_rows(self) -> Iterator[tuple[dict[str, Any], int]]:
        sender_numbers: dict[str, int] = {}
        skipped_count = 0
        for message in self._iter_messages():
            if not message.text.strip():
                skipped_count += 1
                continue
            sender = message.sender
            number = sender_numbers.setdefault(sender, len(sender_numbers) + 1) if sender else None
            text = _SURROGATE.sub("\ufffd", message.text)
            yield message._asdict() | {"sender": number, "text": text}, len(text)
        if skipped_count:
            self.warn(
                f"Skipped {skipped_count:,} messages in {self.source.name} that have no text, "
                "such as photos, stickers and service messages."
            )


class TelegramJsonReader(_TelegramReader):
    """Streams `result.json` of one chat or of an account. With several chats, ids are `chat/id`."""

    def _iter_messages(self) -> Iterator[_Message]:
        with self.source.wrap_read_errors(RecursionError):
            for chat_index, message in self._iter_json_messages():
                if not isinstance(message, dict):
                    raise UsageError(f"An item of 'messages' in {self.source.name} is no object.")
                prefix = f"{chat_index + 1}/" if chat_index else ""
                yield _Message(
                    f"{prefix}{message['id']}" if "id" in message else None,
                    str(message["date"]) if "date" in message else None,
                    str(message.get("from_id") or message.get("from") or ""),
                    "" if message.get("type") == "service" else _join_parts(message.get("text")),
                )

    def _iter_json_messages(self) -> Iterator[tuple[int, Any]]:
        """Yield the items of each `messages` array, with the index of the array."""
        decode_item = json.JSONDecoder(strict=False).raw_decode
        buffer, chat_index, is_in_array, retry_length = "", -1, False, 0
        blocks = iter_decoded_text(self)
        while True:
            block = next(blocks, None)
            buffer += block or ""
            limits.check_record_size(len(buffer), self.source.name)
            if block is not None and len(buffer) < retry_length:
                continue
            offset = 0
            while is_in_array or (start := _MESSAGES_START.search(buffer, offset)):
                if not is_in_array and start:
                    offset, chat_index, is_in_array = start.end(), chat_index + 1, True
                separator = _ITEM_SEPARATOR.match(buffer, offset)
                offset = separator.end() if separator else offset
                if buffer.startswith("]", offset):
                    is_in_array = False
                    continue
                try:
                    item, offset = decode_item(buffer, offset)
                except json.JSONDecodeError as error:
                    if block is None:
                        self._report_invalid_item(error)
                    break
                yield chat_index, item
            if block is None:
                return
            buffer = buffer[offset:] if is_in_array else buffer[offset:][-_MESSAGES_START_LENGTH:]
            retry_length = 2 * len(buffer)  # doubling keeps a long item linear

    def _report_invalid_item(self, error: json.JSONDecodeError) -> None:
        """Warn if the file ends inside the item, and raise `UsageError` if it continues."""
        is_truncated = error.msg.startswith("Unterminated") or "}" not in error.doc[error.pos :]
        if not is_truncated:
            raise UsageError(f"{self.source.name} is not valid JSON: {error.msg}. Export it again.")
        self.warn(format_truncation_warning(self.source.name))


class TelegramHtmlReader(_TelegramReader):
    """Reads one page, such as `messages.html`. The contact and chat lists give no records."""

    def _iter_messages(self) -> Iterator[_Message]:
        with self.source.open(self.warn) as file:
            page = file.read(limits.MAX_RECORD_BYTES + 1)
        limits.check_record_size(len(page), self.source.name)
        document: Any = HTMLTree.parse_from_bytes(page, "utf-8").document
        sender = None
        for message in document.query_selector_all(".history > .message.default"):
            # Consecutive messages of one sender have the name only on the first.
            if name := message.query_selector(".message > .body > .from_name"):
                sender = name.text.strip()
            date = message.query_selector(".date[title]")
            text = message.query_selector(".body > .text")
            yield _Message(
                message.getattr("id", "").removeprefix("message") or None,
                _HTML_DATE.sub(r"\3-\2-\1T\4", date["title"]) if date else None,
                sender,
                _extract_html_text(text) if text else "",
            )


def _join_parts(text: Any) -> str:
    """Flatten a message's `text`: a string, or a list of strings and entities."""
    if isinstance(text, list):
        return "".join(map(_join_parts, text))
    if isinstance(text, dict):
        if text.get("type") in MENTION_TYPES:
            return MENTION_MASK
        return _delimit_code(_join_parts(text.get("text")), str(text.get("type")))
    return "" if text is None else str(text)


def _delimit_code(text: str, entity_type: str) -> str:
    """Put Markdown's delimiters around code, so that later steps do not edit it."""
    return CODE_TEMPLATES.get(entity_type, "{}").format(text)


def _extract_html_text(element: DOMNode) -> str:
    pieces = []

    def collect_text(context: Any) -> None:
        node = context.node
        if node.type == NodeType.TEXT:
            parent = node.parent
            is_mention = parent.tag == "a" and (
                node.text.startswith("@") or "ShowMentionName" in parent.getattr("onclick", "")
            )
            pieces.append(MENTION_MASK if is_mention else _delimit_code(node.text, parent.tag))
        elif node.tag == "br":
            pieces.append("\n")

    traverse_dom(element, collect_text)
    return "".join(pieces).strip()
