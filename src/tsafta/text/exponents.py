"""Convert `<sup>` numbers to superscript digits, so that `10<sup>3</sup>` does not become 103."""

import re

_EXPONENT = re.compile(r"<sup>([-−]?[0-9]{1,3})</sup>", re.IGNORECASE)
_SUPERSCRIPTS = str.maketrans("-−0123456789", "⁻⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def convert_exponents(markup: str) -> str:
    """Replace each `<sup>` element that holds only an integer."""
    return _EXPONENT.sub(lambda exponent: exponent[1].translate(_SUPERSCRIPTS), markup)
