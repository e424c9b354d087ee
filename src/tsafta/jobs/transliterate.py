"""`transliterate`: the same records, with their text in another script."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tsafta.arrow.strings import to_large_string
from tsafta.config.loader import Assignments, validate_settings
from tsafta.io.json.lines_writer import encode_json_lines
from tsafta.io.reader import ReadSettings
from tsafta.jobs.options import collect_overrides
from tsafta.languages.profile import find_profile
from tsafta.languages.transliteration import find_script, load_spelling_rules
from tsafta.pipeline.batch_reader import read_batches
from tsafta.pipeline.records import build_records


def transliterate_records(
    inputs: Any, lang: str, script: str, settings: Assignments | None = None, **read_options: Any
) -> Iterator[memoryview]:
    """Transliterate the text of each record, and leave its other fields unchanged.

    Args:
        inputs: Any input that `clean` accepts.
        lang: The language of the texts.
        script: The name or code of the target script.
        settings: Overrides, as for `--set`.
        **read_options: Settings of the `read` section.

    Yields:
        The JSON lines of one batch.
    """
    code = find_profile(lang).code
    rules = load_spelling_rules(code, find_script(code, script))
    options = {f"read.{key}": value for key, value in read_options.items()}
    sections = validate_settings({"read": ReadSettings}, collect_overrides(None, settings, options))
    for batch in read_batches(inputs, sections["read"]):
        texts = [text and rules.apply(text) for text in batch.text.original.to_pylist()]
        rows = np.arange(len(batch))
        # The annotation `raw` holds the lines that could not be parsed, so that none is lost.
        annotations = {name: annotation.values for name, annotation in batch.annotations.items()}
        yield encode_json_lines(build_records(batch, rows, [to_large_string(texts)], annotations))
