import csv
import io
import json
import random
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tsafta.arrow.columns import as_json, concat_fields, take_rows, to_json_column
from tsafta.io.writer import OutputSettings
from tsafta.io.writers import open_writer

UNION = pa.UnionArray.from_sparse(pa.array([1], pa.int8()), [pa.array([1]), pa.array(["a"])])
# A type, a value of it, and the value's JSON. Parquet holds all of these.
PARQUET_TYPES = [
    (pa.timestamp("ns", "Africa/Lagos"), 1709629200123456789, '"2024-03-05T10:00:00.123456789+01:00"'),
    (pa.timestamp("us", "-03:30"), 0, '"1969-12-31T20:30:00-03:30"'),
    (pa.timestamp("ms", "No/Such_Zone"), 1, '"1970-01-01T00:00:00.001+00:00"'),
    (pa.timestamp("ms"), 2**62, '"146140482-04-24T15:36:27.904"'),
    (pa.date32(), date(1, 2, 3), '"0001-02-03"'),
    (pa.time64("ns"), 5, '"00:00:00.000000005"'),
    (pa.duration("ns"), -5, '"-PT0.000000005S"'),
    (pa.duration("s"), 100, '"PT100S"'),
    (pa.decimal128(30, 2), Decimal("1234567890123456789012.50"), "1234567890123456789012.50"),
    (pa.uint64(), 2**64 - 1, "18446744073709551615"),
    (pa.float32(), 0.1, "0.1"),
    (pa.float64(), 1, "1.0"),
    (pa.float64(), float("-inf"), '"-Infinity"'),
    (pa.bool_(), True, "true"),
    (pa.binary(), b"\xff\x00", '"/wA="'),
    (pa.large_string(), 'ɗ"\n', '"ɗ\\"\\n"'),
    (pa.dictionary(pa.int8(), pa.string()), "a", '"a"'),
    (pa.uuid(), UUID(int=1).bytes, '"00000000-0000-0000-0000-000000000001"'),
    (pa.json_(), '{"a":\n1}', '{"a":1}'),
    (pa.json_(), "not JSON", '"not JSON"'),
    (pa.list_(pa.int8()), [1, None], "[1,null]"),
    (pa.list_(pa.float32(), 2), [1, 2], "[1.0,2.0]"),
    (pa.map_(pa.string(), pa.int8()), [("a", 1), ("b", None)], '{"a":1,"b":null}'),
    (pa.map_(pa.int8(), pa.int8()), [(1, 2)], "[[1,2]]"),
    (pa.struct({"at": pa.list_(pa.timestamp("ns"))}), {"at": [datetime(2020, 1, 2)]}, '{"at":["2020-01-02T00:00:00"]}'),
]  # fmt: skip
OTHER_TYPES = [
    (pa.array([["a"]], pa.list_(pa.string_view())), '["a"]'),
    (pa.array(["a"], pa.string_view()), '"a"'),
    (pa.array([{}]), "{}"),
    (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "[1,2,3]"),
    (pa.RunEndEncodedArray.from_arrays([1], ["a"]), '"a"'),
    (UNION, '"a"'),
]


def write_files(format, *tables, **settings):
    """Write each table with the unified schema, verify its record count, and return the bytes."""
    writer = open_writer(OutputSettings(format=format, **settings))
    schema = writer.unify_schemas([writer.describe_table(table) for table in tables])
    files = []
    for table in tables:
        writer.write(table, file := io.BytesIO(), schema)
        assert writer.count_records(file.getvalue(), table.column_names[:1]) == len(table)
        files.append(file.getvalue())
    return files


def build_table(values):
    return pa.table({"id": range(len(values)), "value": values})


def convert_via_parquet(*shards):
    """Write each list of JSON texts as a Parquet shard, and read the column back."""
    files = write_files("parquet", *(build_table(to_json_column(texts)) for texts in shards))
    return pa.concat_tables(pq.read_table(pa.BufferReader(file)) for file in files)["value"]


def parse_csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(("data_type", "value", "text"), PARQUET_TYPES, ids=str)
def test_writers_any_type_round_trips(data_type, value, text):
    column = pa.array([value, None, value], data_type)[1:]
    assert as_json(column).to_pylist() == [None, text]
    assert write_files("jsonl", build_table(column))[0].decode().endswith(f'"value":{text}}}\n')
    cell = json.loads(text) if text[0] == '"' else text
    assert [
        row[1].lstrip("'") for row in parse_csv_rows(*write_files("csv", build_table(column)))[1:]
    ] == [
        "",
        cell,
    ]
    restored = pq.read_table(pa.BufferReader(*write_files("parquet", build_table(column))))["value"]
    assert restored.chunk(0).equals(column)


@pytest.mark.parametrize(("column", "text"), OTHER_TYPES, ids=range(len(OTHER_TYPES)))
def test_parquet_writer_unsupported_type_keeps_value(column, text):
    column = take_rows(pa.concat_arrays([column, column]), np.array([1]))
    assert as_json(column).to_pylist() == [text]
    value = pq.read_table(pa.BufferReader(*write_files("parquet", build_table(column))))["value"][0]
    assert value.as_py() in (text, json.loads(text))


@pytest.mark.parametrize(
    ("first", "second", "data_type"),
    [
        ("1", "9007199254740993", pa.int64()),
        ("-9223372036854775808", "9223372036854775807", pa.int64()),
        ("1", "123456789012345678901234567890", pa.decimal128(38, 0)),
        ("1", "0.30000000000000004", pa.float64()),
        ("null", "true", pa.bool_()),
        ('"2024-03-05"', '"2024-03-05T10:00:00Z"', pa.string()),
        ("[]", '[ "a,]\\\\", "\\"" ]', pa.list_(pa.string())),
        ('{"a": [1], "b": null}', '{"b": {"c:": 1.5}, "a": []}', pa.struct({"a": pa.list_(pa.int64()), "b": pa.struct({"c:": pa.float64()})})),
    ],
)  # fmt: skip
def test_parquet_writer_uniform_json_gets_native_type(first, second, data_type):
    for column in (convert_via_parquet([first], [second]), convert_via_parquet([first, second])):
        assert column.type == data_type
        assert column.to_pylist() == [json.loads(first), json.loads(second)]


@pytest.mark.parametrize(
    "texts",
    [
        ["5", '"5"'],
        ["9007199254740993", "0.5"],
        ["1", "1" * 40],
        ["0.5", "0.12345678901234567890123"],
        ["0.5", "1e999"],
        ["[1]", '{"a":1}'],
        ["{}", "{}"],
        [json.dumps({f"{shard}{n}": dict.fromkeys("abcdef") for n in range(20)}) for shard in "ab"],
        [json.dumps({f"{shard}{key}": 1 for key in range(60)}) for shard in "ab"],
    ],
)
def test_parquet_writer_conflicting_json_stays_json(texts):
    assert convert_via_parquet(texts).to_pylist() == texts
    assert convert_via_parquet(texts[:1], texts[1:]).to_pylist() == texts


def generate_value(rng, depth=0):
    makers = [
        lambda: rng.choice([None, True, 1, 2**60, 10**30, 0.25, "", 'a"\\,:]}', "ɗ"]),
        lambda: [generate_value(rng, depth + 1) for _ in range(rng.randrange(3))],
        lambda: {key: generate_value(rng, depth + 1) for key in rng.sample("ab", rng.randrange(3))},
    ]
    return rng.choice(makers[: 1 if depth > 2 else 3])()


def is_same(value, original):
    """Compare a value with its original, allowing nulls for the keys that an object lacked."""
    if isinstance(value, dict):
        return original.keys() <= value.keys() and all(
            is_same(value[k], original.get(k)) for k in value
        )
    if isinstance(value, list):
        return len(value) == len(original) and all(map(is_same, value, original))
    return value == original or json.loads(value) == original


def test_parquet_writer_random_json_is_lossless_for_any_sharding():
    rng = random.Random(1)
    for _ in range(150):
        values = [generate_value(rng) for _ in range(2)]
        texts = [json.dumps(value) for value in values]
        together = convert_via_parquet(texts)
        assert together.equals(convert_via_parquet(texts[:1], texts[1:]))
        assert all(map(is_same, together.to_pylist(), values))


def test_writers_different_shard_schemas_are_unified():
    timestamps = pa.array([5], pa.timestamp("ns"))
    first = pa.table({"id": [1], "count": pa.array([1], pa.int8()), "at": pa.nulls(1), "z": [1]})
    second = pa.table(
        {"id": [2], "count": to_json_column(["2.5"]), "at": timestamps, "late": ["a"], "z": [2]}
    )
    tables = [
        pq.read_table(pa.BufferReader(file)) for file in write_files("parquet", first, second)
    ]
    assert tables[0].schema == tables[1].schema
    assert tables[0].column_names == ["id", "count", "at", "late", "z"]
    assert tables[0].schema.types[1:3] == [pa.float64(), timestamps.type]
    assert concat_fields([first, second], [1, 1])["at"].type == timestamps.type
    assert len({tuple(parse_csv_rows(file)[0]) for file in write_files("csv", first, second)}) == 1


@pytest.mark.parametrize(
    "formula", ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", " =1", "\u200b=1", "＝1", "'=1"]
)
def test_csv_writer_formula_is_escaped(formula):
    table = pa.table(
        {
            formula: [formula],
            "json": to_json_column([json.dumps(formula)]),
            "dictionary": pa.array([formula]).dictionary_encode(),
        }
    )
    header, row = parse_csv_rows(*write_files("csv", table))
    assert [header[0], *row] == [f"'{formula}"] * 4


def test_csv_writer_text_and_numbers_are_unchanged():
    text = '\'yan mata, "ɗaya"\r\n=biyu'
    table = pa.table({"text": [text], "n": [-5], "json": to_json_column(["-0.5"]), "list": [["a"]]})
    (content,) = write_files("csv", table)
    assert content.startswith(b"\xef\xbb\xbf")
    assert parse_csv_rows(content)[1] == [text, "-5", "-0.5", '["a"]']


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_text_writer_compression_is_deterministic(format, compression, monkeypatch):
    table = build_table(["ɗaya", "biyu"])
    (compressed,) = write_files(format, table, compression=compression)
    monkeypatch.setattr("time.time", lambda: 5.0)
    assert [compressed] == write_files(format, table, compression=compression)
    assert [pa.input_stream(pa.py_buffer(compressed), compression).read()] == write_files(
        format, table
    )
