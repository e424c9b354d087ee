"""Read training rows, which may include the labels that a review exported."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text
from tsafta.core.batch import Batch
from tsafta.io.reader import ReadSettings
from tsafta.pii.training_text import remove_personal_data
from tsafta.pipeline.batch_reader import read_batches
from tsafta.steps.labels.files import VERSION_FIELD, check_version


def read_labelled_batches(inputs: Any, settings: ReadSettings, field: str) -> Iterator[Batch]:
    """Yield the batches with personal data removed from their text.

    A review label whose `field` is null is removed, so that it cannot get a default label.
    """
    for batch in read_batches(inputs, settings):
        versions, labels = batch.get_raw_column(VERSION_FIELD), batch.get_raw_column(field)
        if versions is not None and labels is not None:
            versions = as_text(versions)
            for version in versions.drop_null().unique().to_pylist():
                check_version(int(version) if version.isdecimal() else None, batch.file_names[0])
            is_unanswered = np.asarray(pc.and_(versions.is_valid(), as_text(labels).is_null()))
            batch.rewrite(is_unanswered, [""] * int(is_unanswered.sum()))
            batch.kept_mask &= ~is_unanswered
        batch.text.replace_column(np.arange(len(batch)), remove_personal_data(batch.text.array))
        yield batch
