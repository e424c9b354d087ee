"""The `noise` step: removes markup and control characters, and normalizes whitespace."""

from functools import partial
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import replace_rows
from tsafta.config.settings import Settings, about
from tsafta.core.rules import Code
from tsafta.core.step import TextEdits, Transform
from tsafta.core.text_column import TextColumn
from tsafta.text.json_documents import is_json_document
from tsafta.text.markup_mentions import find_literal_rows
from tsafta.text.noise import remove_noise
from tsafta.text.protected_spans import ANY_INDENTATION, LIST_INDENTATION, edit_outside_spans
from tsafta.text.snippets import EditResult
from tsafta.text.syntax_hints import INDENTATION_HINT, find_syntax_hints
from tsafta.text.whitespace import Edit


class NoiseSettings(Settings):
    urls: Annotated[Literal["keep", "remove"], about("What to do with URLs.")] = "keep"
    emoji: Annotated[Literal["keep", "remove"], about("What to do with emoji.")] = "keep"
    newlines: Annotated[
        Literal["keep", "space"], about("With `space`, each text becomes one line.")
    ] = "keep"
    indentation: Annotated[
        Literal["lists", "keep"],
        about("Which indentation stays outside code blocks: that of `lists`, or all."),
    ] = "lists"
    mentions: Annotated[
        Literal["remove", "keep"],
        about("With `keep`, markup stays in a text that is JSON, or discusses or quotes markup."),
    ] = "remove"


class Noise(Transform[NoiseSettings]):
    """Applies `remove_noise` outside protected spans. An edit code names an `Edit` flag."""

    name = "noise"
    Settings = NoiseSettings
    edits = (
        Code("markup", "Tags and entities are removed.", is_reviewable=True),
        Code("control_characters", "Control characters are removed."),
        Code("replacement_characters", "Isolated U+FFFD characters are removed."),
        Code("invisible_characters", "Soft hyphens and similar characters are removed."),
        Code("whitespace", "Spaces and line breaks are normalized."),
        Code("nfc", "The text is normalized to Unicode NFC. It looks the same."),
        Code("url", "URLs are removed."),
        Code("emoji", "Emoji are removed."),
        Code("newlines", "Line breaks become spaces."),
    )

    def transform_texts(self, texts: TextColumn) -> TextEdits:
        cleaned_texts, flags = self._edit_column(texts.array)
        if self.settings.mentions == "keep" and len(rows := find_literal_rows(texts.array)):
            originals = texts.array.take(rows)
            literal_texts, literal_flags = self._edit_column(originals, keeps_markup=True)
            is_json = np.array([is_json_document(text) for text in originals.to_pylist()])
            literal_texts = replace_rows(
                literal_texts, np.flatnonzero(is_json), originals.filter(is_json)
            )
            cleaned_texts = replace_rows(cleaned_texts, rows, literal_texts)
            flags[rows] = np.where(is_json, 0, literal_flags)
        masks = {name.lower(): (flags & edit.value) > 0 for name, edit in Edit.__members__.items()}
        return TextEdits(cleaned_texts, {code: mask for code, mask in masks.items() if mask.any()})

    def _edit_column(self, texts: pa.LargeStringArray, keeps_markup: bool = False) -> EditResult:
        actions = {
            Edit.URL: self.settings.urls,
            Edit.EMOJI: self.settings.emoji,
            Edit.NEWLINES: self.settings.newlines,
        }
        optional_edits = [edit for edit, action in actions.items() if action != "keep"]
        hints = find_syntax_hints(texts)
        indentation = ANY_INDENTATION if self.settings.indentation == "keep" else LIST_INDENTATION
        if Edit.NEWLINES in optional_edits:  # no line remains to be indented
            hints &= ~np.uint8(INDENTATION_HINT)
        return edit_outside_spans(
            texts,
            hints,
            partial(
                remove_noise, optional_edits=optional_edits, hints=hints, keeps_markup=keeps_markup
            ),
            self.context.span_patterns,
            indentation,
        )
