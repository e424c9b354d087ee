"""Mask personal data in the names of input files, and in strings that quote those names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ahocorasick_rs import AhoCorasick, MatchKind

from tsafta.pii.keys import mask_names
from tsafta.pii.masker import Masker
from tsafta.text.aliases import assign_aliases


@dataclass(frozen=True)
class NameMasker:
    """Masks names consistently: an input has the same alias in ids, locations and the report.

    Attributes:
        file_names: The names of all inputs of the run.
    """

    masker: Masker
    file_names: tuple[str, ...]

    @property
    def file_aliases(self) -> Mapping[str, str]:
        """A distinct alias for each input name that contains personal data."""
        return _build_file_aliases(self.masker, self.file_names)

    def mask_strings(self, texts: Sequence[str]) -> list[str]:
        """Replace input names in `texts` with their aliases, and mask other personal data."""
        if aliases := self.file_aliases:
            matcher = AhoCorasick(list(aliases), MatchKind.LeftmostLongest)
            texts = [_replace_names(text, matcher, aliases) for text in texts]
        return mask_names(self.masker, texts)


@lru_cache(1)
def _build_file_aliases(masker: Masker, file_names: tuple[str, ...]) -> dict[str, str]:
    return assign_aliases(file_names, mask_names(masker, file_names))


def _replace_names(text: str, matcher: AhoCorasick, aliases: Mapping[str, str]) -> str:
    for _, start, end in reversed(matcher.find_matches_as_indexes(text)):
        text = text[:start] + aliases[text[start:end]] + text[end:]
    return text
