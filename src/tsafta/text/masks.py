"""The placeholders that replace personal data in a text, such as `<EMAIL>`."""

import re

MASK_NAMES = ("EMAIL", "PHONE", "IP", "CARD", "IBAN", "ID")
MASK_PATTERN = re.compile("|".join(f"<{name}>" for name in MASK_NAMES))
