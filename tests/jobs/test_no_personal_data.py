"""Property: no planted personal data occurs in the bytes of any file of a finished run."""

import csv
import json
import random
import re
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dialects import DARIJA
from pairs import ENGLISH
from support import HAUSA, write_jsonl

import tsafta

CONTACT_LINE = "Please contact our office by writing to {} or calling {} for more information."
NIGERIA = {"code": "234", "prefix": "803", "last_group": range(3001, 9999)}
MOROCCO = {"code": "212", "prefix": "661", "last_group": range(301, 999)}
PHONE_FORMATS = ("+{code}{prefix}{}{}", "+{code} {prefix} {} {}", "0{prefix}-{}-{}")


class PersonalDataGenerator:
    """Generates a distinct value for each position and records the bytes that would reveal it."""

    def __init__(self, seed, job="clean"):
        self.country = MOROCCO if job == "mine" else NIGERIA
        self.rng = random.Random(seed)
        self.position_by_marker = {}

    def make_email(self, position):
        user = "".join(self.rng.choices("bcdfghjklmnpqrstvwxz", k=12))
        self.position_by_marker[user.encode()] = position
        return f"{user}@example.org"

    def make_phone(self, position, formats=PHONE_FORMATS):
        groups = str(self.rng.randrange(201, 999)), str(self.rng.choice(self.country["last_group"]))
        for separator in ("", " ", "-"):
            marker = separator.join((self.country["prefix"], *groups))
            self.position_by_marker[marker.encode()] = position
        return self.rng.choice(formats).format(*groups, **self.country)

    def make_integer(self, position):
        number = int(self.make_phone(position, ["{code}{prefix}{}{}"]))
        for layout in ("<q", "<d"):
            self.position_by_marker[struct.pack(layout, number)] = position
        return number

    def make_address(self, position):
        address = f"41.58.{self.rng.randrange(100, 255)}.0"
        self.position_by_marker[address.encode()] = position
        return address

    def make_string(self, position):
        return self.rng.choice([self.make_email, self.make_phone])(position)


def build_texts(job, generator):
    """Return the text fields of kept, edited, removed and duplicate records."""
    prose = [DARIJA, f"{DARIJA} {DARIJA}"] if job == "mine" else HAUSA[:4]
    line = CONTACT_LINE.format(generator.make_email("cut line"), generator.make_phone("cut line"))
    texts = [f"{text} {generator.make_string('text')}" for text in prose]
    texts += [
        f"{' '.join(prose[::-1])}\n{line}",
        f"<p>{prose[0]}</p> <b>{generator.make_string('markup')}</b>",
        f"{ENGLISH[0]} {generator.make_string('removed text')}",
        texts[0],
    ]
    if job != "audit":
        return [{"text": text} for text in texts]
    sources = [
        f"{english} {text.removeprefix(hausa)[:40]}" if text.startswith(hausa) else line
        for english, hausa, text in zip(ENGLISH, HAUSA, texts, strict=True)
    ]
    sources[-1] = sources[0]
    return [{"source": source, "target": text} for source, text in zip(sources, texts, strict=True)]


def write_inputs(directory, job, generator):
    """Write one JSON Lines, one Parquet and one CSV input, each with personal data in its name."""
    column_name, nested_name = generator.make_string("column"), generator.make_string("key")

    def build_records():
        texts = build_texts(job, generator)
        ids = [generator.make_string("id") for _ in texts]
        return [
            {
                "id": ids[index],
                "parent_id": ids[index - 1],
                **text,
                "author": generator.make_string("field"),
                "author_id": generator.make_string("foreign key"),
                "sender": generator.make_integer("number"),
                "ip": generator.make_address("ip"),
                column_name: "yes",
                "meta": {
                    nested_name: 1,
                    "to": [generator.make_string("nested field")],
                    "from": {"n": generator.make_integer("nested number")},
                },
            }
            for index, text in enumerate(texts)
        ]

    def build_path(suffix):
        name = generator.make_phone(
            "file name", ["chat_0{prefix}{}{}", "Chat with +{code} {prefix} {} {}"]
        )
        return directory / generator.make_email("directory name") / f"{name}{suffix}"

    records = build_records()
    records[1]["id"] = generator.make_integer("numeric id")
    del records[2]["id"]
    with write_jsonl(build_path(".jsonl"), records).open("a", encoding="utf-8") as file:
        broken = {"by": generator.make_string("raw"), "n": generator.make_integer("raw number")}
        file.write(json.dumps(broken | {"ip": generator.make_address("raw ip")})[:-1] + "\n")

    (path := build_path(".parquet")).parent.mkdir()
    table = pa.Table.from_pylist(build_records())
    for name in ("id", "author"):
        index = table.column_names.index(name)
        table = table.set_column(index, name, table[name].dictionary_encode())
    pq.write_table(table, path)

    (path := build_path(".csv")).parent.mkdir()
    with path.open("w", encoding="utf-8", newline="") as file:
        records = build_records()
        writer = csv.writer(file)
        writer.writerows([records[0], *(record.values() for record in records)])
        writer.writerow([*records[0].values(), generator.make_string("extra cell")])


def read_all_bytes(path):
    """Return a file's bytes and, for compressed formats, every buffer of its decoded content."""
    content = path.read_bytes()
    if path.suffix in (".gz", ".zst"):
        return pa.input_stream(str(path)).read()
    if content.startswith(b"ARROW1"):
        table = pa.ipc.open_file(content).read_all()
    elif content.startswith(b"PAR1"):
        table = pq.ParquetFile(path).read()
    else:
        return content
    # An uncompressed IPC stream includes unused dictionary values and the bytes under nulls.
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return content + sink.getvalue().to_pybytes()


def find_leaks(output_directory, generator):
    pattern = re.compile(b"|".join(map(re.escape, generator.position_by_marker)))
    return {
        (path.relative_to(output_directory).as_posix(), generator.position_by_marker[marker])
        for path in output_directory.rglob("*")
        if path.is_file()
        for marker in pattern.findall(read_all_bytes(path))
    }


def run_job(job, input_directory, output_directory, settings, **options):
    languages = {"clean": ["hau"], "audit": ["eng", "hau"], "mine": ["ary"]}[job]
    options |= {"out": output_directory, "set": settings, "workers": 1}
    return getattr(tsafta, job)(input_directory, *languages, **options)


@pytest.mark.parametrize("job", ["clean", "audit", "mine"])
@pytest.mark.parametrize(
    ("seed", "settings"),
    list(
        enumerate(
            [
                {},
                {"output.format": "parquet", "output.removed": "full", "run.shard_bytes": 2000},
                {"output.format": "csv", "output.compression": "gzip", "output.removed": "ids"},
                {"output.compression": "zstd", "output.enrich": True, "output.removed": "full"},
            ]
        )
    ),
)
def test_run_with_planted_personal_data_leaks_none(tmp_path, job, seed, settings):
    generator = PersonalDataGenerator(seed, job)
    write_inputs(tmp_path / "in", job, generator)
    report = run_job(job, tmp_path / "in", tmp_path / "out", settings)
    assert report["kept"]
    assert report["removed"] > report["reasons"]["unreadable"]
    assert job != "clean" or report["edits"]["foreign_lines"]
    assert find_leaks(tmp_path / "out", generator) == set()


@pytest.mark.parametrize("skip", [None, "privacy"])
def test_audit_personal_data_in_highlights_leaks_none(tmp_path, skip):
    """A mismatched number or address is the highlight of its finding, even if it is personal."""
    generator = PersonalDataGenerator(0)
    pairs = [
        {
            "source": f"{english} {generator.make_integer('source highlight')}",
            "target": f"{hausa} {generator.make_phone('target highlight')} "
            f"{generator.make_email('entity highlight')}",
        }
        for english, hausa in zip(ENGLISH, HAUSA, strict=True)
    ]
    write_jsonl(tmp_path / "in/pairs.jsonl", pairs)
    report = run_job("audit", tmp_path / "in", tmp_path / "out", {}, skip=skip)
    assert "number_mismatch" in report["reasons"] | report["flags"]
    leaking_files = {path for path, _ in find_leaks(tmp_path / "out", generator)}
    assert "report.html" not in leaking_files
    assert bool(leaking_files) == (skip == "privacy")


def build_conversations(generator):
    """Return kept, duplicate and removed conversations, with personal data in every kind of turn."""

    def build_turns(prose):
        user, domain = generator.make_email("markup in code").split("@")
        contents = [
            ("system", f"{ENGLISH[1]} {generator.make_string('system turn')}"),
            ("user", f"{prose} {generator.make_string('user turn')}"),
            ("assistant", f"```py\nsend('{generator.make_email('code')}')\n```"),
            ("assistant", f"<think>{generator.make_string('reasoning')}</think> {prose}"),
            ("user", f"`{user}<b>@</b>{domain}`"),
            ("tool", generator.make_string("tool turn")),
        ]
        return [
            {"role": role, "content": content, "name": generator.make_string("speaker")}
            for role, content in contents
        ]

    conversations = [build_turns(prose) for prose in (*HAUSA[:3], ENGLISH[0])]
    return [*conversations, conversations[0], conversations[1][:1]]


@pytest.mark.parametrize(
    "settings",
    [
        {"output.sentences": True, "output.enrich": True},
        {"output.format": "parquet", "run.shard_bytes": 2000},
        {"output.format": "csv", "output.removed": "ids"},
    ],
)
def test_chat_with_planted_personal_data_leaks_none(tmp_path, settings):
    generator = PersonalDataGenerator(0)
    write_jsonl(tmp_path / "in/a.jsonl", [{"messages": c} for c in build_conversations(generator)])
    table = pa.table({"conversations": build_conversations(generator)})
    pq.write_table(table, tmp_path / "in/b.parquet")
    instructions = [
        {"instruction": turns[1]["content"], "input": None, "output": turns[4]["content"]}
        for turns in build_conversations(generator)[:-1]
    ]
    write_jsonl(tmp_path / "in/c.jsonl", instructions)
    report = run_job("clean", tmp_path / "in", tmp_path / "out", settings)
    assert report["kept"]
    assert {"wrong_language", "exact_duplicate", "missing_text"} <= report["reasons"].keys()
    assert find_leaks(tmp_path / "out", generator) == set()


def test_reused_run_with_planted_personal_data_leaks_none(tmp_path):
    generator = PersonalDataGenerator(0)
    write_inputs(tmp_path / "in", "clean", generator)
    run_job("clean", tmp_path / "in", tmp_path / "first", {})
    settings = {"quality.min_words": 40}
    report = run_job("clean", tmp_path / "in", tmp_path / "out", settings, reuse=tmp_path / "first")
    assert report["moved"]
    assert find_leaks(tmp_path / "out", generator) == set()


def test_find_leaks_without_the_privacy_step_reports_every_position(tmp_path):
    generator = PersonalDataGenerator(0)
    write_inputs(tmp_path / "in", "clean", generator)
    run_job(
        "clean", tmp_path / "in", tmp_path / "out", {"output.format": "parquet"}, skip="privacy"
    )
    positions = {position for _, position in find_leaks(tmp_path / "out", generator)}
    assert positions == set(generator.position_by_marker.values())


def test_clean_skipped_file_name_is_masked_in_report(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text(HAUSA[0], encoding="utf-8")
    (tmp_path / "in/Musa 08035550143.jpg").write_bytes(b"\xff\xd8\xff")
    report = tsafta.clean(tmp_path / "in", "hau", out=tmp_path / "out", workers=1)
    assert "Musa <PHONE>.jpg" in report["warnings"][0]
