"""Doorway pages: copied news articles that a generator publishes to rank a gambling site.

Their text names no gambling. The evidence is a remnant of the generator's template at the start of
the text. An ordinary page can have such a remnant, so the URL must agree.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import Array, BoolArray

# RE2 syntax. The end of a broken HTML comment; the labels "Field:" and "Introduction:" in Thai.
TEMPLATE_PATTERN = r"^\s*(?:={20,}\s*-->|สนาม:[^\n]{0,80}\nบทนำ:)"
# A digit between letters outside Punycode, or a top-level domain that is registered in bulk.
GENERATED_HOST_PATTERN = (
    r"(?i)^(?:\w+://)?(?:(?:[^/]*\.)?[a-z\d]*[a-z]\d+[a-z][a-z\d]*\."
    r"|[^/]*\.(?:xyz|pw|top|icu|site|online|club)(?:[:/]|$))"
)
TEMPLATE_LOGIT = -0.5  # the least gambling logit of a text that matches `TEMPLATE_PATTERN`
GENERATED_HOST_WEIGHT = 2.0


def find_doorway_cues(
    texts: pa.LargeStringArray, rows: Array, urls: pa.LargeStringArray
) -> tuple[BoolArray, BoolArray]:
    """For each of `rows`, whether its text has a template, and whether its host is generated too.

    `urls` has one value for each of `rows`.
    """
    has_template = np.asarray(pc.match_substring_regex(texts, TEMPLATE_PATTERN))[rows]
    has_generated_host = has_template.copy()
    has_generated_host[has_template] = pc.match_substring_regex(
        urls.filter(has_template), GENERATED_HOST_PATTERN
    )
    return has_template, has_generated_host
