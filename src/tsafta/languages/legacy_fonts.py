"""Load the legacy font conventions in `fonts/<code>.toml`."""

import tomllib
from functools import cache
from importlib.resources import files

from tsafta.text.repair.legacy_fonts import LegacyFont


@cache
def load_legacy_font(code: str) -> LegacyFont | None:
    """Return the font convention of the language `code`, or None if it has none."""
    path = files("tsafta.languages") / f"fonts/{code}.toml"
    return LegacyFont(tomllib.loads(path.read_text("utf-8"))) if path.is_file() else None
