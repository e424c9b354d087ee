"""`lexicon.tsv`: the words of the dialect's passages, with their spellings grouped."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.core.task_context import TaskContext
from tsafta.dialect import spellings
from tsafta.dialect.forms import fold_words
from tsafta.dialect.varieties import is_listed
from tsafta.dialect.words import find_words
from tsafta.languages.word_lists import read_terms
from tsafta.runtime.shuffle import get_hash_buckets
from tsafta.runtime.stage import Stage
from tsafta.steps.mine.passages import KeptPassages
from tsafta.text.tokenizer import scan_texts

FILE_NAME = "lexicon.tsv"
SHUFFLE_NAME = "lexicon-words"
MAX_ENTRIES = 200_000
MAX_VARIANTS = 30
RARE_VARIANT_RATIO = 20  # a variant is rare if the headword is this many times more frequent
ENTRY_SCHEMA = pa.schema(
    {
        "word": pa.string(),
        "count": pa.int64(),
        "variants": pa.string(),
        "loan": pa.string(),
        "pronunciation": pa.string(),
    }
)


@dataclass(frozen=True)
class Lexicon:
    """Builds the lexicon as a map-reduce job.

    Attributes:
        dialect: The dialect's code.
        dictionary: The path of a word list whose coverage is measured, or None.
    """

    dialect: str
    dictionary: str | None

    def map_batch(self, kept: KeptPassages, shard_index: int, task: TaskContext) -> None:
        """Shuffle word counts by consonant key, which is equal for all spellings of a word."""
        words = kept.passages.words
        counts = np.bincount(words.ids[kept.dialect_word_indices], minlength=len(words.written))
        written = pc.utf8_lower(words.written.filter(counts > 0))
        standard = fold_words(spellings.standardize_spellings(self.dialect, written))
        _, consonant_keys = spellings.compute_phonetic_keys(self.dialect, standard)
        table = pa.table({"written": written, "standard": standard, "count": counts[counts > 0]})
        buckets = get_hash_buckets(scan_texts(consonant_keys).keys)
        task.write_shuffle(SHUFFLE_NAME, shard_index, table, buckets)

    def build_stage(self, task: TaskContext) -> Stage:
        """Build the stage that reduces each partition to its entries."""
        partitions = task.plan_partitions(SHUFFLE_NAME)
        return Stage("lexicon", "Listing words", partial(self._reduce_partition, task), partitions)

    def write_file(self, task: TaskContext) -> Counter[str]:
        """Merge the partitions, and write the file.

        Returns:
            The counts `words`, `distinct` and `entries`; with a dictionary, also `known` and
            `distinct_known`.
        """
        partition_count = len(task.plan_partitions(SHUFFLE_NAME)) if task.shard_count else 0
        totals: Counter[str] = Counter()
        entries = ENTRY_SCHEMA.empty_table()
        for index in range(partition_count):
            totals.update(msgspec.json.decode(task.storage.read(f"lexicon-totals/{index}")))
            partition = task.storage.read_table(f"lexicon/{index}")
            entries = _select_most_frequent(pa.concat_tables([entries, partition]))
        # No cell needs escaping against formula injection: a word starts with no symbol or quote.
        columns = [column.cast(pa.string()).to_pylist() for column in entries.columns]
        rows = [ENTRY_SCHEMA.names, *zip(*columns, strict=True)]
        task.output.write(FILE_NAME, "".join("\t".join(row) + "\n" for row in rows).encode())
        return totals

    def _reduce_partition(self, task: TaskContext, index: int, buckets: range) -> None:
        words = (
            pa.concat_tables(task.read_shuffle(SHUFFLE_NAME, buckets))
            .group_by(["written", "standard"], use_threads=False)
            .aggregate([("count", "sum")])
            .sort_by([("count_sum", "descending"), ("written", "ascending")])
        )
        written, counts = to_large_string(words["written"]), words["count_sum"].to_numpy()
        forms, standard = fold_words(written), to_large_string(words["standard"])
        entries = self._build_entries(written, forms, standard, counts.tolist())
        task.storage.write_table(f"lexicon/{index}", _select_most_frequent(entries))
        totals = {
            "words": int(counts.sum()),
            "distinct": len(forms.unique()),
            "entries": len(entries),
        }
        if self.dictionary:
            dictionary_forms = find_words(to_large_string(read_terms(self.dictionary))).forms
            is_known = is_listed(forms, dictionary_forms)
            totals["known"] = int(counts[is_known].sum())
            totals["distinct_known"] = len(forms.filter(is_known).unique())
        task.storage.write(f"lexicon-totals/{index}", msgspec.json.encode(totals))

    def _build_entries(
        self, written: pa.Array, forms: pa.Array, standard: pa.Array, counts: list[int]
    ) -> pa.Table:
        """Return one entry for each group of words, which are in descending order of frequency."""
        code = self.dialect
        native_mask = spellings.is_native_script(code, forms)
        is_attested = (native_mask | spellings.has_listed_spelling(code, forms)).tolist()
        key_columns = standard, *spellings.compute_phonetic_keys(code, standard)
        keys = map(spellings.SpellingKeys, *(key.to_pylist() for key in key_columns), is_attested)
        groups = defaultdict(list)
        for index, group in enumerate(spellings.group_spellings(keys)):
            groups[group].append(index)

        words, word_forms, is_native = written.to_pylist(), forms.to_pylist(), native_mask.tolist()
        pronounce = spellings.build_pronouncer(code)
        entries = []
        for members in groups.values():
            headword = next((index for index in members if is_native[index]), members[0])
            # A spelling in another script has the vowels, but a rare one may be a different word.
            vocalized = (
                index
                for index in members
                if not is_native[index] and RARE_VARIANT_RATIO * counts[index] > counts[headword]
            )
            variants = (f"{words[index]}:{counts[index]}" for index in members[:MAX_VARIANTS])
            member_forms = (word_forms[index] for index in members)
            entries.append(
                {
                    "word": words[headword],
                    "count": sum(counts[index] for index in members),
                    "variants": " ".join(variants),
                    "loan": spellings.find_loan_source(code, member_forms),
                    "pronunciation": pronounce(words[next(vocalized, headword)]),
                }
            )
        return pa.Table.from_pylist(entries, ENTRY_SCHEMA)


def _select_most_frequent(entries: pa.Table) -> pa.Table:
    return entries.sort_by([("count", "descending"), ("word", "ascending")])[:MAX_ENTRIES]
