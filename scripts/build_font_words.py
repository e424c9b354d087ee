"""Write the `words` of `src/tsafta/languages/fonts/hau.toml`: Hausa words with a hooked letter.

python scripts/build_font_words.py DATA_DIRECTORY
"""

import json
import re
import sys
import textwrap
from pathlib import Path

import pyarrow as pa

OUTPUT_PATH = Path(__file__).parents[1] / "src/tsafta/languages/fonts/hau.toml"
SOURCES = ("common-voice", "ntrex", "sib200")
WORDS_KEY = '\nwords = """\n'


def main(data_directory: Path) -> None:
    with pa.input_stream(data_directory / "language-train/hau_Latn.jsonl.zst") as stream:
        records = map(json.loads, stream.read().splitlines())
    texts = [record["text"] for record in records if record["source"] in SOURCES]
    texts.append((data_directory / "files/tico19.en-ha.tmx").read_text("utf-8"))
    words = sorted(set(re.findall(r"\b[a-z]*[ƙɗɓ][a-zƙɗɓ]+\b", "\n".join(texts))))
    head = OUTPUT_PATH.read_text("utf-8").partition(WORDS_KEY)[0]
    body = textwrap.fill(" ".join(words), 100)
    OUTPUT_PATH.write_text(f'{head}{WORDS_KEY}{body}\n"""\n', "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
