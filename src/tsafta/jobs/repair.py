"""`tsafta.repair`: the encoding repair of the `encoding` step, for one string."""

from functools import cache

from tsafta.errors import UsageError
from tsafta.text.repair.columns import repair_text
from tsafta.text.repair.mojibake import EncodingHint


def repair(text: str, lang: str | None = None) -> str:
    """Repair mojibake, escapes and the other encoding damage. Correct text is not changed.

    Args:
        text: The text to repair.
        lang: The code or name of its language. It decides between legacy code pages if `text`
            has only one or two words, and enables the repair of its legacy font.

    Raises:
        UsageError: `text` is not a string, or `lang` is not a known language.
    """
    if not isinstance(text, str):
        raise UsageError(f"text must be one string, not {type(text).__name__}.")
    return repair_text(text, _load_encoding_hint(lang))


@cache
def _load_encoding_hint(lang: str | None) -> EncodingHint:
    if lang is None:
        return EncodingHint()
    # These imports are slow, and only needed with a language.
    from tsafta.languages.profile import find_profile
    from tsafta.steps.clean.encoding import build_encoding_hint

    return build_encoding_hint([find_profile(lang)])
