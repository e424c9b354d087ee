"""Match the user's target languages against the labels of an identifier."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tsafta.langid import Spans, load_identifier
from tsafta.langid.features import get_script_group
from tsafta.langid.prediction import Predictions, Prior, get_language_code, mask_labels
from tsafta.langid.relatives import find_variants
from tsafta.langid.unsupported import detect_other_language, find_confusable_codes
from tsafta.languages.profile import Profile
from tsafta.native.dtypes import BoolArray
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import Scan


class LanguageTargets:
    """The languages to keep, given the `labels` that an identifier supports.

    Attributes:
        profiles: The target languages.
        prior: A `Prior` that expects them.
        unsupported_profiles: The targets that the identifier has no label for.
        thin_profiles: The targets that have only labels among `thin_labels`.
        is_identifiable: Whether the identifier has a label for any target.
        unsupported_script_mask: By script group, whether an unsupported target is written in it.
        untrained_script_mask: By script group, whether a supported target is written in it, but the
            identifier knows that language only in other scripts.
    """

    def __init__(
        self,
        profiles: Sequence[Profile],
        labels: Sequence[str],
        thin_labels: frozenset[str] = frozenset(),
    ) -> None:
        self.profiles = tuple(profiles)
        self._thin_labels = thin_labels
        self.prior = build_prior(profiles)
        self.unsupported_profiles: list[Profile] = []
        self.unsupported_script_mask = np.zeros(len(load_character_table().script_names), bool)
        self.untrained_script_mask = self.unsupported_script_mask.copy()
        self.thin_profiles: list[Profile] = []
        self._thin_script_mask = self.unsupported_script_mask.copy()
        candidates = [label for label in labels if get_language_code(label) in self.prior.codes]
        for profile in profiles:
            matching_labels = [label for label in candidates if _is_label_match(profile, label)]
            if matching_labels and all(label in thin_labels for label in matching_labels):
                self.thin_profiles.append(profile)
                groups = [get_script_group(label[-4:]) for label in matching_labels]
                self._thin_script_mask[groups] = True
            script_mask = _get_script_mask(profile)
            if not matching_labels:
                self.unsupported_profiles.append(profile)
                self.unsupported_script_mask |= script_mask
            elif profile.scripts and profile.code not in candidates:
                script_mask[[get_script_group(label[-4:]) for label in matching_labels]] = False
                self.untrained_script_mask |= script_mask
        self.is_identifiable = len(self.unsupported_profiles) < len(profiles)
        self._confusable_codes = find_confusable_codes(
            profile.code for profile in self.unsupported_profiles + self.thin_profiles
        )

    def match_unsupported(
        self, predictions: Predictions, texts: pa.LargeStringArray, scan: Scan, spans: Spans
    ) -> BoolArray:
        """Return a mask of the rows that may be in an unsupported or a thinly trained target."""
        mask = (self.unsupported_script_mask | self._thin_script_mask)[predictions.scripts]
        if not mask.any():
            return mask
        # External backends have no fit, and are overconfident on languages that they lack.
        thin_labels = self._thin_labels
        if np.isnan(predictions.fit).all():
            predictions = load_identifier().predict_languages(texts, scan, spans, self.prior)
            thin_labels = load_identifier().thin_labels
        return mask & ~detect_other_language(predictions, self._confusable_codes, thin_labels)

    def mask_targets(self, labels: tuple[str, ...]) -> BoolArray:
        """Return `is_target` of each of `labels`, without a Python loop over all of them."""
        mask = mask_labels(labels, self.prior.codes).copy()
        mask[mask] = [self.is_target(labels[index]) for index in np.flatnonzero(mask)]
        return mask

    def is_target(self, label: str) -> bool:
        """Return whether `label` is a target language, in an accepted script."""
        is_expected = get_language_code(label) in self.prior.codes
        return is_expected and any(_is_label_match(profile, label) for profile in self.profiles)


def build_prior(profiles: Sequence[Profile]) -> Prior:
    """Build the `Prior` that expects the languages of `profiles`."""
    codes = frozenset(profile.code for profile in profiles)
    companions = frozenset(code for profile in profiles for code in profile.companions)
    return Prior(codes, companions | find_variants(companions) - codes)


def _is_label_match(profile: Profile, label: str) -> bool:
    code, _, script = label.partition("_")
    if code != profile.code or not script or not profile.target_script:
        return code == profile.code
    is_same_group = get_script_group(script) == get_script_group(profile.target_script)
    return is_same_group and {script, profile.target_script} != {"Hans", "Hant"}


def _get_script_mask(profile: Profile) -> BoolArray:
    """Return the script groups that a language is accepted in: all, if none is on record."""
    names = [profile.target_script] if profile.target_script else profile.scripts
    groups = np.arange(len(load_character_table().script_names))
    return np.isin(groups, [get_script_group(name) for name in names]) if names else groups > 0
