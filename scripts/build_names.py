"""Write the part of ISO 639 that covers the built-in identifier's languages.

python scripts/build_names.py
"""

from tsafta.jobs.languages import languages
from tsafta.languages import codes


def build_table() -> str:
    supported_codes = sorted({support.label.partition("_")[0] for support in languages()})
    rows = ((code, *codes.lookup_code(code)) for code in supported_codes)
    return "".join(f"{code}\t{short_code or ''}\t{name}\n" for code, short_code, name in rows)


if __name__ == "__main__":
    codes.EXCERPT.write_text(build_table(), "utf-8")
