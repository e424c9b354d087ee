"""The items of a review, in the order in which they are shown."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tsafta.arrow.strings import to_large_string
from tsafta.core.catalog import Catalog
from tsafta.errors import UsageError
from tsafta.languages.codes import get_english_name
from tsafta.pii.masker import Masker
from tsafta.report.review.questions import Question, build_questions
from tsafta.report.review.sample import Language, ReviewSample
from tsafta.report.sampling.examples import MAX_ID_LENGTH, Example, ExamplesByGroup
from tsafta.report.sampling.highlights import Passage
from tsafta.report.sampling.strata import DUPLICATE_CODES, KEPT_STRATUM, find_declaration

SENTENCES_FILE = "sample.jsonl"  # written by `mine`
QUESTION_BY_JOB = {"audit": "pair", "mine": "dialect"}
KEY_LENGTH = 20  # in hexadecimal digits
# Strata are interleaved by stride scheduling: one with half the stride is shown twice as often.
STRIDE_BY_KIND = {KEPT_STRATUM: 0.5, "removed": 1.0, "flagged": 1.0}
COMPARISON_STRIDE = 3.0  # for edits and duplicates


class Decision(NamedTuple):
    """A kind of decision, whose precision is estimated."""

    step: str
    action: str  # removed, flagged, edited, kept or found

    @property
    def name(self) -> str:
        return f"{self.step}-{self.action}"


KEPT_DECISION = Decision("all steps", "kept")
SENTENCE_DECISION = Decision("dialect", "found")


class Item(NamedTuple):
    """A question about one example.

    Attributes:
        key: A hash of the question, the languages and the texts. It is stable across runs.
        decisions: The decisions whose precision the answer counts for.
    """

    key: str
    question: Question
    stratum: str
    decisions: tuple[Decision, ...]
    example: Example


class _Sentence(msgspec.Struct):
    id: Any
    text: str
    stratum: str


def list_items(sample: ReviewSample, catalog: Catalog, run_directory: Path) -> list[Item]:
    """List the items with their strata interleaved, so that a partial review covers each one."""
    strata = sample.examples
    if sample.job == "mine":
        strata = strata | _read_sentences(run_directory / SENTENCES_FILE, sample)
    stratum_counts = Counter(stratum.partition("/")[0] for stratum in strata)
    schedule: list[tuple[float, Item]] = []
    for stratum, examples in strata.items():
        kind, _, code = stratum.partition("/")
        stride = STRIDE_BY_KIND.get(kind, max(stratum_counts[kind] / 2, 1))
        if kind == "edited":
            question_name, stride = "edit", COMPARISON_STRIDE
        elif code in DUPLICATE_CODES:
            question_name, stride = "copy", COMPARISON_STRIDE
            examples = [example for example in examples if example.representative_texts]
        else:
            question_name = QUESTION_BY_JOB.get(sample.job, "text")
        decisions = _list_decisions(stratum, catalog)
        for index, example in enumerate(examples):
            languages = [side or [_get_own_language(example)] for side in sample.target_languages]
            question = build_questions(languages)[question_name]
            labels = [[language.label for language in side] for side in languages]
            key = _compute_key(question, labels, example)
            item = Item(key, question, stratum, decisions, example)
            schedule.append(((index + 0.5) * stride, item))
    return [item for _, item in sorted(schedule, key=lambda entry: entry[0])]


def _get_own_language(example: Example) -> Language:
    """Return the language to ask about in a run of `--lang auto`."""
    code = (example.language or "und").partition("_")[0]
    if code == "und":
        return Language("", "text")
    return Language(example.language or "", get_english_name(code))


def _compute_key(question: Question, language_labels: list[list[str]], example: Example) -> str:
    passages = (*example.texts, *example.unedited_texts, *example.representative_texts)
    content = [question.name, language_labels, [passage.text for passage in passages]]
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:KEY_LENGTH]


def _list_decisions(stratum: str, catalog: Catalog) -> tuple[Decision, ...]:
    kind, _, code = stratum.partition("/")
    if kind == "sentences":
        return (SENTENCE_DECISION,)
    if kind in (KEPT_STRATUM, "near"):
        return (KEPT_DECISION,)
    declaration = find_declaration(stratum, catalog)
    decision = Decision(declaration.step if declaration else code, kind)
    return (decision, KEPT_DECISION) if kind == "flagged" else (decision,)


def _read_sentences(path: Path, sample: ReviewSample) -> ExamplesByGroup:
    content = path.read_bytes() if path.exists() else b""
    try:
        sentences = msgspec.json.Decoder(_Sentence).decode_lines(content)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged: {error}. Repeat the run.") from None
    # The file is unmasked if the run skipped the privacy step.
    masker = Masker.from_countries(language.countries for language in sample.target_languages[0])
    ids = masker.mask_column(to_large_string([str(sentence.id) for sentence in sentences])).texts
    texts = masker.mask_column(to_large_string([sentence.text for sentence in sentences])).texts
    strata: ExamplesByGroup = {}
    for sentence, record_id, text in zip(
        sentences, ids.to_pylist(), texts.to_pylist(), strict=True
    ):
        example = Example(record_id[:MAX_ID_LENGTH], 0, is_kept=True, texts=[Passage(text)])
        strata.setdefault(f"sentences/{sentence.stratum}", []).append(example)
    return strata
