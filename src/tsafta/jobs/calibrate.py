"""`calibrate`: write a profile whose limits keep a sample of good text.

Limits are only loosened: good text shows what a limit must accept, but not what it must reject.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import tomli_w

from tsafta.config.loader import SettingsDict, validate_section
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.step import Step
from tsafta.errors import UsageError
from tsafta.io.reader import ParsedRows, ReadSettings
from tsafta.jobs.options import PathLike, build_read_settings
from tsafta.jobs.save import check_output_is_not_input, save_file
from tsafta.languages.codes import COMPOUND_SCRIPTS
from tsafta.languages.profile import Profile, find_profile, get_profile_settings
from tsafta.native.dtypes import Array
from tsafta.pii.training_text import remove_personal_data
from tsafta.pipeline.batch_reader import make_batch, read_batches
from tsafta.quality.common_words import find_common_words
from tsafta.steps.clean.encoding import Encoding
from tsafta.steps.clean.language import Language
from tsafta.steps.clean.noise import Noise
from tsafta.steps.clean.quality import LENGTH_RULE, RATIO_RULES, SCORE_RULE, Quality
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import scan_texts

log = logging.getLogger("tsafta")

MAX_SAMPLE_BYTES = 32 << 20
OUTLIER_RATIO = 0.003  # the fraction of the sample that each limit may remove, as noise
GRID_RESOLUTION = 20  # limits are rounded outwards to 1/20, as a margin for unseen text
MIN_SCRIPT_RATIO = 0.2
MAX_LANGUAGE_LOSS = 0.03  # a warning is logged if the language step removes more of the sample


def calibrate(
    inputs: Any, lang: str, *, out: PathLike, overwrite: bool = False, **reading: Any
) -> dict[str, Any]:
    """Fit the quality limits to a sample, and write them as a TOML file for `--config`.

    Args:
        inputs: Good text, in any form that `clean` accepts.
        lang: Its language.
        out: The file to write.
        overwrite: Whether `out` may be replaced.
        **reading: The settings of `read`, such as `text_field` and `limit`.

    Returns:
        `settings`; the number of `records`; and how many of them the quality step keeps with these
        settings (`kept`) and without them (`kept_by_default`).

    Raises:
        UsageError: `lang` is unknown, the sample has no text, or `out` is not replaceable.
    """
    profile = find_profile(lang)
    inputs = check_output_is_not_input(out, inputs)
    if Path(out).is_file() and not overwrite:
        raise UsageError(f"{out} exists. Add --overwrite to replace it.")
    chunks = list(_read_sample(inputs, build_read_settings(reading), profile))
    if not sum(map(len, chunks)):
        raise UsageError("The sample holds no text.")
    texts = pa.concat_arrays(chunks)
    profile = msgspec.structs.replace(profile, scripts=_detect_scripts(texts, profile))

    built_in = get_profile_settings(profile.code)
    defaults = built_in.get("quality", {})
    initial = defaults | {"common_words": find_common_words(remove_personal_data(texts))}
    scores = _run_step(Quality, initial, texts, profile).scores
    quality = _fit_limits(scores, validate_section(Quality.name, Quality.Settings, initial))
    profile_section = msgspec.to_builtins(profile)
    del profile_section["target_script"]  # `run.lang` holds it
    settings: SettingsDict = {"profile": profile_section, "run": {"lang": [profile.label]}}
    settings |= built_in | {"quality": quality}
    _warn_language_loss(_run_step(Language, built_in.get("language", {}), texts, profile), profile)

    header = f"# Written by `tsafta calibrate` from {len(texts):,} records. Use it with --config."
    save_file(out, f"{header}\n\n{tomli_w.dumps(settings)}".encode())
    return {
        "records": len(texts),
        "kept": int(_run_step(Quality, quality, texts, profile).kept_mask.sum()),
        "kept_by_default": int(_run_step(Quality, defaults, texts, profile).kept_mask.sum()),
        "settings": settings,
    }


def _read_sample(inputs: Any, settings: ReadSettings, profile: Profile) -> Iterator[pa.Array]:
    """Yield the first texts, as the quality step would receive them."""
    context = RunContext(((profile,),))
    steps = Encoding(Encoding.Settings(), context), Noise(Noise.Settings(), context)
    size = 0
    for batch in read_batches(inputs, settings):
        for step in steps:
            batch.active_mask = batch.kept_mask.copy()
            step.apply(batch)
        texts = batch.text.array.filter(batch.kept_mask & (batch.text.scan().word_counts > 0))
        yield texts
        if (size := size + texts.nbytes) >= MAX_SAMPLE_BYTES:
            return


def _run_step(
    step_type: type[Step[Any]], overrides: dict[str, Any], texts: pa.Array, profile: Profile
) -> Batch:
    rows = ParsedRows(pa.table({"text": texts}), len(texts))
    batch = make_batch(0, ["sample"], [(0, rows)], ["text"])
    settings = validate_section(step_type.name, step_type.Settings, overrides)
    step_type(settings, RunContext(((profile,),))).apply(batch)
    return batch


def _detect_scripts(texts: pa.Array, profile: Profile) -> tuple[str, ...]:
    """Return the profile's scripts, followed by any other that is frequent in `texts`."""
    counts = np.bincount(scan_texts(texts).word_scripts, minlength=2)[1:]
    names = load_character_table().script_names[1:]
    known = {part for name in profile.scripts for part in COMPOUND_SCRIPTS.get(name, (name,))}
    frequent = [names[index] for index in np.flatnonzero(counts > MIN_SCRIPT_RATIO * counts.sum())]
    return (*profile.scripts, *(name for name in frequent if name not in known))


def _fit_limits(scores: dict[str, Array], initial: Any) -> dict[str, Any]:
    """Return the quality settings `initial`, with each limit loosened to a quantile of `scores`."""
    limits = msgspec.structs.asdict(initial)
    word_counts = np.sort(scores[LENGTH_RULE.score])
    outlier_count = int(OUTLIER_RATIO * len(word_counts))
    limits["min_words"] = min(initial.min_words, int(word_counts[outlier_count]))

    model_scores = np.sort(np.where(scores["quality_score_decides"], scores[SCORE_RULE.score], 1))
    lowest = math.floor(model_scores[outlier_count] * GRID_RESOLUTION) / GRID_RESOLUTION
    limits["min_score"] = min(initial.min_score, lowest)
    for rule in RATIO_RULES:
        quantile = np.sort(scores[rule.score])[-1 - outlier_count]
        highest = math.ceil(quantile * GRID_RESOLUTION) / GRID_RESOLUTION
        limits[str(rule.setting)] = max(rule.get_limit(initial), highest)
    return limits


def _warn_language_loss(batch: Batch, profile: Profile) -> None:
    if (removed_ratio := np.mean(~batch.kept_mask)) > MAX_LANGUAGE_LOSS:
        [(reason, _)] = Counter(batch.get_reasons().to_pylist()).most_common(1)
        log.warning(
            f"The language step would remove {removed_ratio:.0%} of the sample, mostly as "
            f"{reason}. If it is all {profile.name}, train the identifier with "
            "`tsafta train language`, or clean with --skip language."
        )
