"""The kinds of input: their detection from fields and files, and their default settings."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, as_strings, as_text, find_name
from tsafta.config.loader import SettingsDict
from tsafta.config.settings import about
from tsafta.errors import UsageError
from tsafta.io.documents.plain_text import PlainTextReader, classify_lines
from tsafta.io.reader import SAMPLE_BYTES, Reader, ReadSettings
from tsafta.io.text_field import NoTextError, TextFields, choose_text_field, get_nested_field
from tsafta.io.turn_fields import TurnFields, extract_conversations

KindName = Literal["document", "sentence", "chat"]

# Field names, in any letter case.
CONVERSATION_FIELDS = ("messages", "conversations", "conversation", "dialog", "dialogue", "chat")
PROMPT_FIELDS = ("instruction", "prompt", "question", "query", "inputs", "input", "context")
RESPONSE_FIELDS = ("output", "response", "completion", "answer", "targets", "chosen", "rejected")
OTHER_TURN_FIELDS = ("system", "system_prompt", "history")
SENTENCE_FIELD = re.compile(r"sentence|utterance|(raw_)?transcript(ion)?", re.IGNORECASE)
SEGMENT_FIELDS = ("offset", "start", "start_time", "begin")
# A file name, alone or at the end of a struct such as the Hub's `audio`.
RECORDING = r'(?i)\.(wav|mp3|flac|ogg|opus|m4a|aac|webm|sph|mp4)("|$)'
MAX_RECORDING_FIELD_BYTES = 1 << 10
MAX_SENTENCE_LENGTH = 400  # of the median text, in characters

# A conversation is judged whole: its lists, tables and code are content, and not page layout.
CHAT_DEFAULTS: SettingsDict = {
    "noise": {"indentation": "keep", "mentions": "keep"},
    "language": {"cut_lines": False},
    "quality": {"min_words": 3, "min_score": 0}
    | dict.fromkeys(("max_menu", "max_list", "max_names", "max_code", "max_numbers"), 1),
    "near_duplicates": {"threshold": 0.8},
}
SENTENCE_DEFAULTS: SettingsDict = {"quality": {"keep_sentences": True, "min_words": 3}}
# Lines of dialogue, such as "Yes.", recur in a story without being copies.
RUNNING_TEXT_DEFAULTS: SettingsDict = {
    "quality": {"keep_sentences": True},
    "exact_duplicates": {"min_words": 5},
}


class KindReadSettings(ReadSettings):
    """The `read` section of a job that has kinds."""

    kind: Annotated[
        Literal["auto", "document", "sentence", "chat"],
        about("Which defaults apply. `auto` decides from the fields and the file."),
    ] = "auto"
    extra_text_fields: Annotated[
        tuple[str, ...], about("More fields that form one conversation with `text_field`.")
    ] = ()


class Kind(NamedTuple):
    """A kind of input.

    Attributes:
        name: The value of `--kind`.
        reason: Why it was chosen, as a clause.
        defaults: Settings that the user's own override.
        skipped_steps: Steps that run only if `--only` names them.
    """

    name: KindName
    reason: str
    defaults: SettingsDict
    skipped_steps: tuple[str, ...] = ()


def detect_text_fields(reader: Reader) -> TextFields:
    """Return the text fields of an input: `TurnFields` if its records are conversations.

    Raises:
        UsageError: The text field is missing or ambiguous.
    """
    reader.text_fields = reader.text_fields or _infer_text_fields(reader)
    return reader.text_fields


def _infer_text_fields(reader: Reader) -> TextFields:
    settings = reader.settings
    kind = settings.kind if isinstance(settings, KindReadSettings) else None
    if isinstance(settings, KindReadSettings) and settings.extra_text_fields:
        paths = [path for path in (settings.text_field, *settings.extra_text_fields) if path]
        sample = reader.read_sample()
        return TurnFields(dict.fromkeys(_find_path(sample, path, reader) for path in paths))
    try:
        text_fields = reader.detect_text_fields()
    except UsageError as error:
        allows_chat = kind in ("auto", "chat") or isinstance(error, NoTextError)
        if not allows_chat or settings.text_field:
            raise
        if turn_fields := _find_turn_fields(reader.read_sample()):
            return turn_fields
        raise
    if kind is None or reader.content != "records" or (kind != "chat" and text_fields == ("text",)):
        return text_fields
    sample = reader.read_sample()
    if settings.text_field:
        return TurnFields(text_fields) if _has_turn_list(sample, text_fields[0]) else text_fields
    return (kind in ("auto", "chat") and _find_turn_fields(sample)) or text_fields


def detect_kind(reader: Reader, settings: KindReadSettings) -> Kind:
    """Return the kind of one input. `settings.kind` decides its name, unless it is `auto`.

    Raises:
        UsageError: The text field is missing or ambiguous.
    """
    detected = _infer_kind(reader, detect_text_fields(reader))
    reason = "it was requested"
    if settings.kind == detected.name:
        return detected._replace(reason=reason)
    if settings.kind == "auto" or detected.name == "chat":  # no line of a turn may be cut
        return detected
    if settings.kind == "chat":
        return _build_chat_kind(reason)
    return Kind(settings.kind, reason, SENTENCE_DEFAULTS if settings.kind == "sentence" else {})


def _infer_kind(reader: Reader, text_fields: TextFields) -> Kind:
    if isinstance(text_fields, TurnFields):
        return _build_chat_kind(f"the turns are in {', '.join(text_fields)}")
    layout: str = reader.content
    if isinstance(reader, PlainTextReader):
        layout = classify_lines(reader.head.decode(errors="replace"), reader.unit == "line")
    if layout == "running_text":
        return Kind(
            "document", "the input is running text", RUNNING_TEXT_DEFAULTS, ("boilerplate",)
        )
    if layout == "sentences":
        return Kind("sentence", "the input has one sentence a line", SENTENCE_DEFAULTS)
    document = Kind("document", "each record is one text", {})
    if layout != "records" or not _is_sample_cheap(reader, text_fields):
        return document
    sample, text_field = reader.read_sample(), text_fields[0]
    if text_field not in sample.column_names:
        return document
    lengths = pc.utf8_length(as_strings(sample[text_field])).drop_null()
    if not len(lengths) or np.median(lengths.to_numpy()) > MAX_SENTENCE_LENGTH:
        return document
    names = [name for name in sample.column_names if name != text_field]
    if recording_field := next((name for name in names if _names_recordings(sample, name)), None):
        key_fields = (recording_field, *_find_names(SEGMENT_FIELDS, names))
        defaults: SettingsDict = {
            "quality": {"min_words": 1},
            "exact_duplicates": {"key_fields": key_fields},
        }
        return Kind("sentence", f"{recording_field} names recordings", defaults)
    if SENTENCE_FIELD.fullmatch(text_field):
        return Kind("sentence", f"the text field is {text_field}", SENTENCE_DEFAULTS)
    return document


def _build_chat_kind(reason: str) -> Kind:
    return Kind("chat", reason, CHAT_DEFAULTS, ("boilerplate",))


def _is_sample_cheap(reader: Reader, text_fields: TextFields) -> bool:
    """A sample of a large remote file can be a whole row group. Its field `text` decides alone."""
    source = reader.source
    return source.is_local or text_fields != ("text",) or source.size <= 256 * SAMPLE_BYTES


def _find_turn_fields(sample: pa.Table) -> TurnFields:
    """Return the fields of a list of messages, or of a prompt and its response; else none."""
    names = sample.column_names
    lists = [n for n in _find_names(CONVERSATION_FIELDS, names) if _has_turn_list(sample, n)]
    prompts, responses = (
        [name for name in _find_names(group, names) if _has_text(sample, name)]
        for group in (PROMPT_FIELDS, RESPONSE_FIELDS)
    )
    has_response_list = any(_has_turn_list(sample, name) for name in responses)
    if not (lists or (prompts and responses) or has_response_list):
        return TurnFields()
    # A field that the sample leaves empty may have text in later records.
    known_names = (*OTHER_TURN_FIELDS, *PROMPT_FIELDS, *CONVERSATION_FIELDS, *RESPONSE_FIELDS)
    optional_names = ["input"] if "instruction" in prompts and "input" not in names else []
    return TurnFields([*_find_names(known_names, names), *optional_names])


def _find_names(candidates: Sequence[str], names: Sequence[str]) -> list[str]:
    return [name for candidate in candidates if (name := find_name(candidate, names))]


def _find_path(sample: pa.Table, path: str, reader: Reader) -> str:
    if get_nested_field(sample, path) is not None or _has_text(sample, path):
        return path
    return choose_text_field(sample, path, reader.source.name)


def _has_text(sample: pa.Table, path: str) -> bool:
    texts, _ = extract_conversations(sample, [path], len(sample))
    return bool(pc.match_substring_regex(texts, r"\pL").true_count)


def _has_turn_list(sample: pa.Table, name: str) -> bool:
    if name not in sample.column_names or as_strings(sample[name]).null_count * 2 < len(sample):
        return False
    return bool(pc.starts_with(as_json(sample[name]), "[").true_count) and _has_text(sample, name)


def _names_recordings(sample: pa.Table, name: str) -> bool:
    values = sample[name].combine_chunks()
    if pa.types.is_struct(values.type) and values.type.get_field_index("path") >= 0:
        values = values.field("path")
    if values.nbytes > MAX_RECORDING_FIELD_BYTES * len(values):
        return False
    return 2 * pc.match_substring_regex(as_text(values), RECORDING).true_count > len(values)
