"""Inference of the pair side (0 for source, 1 for target) from a field name or a language tag."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tsafta.languages import codes
from tsafta.languages.profile import Profile
from tsafta.text.characters import load_character_table

PAIR_SIDES = ("source", "target")
Languages = tuple[Profile, Profile]


def split_words(name: str) -> list[str]:
    """Split a field name or a language tag into lowercase words."""
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[^\W\d_]+", name)]


def is_language(word: str, profile: Profile) -> bool:
    """Return whether `word` is a code, name or alias of the profile's language."""
    profile_names = [name.casefold() for name in (profile.code, profile.name, *profile.aliases)]
    return word.casefold() in profile_names or codes.find_code(word) == profile.code


@lru_cache(1 << 10)
def find_side_by_tag(tag: str, languages: Languages) -> int | None:
    """Return the side that a tag such as `EN-GB` or `uzn_Cyrl` denotes; None for neither."""
    language, *subtags = split_words(tag) or [""]
    matches_by_side = [_is_language_in_script(language, subtags, profile) for profile in languages]
    return _get_unique_side(matches_by_side, subtags, languages)


def find_side_by_name(name: str, languages: Languages) -> int | None:
    """Like `find_side_by_tag`, but the language may be any word: `text_ha`, `Hausa version`."""
    words = split_words(name)
    matches_by_side = [
        is_language(name.strip(), profile)
        or any(
            _is_language_in_script(word, words[index + 1 : index + 2], profile)
            for index, word in enumerate(words)
        )
        for profile in languages
    ]
    return _get_unique_side(matches_by_side, words, languages)


def _is_language_in_script(word: str, subtags: Sequence[str], profile: Profile) -> bool:
    """Return whether `word` is the profile's language, and no subtag is a conflicting script."""
    if not is_language(word, profile):
        return False
    if not (script := profile.target_script):
        return True
    known_scripts = {*load_character_table().script_names, *codes.COMPOUND_SCRIPTS}
    return all(
        script in (tag_script, *codes.COMPOUND_SCRIPTS.get(tag_script, ()))
        or tag_script in codes.COMPOUND_SCRIPTS.get(script, ())
        for tag_script in known_scripts.intersection(map(str.title, subtags))
    )


def _get_unique_side(
    matches_by_side: list[bool], words: Sequence[str], languages: Languages
) -> int | None:
    if all(matches_by_side):  # one language in two scripts
        matches_by_side = [str(profile.target_script).casefold() in words for profile in languages]
    return matches_by_side.index(True) if sum(matches_by_side) == 1 else None
