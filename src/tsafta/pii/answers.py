"""Mask the numbers in a conversation whose label is in the previous turn."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tsafta.pii import addresses, identity
from tsafta.pii.context_words import load_word_list
from tsafta.pii.embedded_json import quote_masks
from tsafta.pii.non_personal import find_non_personal_numbers, is_amount
from tsafta.pii.normalization import NormalizedText, PiiKind
from tsafta.text.json_documents import is_json_document
from tsafta.text.snippets import Editor
from tsafta.text.turns import CONTEXT_SEPARATOR, TURN_SEPARATOR

SEPARATOR = re.compile(f"(\n[{TURN_SEPARATOR}{CONTEXT_SEPARATOR}]\n)")
NUMBER = re.compile(
    r"(?<![0-9A-Za-z_])(?:[A-Z]{1,3}[ -]?)?\(?\d(?:[ ().-]{0,2}\d){4,}+[A-Z]{0,2}(?![0-9A-Za-z_])"
)
# In characters: the end of a turn that can hold a label, and the start of the next one that can
# hold its value.
MAX_QUESTION_LENGTH, MAX_ANSWER_LENGTH = 300, 200


def mask_answers(mask_prose: Editor, conversation: str) -> tuple[str, int]:
    """Mask each number that answers a label, and its repetitions in any turn.

    Args:
        mask_prose: Decides whether a label and a number together are personal data.
        conversation: Joined turns, to which `mask_prose` has been applied.

    Returns:
        The masked conversation, and the `PiiKind` bits of the masks.
    """
    parts = SEPARATOR.split(conversation)
    kinds_by_number = {
        number: kind
        for question, answer in pairwise(parts[::2])
        for number, kind in _find_answers(
            mask_prose, question[-MAX_QUESTION_LENGTH:], answer[: 2 * MAX_ANSWER_LENGTH]
        )
    }
    if not kinds_by_number:
        return conversation, 0
    parts[::2] = [_mask_numbers(turn, kinds_by_number) for turn in parts[::2]]
    return "".join(parts), sum(set(kinds_by_number.values()))


def _find_answers(mask_prose: Editor, question: str, answer: str) -> Iterator[tuple[str, PiiKind]]:
    if not NUMBER.search(NormalizedText(answer).text):
        return
    labels = _find_labels(NormalizedText(question).text)
    normalized = _mark_non_personal(answer)
    for number in NUMBER.finditer(normalized.text):
        left_context = normalized.get_left_context(number.start())
        if (
            number.start() > MAX_ANSWER_LENGTH
            or is_amount(left_context, normalized.get_right_context(number.end()))
            or load_word_list("other").is_label(left_context)
        ):
            continue
        for label in labels:
            if kinds := mask_prose(f"{label} {number[0]}")[1]:
                yield number[0], next(iter(PiiKind(kinds)))
                break


def _find_labels(question: str) -> list[str]:
    """Return, for each request in `question`, a label that the detectors accept before a number."""
    labels = [f"{label} number" for label in identity.find_labels(question)]
    if load_word_list("phone").find_matches(question):
        # Without a word for "number", the question may be about a phone's price.
        labels.insert(0, "call")
        if load_word_list("number").find_matches(question):
            labels.append("phone")
    elif load_word_list("contact").find_matches(question):
        labels.append("call")
    return labels


def _mark_non_personal(turn: str) -> NormalizedText:
    normalized = NormalizedText(turn)
    normalized.mark_spans(addresses.find_urls(normalized))
    normalized.mark_spans(find_non_personal_numbers(normalized))
    return normalized


def _mask_numbers(turn: str, kinds_by_number: dict[str, PiiKind]) -> str:
    normalized = _mark_non_personal(turn)
    normalized.mark_spans(
        (*number.span(), kinds_by_number[number[0]])
        for number in NUMBER.finditer(normalized.text)
        if number[0] in kinds_by_number
    )
    masked, kinds = normalized.apply_masks()
    return quote_masks(masked) if kinds and is_json_document(turn) else masked
