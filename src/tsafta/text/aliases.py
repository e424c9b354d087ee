"""Replacement names for files and fields whose own names are masked."""

from collections import Counter
from collections.abc import Sequence


def assign_aliases(names: Sequence[str], masked_names: Sequence[str]) -> dict[str, str]:
    """Map each name that masking changed to a unique alias: `<EMAIL>`, `<EMAIL> 2`, and so on."""
    masked_by_name = dict(zip(names, masked_names, strict=True))
    used = {name for name, masked in masked_by_name.items() if name == masked}
    counts: Counter[str] = Counter()
    aliases = {}
    for name, masked in masked_by_name.items():
        if name != masked:
            alias = masked
            while alias in used:
                counts[masked] += 1
                alias = f"{masked} {counts[masked] + 1}"
            used.add(alias)
            aliases[name] = alias
    return aliases
