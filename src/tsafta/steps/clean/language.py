"""The `language` step: keeps records that are in a target language or too short to identify."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code, Rule
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.langid import (
    DEFAULT_MODEL,
    UNKNOWN,
    Prior,
    get_language_code,
    get_text_spans,
    load_identifier,
)
from tsafta.langid.decision import Decision, IdentifiedTexts, decide_languages
from tsafta.langid.features import get_script_group
from tsafta.langid.foreign_lines import PartitionedText, extract_foreign_lines
from tsafta.langid.targets import LanguageTargets
from tsafta.languages.codes import get_english_name
from tsafta.native.dtypes import Array, IndexArray
from tsafta.steps.ranking import rank_counts

WRONG_LANGUAGE = Code("wrong_language", "In another language, or in none.", is_reviewable=True)
WRONG_SCRIPT = Code("wrong_script", "Written in another script.", is_reviewable=True)
# Its name is also the output field that receives the lines.
FOREIGN_LINES = Code(
    "foreign_lines", "Lines in another language move to a separate field.", is_reviewable=True
)
SCORE_RULE = Rule(
    "language_score",
    "min_score",
    "min",
    WRONG_LANGUAGE.name,
    "the probability of a target language",
    default=0.25,
    bounds=(0, 1),
    title="Language score",
    other_reasons=(WRONG_SCRIPT.name,),
)


class IdentifierSettings(Settings):
    """The settings that the `language` steps of `clean` and `audit` have in common."""

    path_fields = ("model",)

    model: Annotated[
        str,
        about(
            "`built-in`, `glotlid`, `cld2`, a fastText file or one from `tsafta train language`."
        ),
    ] = DEFAULT_MODEL


class LanguageSettings(IdentifierSettings):
    min_words: Annotated[
        int, about("A text with fewer words is too short to identify, and is kept.", ge=0)
    ] = 5
    cut_lines: Annotated[
        bool, about("Move whole lines in another language from a kept text to `foreign_lines`.")
    ] = True


class Language(Step[LanguageSettings], Collector):
    """Labels and filters records by language, and counts them by label."""

    name = "language"
    Settings = LanguageSettings
    rules = (SCORE_RULE,)
    reasons = (WRONG_LANGUAGE, WRONG_SCRIPT)
    edits = (FOREIGN_LINES,)
    is_cacheable = True

    def __init__(self, settings: LanguageSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        identifier = load_identifier(settings.model)
        self.targets = LanguageTargets(
            context.profiles, identifier.supported_labels, identifier.thin_labels
        )

    def apply(self, batch: Batch) -> None:
        identified = self.identify_records(batch, self.targets.prior)
        min_score = SCORE_RULE.get_limit(self.settings)
        decision = decide_languages(identified, self.targets, min_score, self.settings.min_words)
        self.apply_decision(batch, identified, decision)

    def identify_records(self, batch: Batch, prior: Prior) -> IdentifiedTexts:
        """Predict the language of the prose of each active record, and leave `batch` unchanged."""
        texts, prose = batch.text.array, batch.text.get_prose(self.context.span_patterns)
        scan = prose.scan(self.context.folding)  # later steps reuse this scan
        spans = get_text_spans(scan)
        # Inactive records get empty spans.
        spans = spans._replace(ends=np.where(batch.active_mask, spans.ends, spans.starts))
        identifier = load_identifier(self.settings.model)
        predictions = identifier.predict_languages(texts, scan, spans, prior)
        return IdentifiedTexts(texts, scan, spans, predictions)

    def apply_decision(self, batch: Batch, identified: IdentifiedTexts, decision: Decision) -> None:
        """Remove the failed records, annotate all records, and cut the foreign lines."""
        labels, label_indices, scores, identified_mask, unconfirmed_mask, failed_mask = decision
        rows = np.flatnonzero(batch.active_mask & failed_mask)
        self._remove_records(batch, rows, labels, label_indices[rows], scores[rows])
        batch.annotate("language", pa.array(labels).take(label_indices))
        batch.annotate("language_score", scores * identified_mask)
        batch.scores[SCORE_RULE.score] = np.where(batch.active_mask, scores, np.nan)
        has_fit = batch.active_mask & ~unconfirmed_mask
        batch.scores["language_fit"] = np.where(has_fit, identified.predictions.fit, np.nan)
        if self.settings.cut_lines:
            self.cut_foreign_lines(batch, identified, decision)

    def cut_foreign_lines(
        self, batch: Batch, identified: IdentifiedTexts, decision: Decision
    ) -> None:
        """Move the lines in another language out of the identified texts."""
        texts, scan, _, _ = identified
        rows = np.flatnonzero(decision.identified_mask)
        identifier = load_identifier(self.settings.model)
        partitions = extract_foreign_lines(texts, scan, rows, identifier, self.targets)
        move_foreign_lines(batch, partitions)

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        labels = batch.annotations["language"].values
        masks = {"found": ~np.isnan(batch.scores[SCORE_RULE.score]), "kept": batch.kept_mask}
        return Counter(
            {
                (outcome, entry["values"]): entry["counts"]
                for outcome, mask in masks.items()
                for entry in labels.filter(mask).value_counts().to_pylist()
            }
        )

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        section: dict[str, dict[str, int]] = {"found": {}, "kept": {}}
        for (outcome, label), count in rank_counts(counters):
            section[outcome][label] = count
        warnings = [
            f"The language model lacks {profile.name or profile.code} ({profile.label}), so text in"
            " its script was kept unless it was clearly in another language. Related languages and"
            " other unknown languages may remain. Train a model with `tsafta train language`, or"
            " try `--set language.model=glotlid`."
            for profile in self.targets.unsupported_profiles
        ]
        warnings += [
            f"The language model has little training text for {profile.name or profile.code}"
            f" ({profile.label}), so {section['kept'][label]:,} records that it could not confirm"
            f" were kept as {label}. Check them, or train a model with `tsafta train language`."
            for profile in self.targets.thin_profiles
            for script in profile.scripts
            if (label := f"{UNKNOWN}_{script}") in section["kept"]
        ]
        return Summary(section, warnings)

    def _remove_records(
        self, batch: Batch, rows: IndexArray, labels: list[str], label_indices: Array, scores: Array
    ) -> None:
        unique_indices, inverse = np.unique(label_indices, return_inverse=True)
        findings = [self._explain_removal(labels[index]) for index in unique_indices]
        details = pa.array([detail for _, detail in findings], pa.string()).take(inverse)
        limit = SCORE_RULE.get_limit(self.settings)
        for code in (WRONG_SCRIPT, WRONG_LANGUAGE):
            mask = np.array([reason == code for reason, _ in findings], bool)[inverse]
            batch.remove(rows[mask], code.name, scores[mask], limit, details.filter(mask))

    def _explain_removal(self, label: str) -> tuple[Code, str]:
        """Return the reason and the detail for a removed text with the predicted `label`."""
        if self.targets.is_target(label):
            return WRONG_LANGUAGE, f"may be {label}, but its score is low"
        code, script = get_language_code(label), label.partition("_")[2]
        is_wrong_script = code in self.targets.prior.codes or (
            not self.targets.is_identifiable
            and not (script and self.targets.unsupported_script_mask[get_script_group(script)])
        )
        name = "no known language" if code == UNKNOWN else get_english_name(code)
        expected = " or ".join(profile.label for profile in self.context.profiles)
        reason = WRONG_SCRIPT if is_wrong_script else WRONG_LANGUAGE
        return reason, f"found {name} ({label}); expected {expected}"


def move_foreign_lines(batch: Batch, partitions: dict[int, PartitionedText]) -> None:
    """Rewrite the texts of `partitions`, by row, and put their foreign lines in a field."""
    rows = np.array(list(partitions), np.int64)
    batch.rewrite(rows, [parts.remaining for parts in partitions.values()])
    batch.note_edit(rows, FOREIGN_LINES.name)
    foreign_lines = to_large_string([parts.foreign for parts in partitions.values()])
    nulls = pa.nulls(len(batch), pa.large_string())
    batch.annotate(FOREIGN_LINES.name, replace_rows(nulls, rows, foreign_lines))
