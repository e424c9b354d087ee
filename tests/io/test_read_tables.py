import csv
import io
import random

import pytest
from reading import open_test_reader, read_records, run_read, save_file
from support import HAUSA
from workbooks import build_workbook

from tsafta.errors import UsageError

TEXTS = [*HAUSA[:3], 'Ya ce "sannu"; ya tafi,\nsannan | ya dawo.', "nan"]
ROWS = [
    ["id", "text", "topic"],
    *([f"00{index}", text, "noma"] for index, text in enumerate(TEXTS)),
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
A, B, C = (
    "Ruwa ya zo da wuri a bana.",
    "Kifi ya yi ƙaranci, in ji masunta.",
    "An gyara hanyar Zariya.",
)


def format_csv(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


LAYOUTS = {
    "plain": ROWS,
    "title": [["Labarai, 2024", "", ""], ["", "", ""], *ROWS],
    "bare title": [["Text"], [], *ROWS],
    "details": [["Source", "Rediyo"], ["Exported", "2024-01-05"], *ROWS],
    "comments": [["# Exported: today, at noon"], *ROWS],
    "group names": [["Details", "", "Values"], *ROWS],
    "empty rows": [ROWS[0], [], ROWS[1], ["", " ", ""], *ROWS[2:], ["", "", ""]],
    "spaced names": [[" id", "text ", "topic "], *ROWS[1:]],
    "empty columns": [["", *row, "", ""] for row in ROWS],
}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_csv_reader_any_layout_returns_records(tmp_path, layout, separator):
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        path = save_file(
            tmp_path, "in.csv", format_csv(LAYOUTS[layout], separator, quoting=quoting)
        )
        assert read_records(path) == read_records(path, chunk_size=20) == RECORDS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_spreadsheet_reader_any_layout_returns_records(tmp_path, layout):
    assert (
        read_records(save_file(tmp_path, "in.xlsx", build_workbook(one=LAYOUTS[layout]))) == RECORDS
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", "sep=:\r\n" + format_csv(ROWS, ":")),
        ("in.csv", format_csv(ROWS, ";").encode("utf-8-sig")),
        ("in.csv", format_csv(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL)),
        ("in.csv", format_csv(ROWS, lineterminator="\r\r\n")),
        ("in.csv", format_csv(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "')),
        ("in.txt", format_csv(ROWS, "\t").encode("utf-16")),
        ("no suffix", format_csv(ROWS)),
    ],
)
def test_csv_reader_any_dialect_returns_records(tmp_path, name, content):
    assert read_records(save_file(tmp_path, name, content)) == RECORDS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        # Literal quotes.
        (f'id,text\na,"{B}\nb,{A}\nc,"{B}"\n', [["a", f'"{B}'], ["b", A], ["c", B]]),
        (f'id,text\na,"{A}\nb,{C}\nc,{A}"\n', [["a", f'"{A}'], ["b", C], ["c", f'{A}"']]),
        (f'id\ttext\na\t"{A}\nb\t{C}"\n', [["a", f'"{A}'], ["b", f'{C}"']]),
        (f'en\tha\n"{A}\t{C}"\n', [[f'"{A}', f'{C}"']]),
        ('id\ttext\na\t"Sannu" ya ce\nb\t"Yauwa"\n', [["a", '"Sannu" ya ce'], ["b", '"Yauwa"']]),
        (
            'id,text\na,"Ya ce "to" kawai"\nb,inci 5"\n',
            [["a", '"Ya ce "to" kawai"'], ["b", 'inci 5"']],
        ),
        # CSV quoting.
        (f'id,text\na,"{A}\n{B}\n{B}"\n', [["a", f"{A}\n{B}\n{B}"]]),
        ('id,text\na,"Naira\n1,000"\n', [["a", "Naira\n1,000"]]),
        ('id\ttext\na\t"b\tc ""d"""\n', [["a", 'b\tc "d"']]),
        # Ragged rows.
        (
            f"id,text,topic\na,{B},noma\nb,{A}\nc,{C},noma,,\n",
            [f"a,{B},noma", ["b", A, ""], ["c", C, "noma"]],
        ),
        (f"id\ttext\na\t{A}\n{C}\n", [["a", A], C]),
        # One column.
        (f'text\n{B}\n{B}\n"{B}"\n', [[B]] * 3),
        (f"Labarai\ntext\n{B}\n{A}\n{B}\n", [[B], [A], [B]]),
        (f"jumla\n{B}\n{B}\n", [[B]] * 2),
        (f"{B}\n{B}\n{B}\n", [[B]] * 3),
        (f"Ina kwana\n{HAUSA[0]}\n{A}\n", [["Ina kwana"], [HAUSA[0]], [A]]),
        (f'text,\n"{B}",\n{A},\n', [[B], [A]]),
        # No header.
        (f"1,{A}\n2,{C}\n", [["1", A], ["2", C]]),
        ("s1;Ina kwana\ns2;Lafiya lau\n", [["s1", "Ina kwana"], ["s2", "Lafiya lau"]]),
        (f"Sannu\tyabo\n{A}\tyabo\n", [["Sannu", "yabo"], [A, "yabo"]]),
        ("lamba,jumla\n1,Ina kwana\n", [["1", "Ina kwana"]]),
        ("id,text\n", []),
    ],
)
def test_csv_reader_irregular_rows_returns_expected_cells(tmp_path, content, expected):
    for chunk_size in (1, 1 << 20):
        records = read_records(save_file(tmp_path, "in.csv", content), chunk_size)
        assert [row if isinstance(row, str) else list(row.values()) for row in records] == expected


def test_csv_reader_duplicate_and_empty_names_keeps_all_cells(tmp_path):
    path = save_file(tmp_path, "in.csv", ",text,text,text_2,\n0,a,b,c,\n1,d,e,f,g\n")
    assert read_records(path) == [
        {"column_1": "0", "text": "a", "text_3": "b", "text_2": "c"},
        {"column_1": "1", "text": "d", "text_3": "e", "text_2": "f", "column_5": "g"},
    ]


def test_csv_reader_uncertain_layout_warns(tmp_path):
    paths = [
        save_file(tmp_path, "a.csv", f"Labarai\nid,text,x\n1,{A}\n"),
        save_file(tmp_path, "b.csv", f"1,{A}\n"),
    ]
    warnings = " ".join(run_read(tmp_path, paths)[2]["warnings"])
    assert "1 row above the header of a.csv" in warnings
    assert "a.csv have too few cells" in warnings
    assert "b.csv seems to have no header" in warnings


def test_csv_reader_invalid_utf8_is_unreadable_or_raises(tmp_path):
    path = save_file(tmp_path, "in.csv", "id,text\n1,ɗaya\n".encode() + b"2,caf\xe9\n")
    assert read_records(path) == [{"id": "1", "text": "ɗaya"}, "2,caf\\xe9"]
    with pytest.raises(UsageError, match="--encoding"):
        read_records(save_file(tmp_path, "in.csv", "id,text\n1,ฝนตกหนัก\n".encode("cp874")))


@pytest.mark.parametrize("separator", ",;\t")
def test_csv_reader_csv_module_output_round_trips(tmp_path, separator):
    rng = random.Random(separator)
    for _ in range(60):
        cells = (
            "".join(rng.choices(['"', ", ", "; ", "\n", "\r\n", "ɗa", " "], k=rng.randrange(6)))
            for _ in range(99)
        )
        rows = [
            [f"r{index}", next(cells) + "x", next(cells) + "y"]
            for index in range(rng.randrange(1, 9))
        ]
        path = save_file(tmp_path, "in.csv", format_csv([ROWS[0], *rows], separator))
        assert [
            list(record.values()) for record in read_records(path, rng.choice([5, 5000]))
        ] == rows


def test_spreadsheet_reader_numbers_keep_types(tmp_path):
    path = save_file(
        tmp_path, "in.xlsx", build_workbook(one=[["id", "text", 2024], [7, A, 0.5], ["007", C]])
    )
    assert read_records(path) == [
        {"id": 7, "text": A, "2024": 0.5},
        {"id": "007", "text": C, "2024": ""},
    ]


def test_spreadsheet_reader_several_sheets_selects_or_raises(tmp_path):
    path = save_file(
        tmp_path, "in.xlsx", build_workbook(notes=[["Gathered in Kano."]], empty=[], data=ROWS)
    )
    assert read_records(path) == RECORDS
    assert "only data was read" in open_test_reader(path).warnings[0]
    path = save_file(tmp_path, "in.xlsx", build_workbook(kano=ROWS[:2], zaria=ROWS))
    assert read_records(path, table="Zaria") == RECORDS
    with pytest.raises(UsageError, match=r"kano, zaria.*--table"):
        read_records(path)
    with pytest.raises(UsageError, match="Did you mean kano"):
        read_records(path, table="kanoo")
