"""Shared test helpers. All sample text here is model-written."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

import tsafta
from tsafta.core.context import RunContext
from tsafta.io.reader import ParsedRows
from tsafta.languages.profile import find_profile
from tsafta.pipeline.batch_reader import make_batch

ROOT = Path(__file__).parents[1]

HAUSA = [
    "Manoma a jihar Kano sun ce ruwan sama na bana ya zo da wuri, kuma suna sa ran za su girbi amfanin gona mai yawa a ƙarshen damina.",
    "Ɗalibai da malamansu sun taru a babban ɗakin taro domin tattauna yadda za a ƙara inganta karatu a makarantun ƙauyuka da ke faɗin ƙasar.",
    "Likitoci sun shawarci iyaye mata da su riƙa kai 'ya'yansu asibiti domin a yi musu allurar rigakafi kafin lokacin sanyi ya shigo.",
    "Farashin shinkafa da masara ya tashi a kasuwannin arewacin Najeriya, lamarin da ya sa mutane da dama suka rage yawan abincin da suke saya.",
    "Masunta a bakin kogin sun koka cewa kifi ya yi ƙaranci a bana saboda ruwan kogin ya ragu sosai a lokacin rani.",
    "Wata mata mai sana'ar ɗinki ta buɗe makaranta inda take koya wa 'yan mata yadda za su dogara da kansu ba tare da sun biya kuɗi ba.",
    "Gwamnati ta fara gyaran hanyar da ta haɗa Zariya da Kaduna, kuma ana sa ran kammala aikin kafin ƙarshen shekara mai zuwa.",
    "Ƙungiyar ƙwallon ƙafa ta garinmu ta lashe kofin bana bayan ta doke abokiyar hamayyarta a wasan ƙarshe da aka buga ranar Asabar.",
]
WORDS = sorted(
    {word.strip(".,").lower() for text in HAUSA for word in text.split() if word.isalpha()}
)


def generate_prose(rng: random.Random, words: int) -> str:
    """Hausa words in random order: a text that duplicates no other."""
    return " ".join(rng.choices(WORDS, k=words)) + "."


def build_batch(texts, **fields):
    """A batch of these texts, with any other fields given as columns."""
    table = pa.table({"text": pa.array(texts, pa.large_string()), **fields})
    return make_batch(0, ["in.jsonl"], [(0, ParsedRows(table, len(texts)))], ["text"])


def build_context(*languages):
    return RunContext((tuple(find_profile(language) for language in languages),), ("in.jsonl",))


def write_jsonl(path, records):
    """Write records, or bare texts, and return the path."""
    records = [{"text": record} if isinstance(record, str) else record for record in records]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), "utf-8")
    return path


def read_jsonl(directory):
    paths = sorted(Path(directory).glob("*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def clean_records(directory, records, lang="hau", **options):
    """Clean records or texts through a file. Returns the kept, the removed and the report."""
    source, out = write_jsonl(directory / "in.jsonl", records), directory / "out"
    report = tsafta.clean(source, lang, out=out, **{"workers": 1, "overwrite": True, **options})
    return read_jsonl(out / "kept"), read_jsonl(out / "removed"), report


def run_command(*arguments, **options):
    command = [sys.executable, "-m", "tsafta", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)


def write_dirty_corpus(path, count=300, seed=0):
    """A file with something for every step of `clean`: footers, copies, markup, broken lines."""
    rng = random.Random(seed)
    texts = []
    for number in range(count):
        text = "\n".join(
            generate_prose(rng, rng.randrange(10, 40)) for _ in range(rng.randrange(1, 4))
        )
        earlier = rng.choice(texts or [text])
        texts.append(
            rng.choice(
                [
                    text,
                    f"{text}\nKu biyo mu a shafinmu na {number % 3}.",
                    f"<p>{text}</p> Kira 0803 555 {number:04}",
                    text.encode().decode("latin-1"),
                    earlier,
                    f"{earlier} Na gode {number}.",
                    "Sannu da zuwa",
                    "This line of plain English has no place in a corpus of Hausa at all.",
                ]
            )
        )
    extras = [{}, {}, {"id": 7}, {"year": 2024}, {"year": "bara", "tags": ["noma"]}]
    lines = [json.dumps({"text": text} | rng.choice(extras)) for text in texts]
    lines[count // 2] = '{"text": "cut'
    path.write_text("\n".join(lines), "utf-8")
    return path


def read_output_bytes(out):
    """The bytes of a run's kept and removed files, by path."""
    paths = [path for side in ("kept", "removed") for path in sorted((out / side).iterdir())]
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in paths}
