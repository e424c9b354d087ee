"""Write the table of characters, `src/tsafta/text/data/characters.npz`, from ICU's Unicode data.

    python scripts/build_characters.py

Stored models hash words through this table: retrain them after a change that moves a hash.
"""

from pathlib import Path

import icu
import numpy as np

from tsafta.text import characters

OUTPUT_PATH = Path(__file__).parents[1] / "src/tsafta/text/data/characters.npz"

APOSTROPHES = "['`´ʹʻʼʽ‘’‛′＇]"
INVISIBLE = r"[[:Default_Ignorable_Code_Point:]\u0640]"  # U+0640, tatweel, only elongates a word
# Later rows take precedence. The Ethiopic wordspace and the zero-width space separate words.
KINDS = [
    (characters.PUNCTUATION, r"[[:P:][:Sc:][:No:]°+]"),
    (
        characters.EMOJI,
        r"[[:Extended_Pictographic:][:Emoji_Modifier:][:Regional_Indicator:]-[©®™]]",
    ),
    (characters.LETTER, "[[:L:][:Nl:]]"),
    (characters.UNSPACED, "[[[:L:][:Nl:]]&[[:lb=SA:][:Hani:][:Hira:][:Kana:][ーｰ]]]"),
    (characters.DIGIT, "[:Nd:]"),
    (characters.MARK, f"[[:M:]{INVISIBLE}]"),
    (characters.STOP, "[[:Sentence_Terminal:]…།]"),
    (characters.SEPARATOR, r"[|¦•·●▪■►▶→│｜]"),
    (characters.CODE, r"[\{\}<>=_\\\^~\$]"),
    (characters.APOSTROPHE, APOSTROPHES),
    (characters.SPACE, r"[[:White_Space:]\u1361\u200b]"),
    (characters.NEWLINE, r"[\n]"),
]


def list_code_points(pattern: str) -> list[int]:
    return [ord(character) for character in icu.UnicodeSet(pattern)]


def build_folded_rows() -> list[list[int]]:
    nfd = icu.Normalizer2.getNFDInstance()
    folded = {}
    for code_point in list_code_points("[[:Assigned:]-[:Co:]-[:Cs:]]"):
        base, *rest = map(ord, nfd.normalize(chr(code_point)))
        # A Hangul syllable is not decomposed: the order of its letters matters.
        if not all(is_mark(part) for part in rest):
            base, rest = code_point, []
        folded[code_point] = [icu.Char.foldCase(base), *rest]
    folded[ord("İ")] = [ord("i")]  # its dot is the one that the small letter has anyway
    folded |= {
        code_point: [ord("0") + icu.Char.digit(code_point, 10)]
        for code_point in list_code_points("[:Nd:]")
    }
    folded |= {code_point: [ord("'")] for code_point in list_code_points(APOSTROPHES)}
    folded |= {code_point: [ord('"')] for code_point in list_code_points("[“”„«»]")}
    folded |= {code_point: [ord("-")] for code_point in list_code_points("[‐‑–—]")}
    folded |= {code_point: [0] for code_point in list_code_points(INVISIBLE)}
    return [
        [code_point, *parts, 0, 0, 0][:5]
        for code_point, parts in folded.items()
        if parts != [code_point]
    ]


def is_mark(code_point: int) -> bool:
    return icu.Char.charType(code_point) in (
        icu.UCharCategory.NON_SPACING_MARK,
        icu.UCharCategory.COMBINING_SPACING_MARK,
    )


def main() -> None:
    kinds = np.full(characters.CODE_POINT_COUNT, characters.SYMBOL, np.uint8)
    for value, pattern in KINDS:
        kinds[list_code_points(pattern)] = value
    names = ["Zyyy"]
    scripts = np.zeros(characters.CODE_POINT_COUNT, np.uint8)
    for code_point in np.flatnonzero(
        (kinds == characters.LETTER) | (kinds == characters.UNSPACED)
    ).tolist():
        name = icu.Script.getScript(code_point).getShortName()
        if name not in names:
            names.append(name)
        scripts[code_point] = names.index(name)
    folded = np.array(build_folded_rows(), np.int32)
    np.savez_compressed(
        OUTPUT_PATH, kinds=kinds, scripts=scripts, script_names=names, folded=folded
    )


if __name__ == "__main__":
    main()
