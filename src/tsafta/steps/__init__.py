"""The built-in steps, by job, and the names that a user's step needs."""

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.corpus_step import Aggregation, CorpusStep
from tsafta.core.findings import Highlight
from tsafta.core.rules import Code, Rule
from tsafta.core.step import Filter, Step, TextEdits, Transform
from tsafta.core.text_column import TextColumn

__all__ = [
    "Aggregation",
    "Batch",
    "Code",
    "Collector",
    "CorpusStep",
    "Filter",
    "Highlight",
    "Rule",
    "Settings",
    "Step",
    "Summary",
    "TextColumn",
    "TextEdits",
    "Transform",
    "about",
]
