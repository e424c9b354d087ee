import random
import re

import pytest
from huggingface_hub import DatasetCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import HAUSA, write_jsonl

import tsafta
from tsafta.report.card.front_matter import format_front_matter, split_card
from tsafta.report.card.licence import build_licence_metadata
from tsafta.report.card.metadata import _get_size_category
from tsafta.report.card.quoting import escape_markdown

MARKUP = '<img src=x onerror="a()">[x](javascript:b) ![y](z) `c` *d* _e_ | $f$\n---\n# g &lt; \\'
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_card_corpus_lists_sources_licences_steps_and_counts(tmp_path):
    source = write_jsonl(tmp_path / "wiki.jsonl", [*HAUSA, HAUSA[0]])
    manifest = tmp_path / "sources.toml"
    manifest.write_text(
        '[[source]]\nname = "Hausa Wikipedia"\nlicense = "CC BY-SA 4.0"\nversion = "20260201"'
    )
    tsafta.clean(
        source,
        "Hausa",
        out=tmp_path / "out",
        sources=manifest,
        only="sources,exact_duplicates",
        workers=1,
    )
    card = DatasetCard.load(tmp_path / "out/README.md")
    assert (card.data.language, card.data.license) == (["ha"], "cc-by-sa-4.0")
    assert card.data.size_categories == ["n<1K"]
    assert "| Hausa Wikipedia |  | 20260201 |  | CC BY-SA 4.0 | 9 | 8 |" in card.text
    assert "| exact_duplicates | 1 | 8 |" in card.text and "**not** masked" in card.text
    assert str(tmp_path) not in card.content


@pytest.mark.parametrize("format", ["jsonl", "parquet", "csv", "tsv", "lines"])
def test_card_any_format_loads_with_datasets(tmp_path, format):
    datasets = pytest.importorskip("datasets")
    pairs = [
        {"source": f'"Line {index}', "target": text} for index, text in enumerate([*HAUSA, "null"])
    ]
    options = {"only": "privacy", "format": format, "set": {"output.compression": "gzip"}}
    tsafta.audit(
        [*pairs, {"source": "Alone"}], "en", "ha", out=tmp_path / "out", workers=1, **options
    )
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded) == ["train"]
    assert loaded["train"].select_columns(["source", "target"]).to_list() == pairs
    data = DatasetCard.load(tmp_path / "out/README.md").data
    assert (data.language, data.task_categories) == (["en", "ha"], ["translation"])


def test_card_mined_corpus_has_language_and_licence(tmp_path):
    tsafta.mine(
        [{"text": "واش نتا مزيان"}], "Darija", out=tmp_path / "out", only="noise", workers=1
    )
    data = DatasetCard.load(tmp_path / "out/README.md").data
    assert (data.language, data.license) == (["ary"], "unknown")


def test_card_user_strings_are_escaped_and_masked(tmp_path):
    name = "<b>amina@labarai.example [x](y).jsonl"
    source = write_jsonl(tmp_path / name, [{"text": HAUSA[0], MARKUP: 1, "no": {MARKUP: 2}}])
    manifest = tmp_path / "sources.toml"
    manifest.write_text(
        f"[[source]]\nname = '''{MARKUP} +234 803 555 1234'''\nurl = '''{MARKUP}'''"
    )
    tsafta.clean(
        source, "hau", out=tmp_path / "out", sources=manifest, only="sources,privacy", workers=1
    )
    card = DatasetCard.load(tmp_path / "out/README.md")
    features = {feature["name"]: feature for feature in card.data["dataset_info"]["features"]}
    assert MARKUP in features and features["no"]["struct"][0]["name"] == MARKUP
    content = (tmp_path / "out/README.md").read_text("utf-8")
    assert not re.search("<(img|b|a|em)[ >]", MARKDOWN.render(content))
    assert "amina@" not in content and "555 1234" not in content and "&lt;PHONE&gt;" in content


def test_escape_markdown_any_string_renders_as_text():
    rng = random.Random(0)
    fragments = [*MARKUP, *"~{}#:'!ɗก\x85\u2028\x7f😀", "no", "null", "1e3", "0x1", "_", "http"]
    for _ in range(1000):
        text = "".join(rng.choices(fragments, k=rng.randrange(1, 7)))
        (cell,) = MARKDOWN.parse(f"| a |\n| - |\n| x {escape_markdown(text)} |")[-5].children
        assert (cell.type, cell.content) == (
            "text",
            " ".join(f"x {text}".replace("\x7f", " ").split()),
        )


def test_card_metadata_licences_and_sizes_use_hub_ids():
    def build_metadata(*names):
        return build_licence_metadata({"licences": dict.fromkeys(names, 1)})

    assert build_metadata("CC0", "GFDL-1.3 AND Apache-2.0") == {
        "license": ["cc0-1.0", "gfdl", "apache-2.0"]
    }
    assert build_metadata("GPL-2.0-or-later") == {"license": "gpl-2.0"}
    assert build_metadata("public domain") == {"license": "other", "license_name": "public-domain"}
    assert [_get_size_category(count) for count in (999, 1000, 10**6, 10**12)] == [
        "n<1K",
        "1K<n<10K",
        "1M<n<10M",
        "n>1T",
    ]


YAML_FRAGMENTS = [
    *MARKUP,
    *"~{}#:'!ɗก\x85\u2028\u202e\x7f😀",
    "no",
    "null",
    "1e3",
    "n<",
    "\n---\n",
]


@given(st.lists(st.sampled_from(YAML_FRAGMENTS)).map("".join) | st.text())
@example(MARKUP)
def test_format_front_matter_any_string_round_trips_as_inert_text(text):
    block = format_front_matter({"tags": [text]})
    assert split_card(f"{block}\nbody") == ({"tags": [text]}, "body")
    assert DatasetCard(f"{block}\nbody").data.tags == [text]
    assert not re.search("<(img|em|a)[ >]", MARKDOWN.render(block)) and "\u202e" not in block


def test_format_front_matter_yaml_1_2_number_is_quoted():
    assert format_front_matter({"name": "1e3"}) == '---\nname: "1e3"\n---'


def clean_files(directory, *files, **options):
    """Clean one input file for each list of extra fields, and load the output with `datasets`."""
    datasets = pytest.importorskip("datasets")
    inputs = [
        write_jsonl(directory / f"{index}.jsonl", [{"text": HAUSA[0], **row} for row in rows])
        for index, rows in enumerate(files)
    ]
    out = directory / "out"
    tsafta.clean(
        inputs, "hau", out=out, only="noise", workers=1, set={"run.shard_bytes": 400}, **options
    )
    loaded = datasets.load_dataset(str(out), split="train", cache_dir=str(directory / "cache"))
    return loaded, (out / "README.md").read_text("utf-8")


@pytest.mark.parametrize("value", [{}, {"a": [{}]}, {f"k{index}": index for index in range(101)}])
def test_card_inferable_json_field_omits_json_type(tmp_path, value):
    loaded, card = clean_files(tmp_path, [{"meta": value}])
    assert "dtype: json" not in card and list(loaded["meta"]) == [value]


def test_card_scalar_types_differ_between_files_declares_string(tmp_path):
    files = [[{"year": year, "meta": {"years": [year]}}] * 3 for year in (2020, "unknown")]
    loaded, card = clean_files(tmp_path, *files)
    assert "dtype: json" not in card
    assert list(loaded["year"]) == ["2020"] * 3 + ["unknown"] * 3
    assert loaded[0]["meta"] == {"years": ["2020"]}


def test_card_json_field_after_first_file_declares_json_and_version(tmp_path):
    loaded, card = clean_files(tmp_path, [{}] * 3, [{"meta": {"a": 1}}, {"meta": "b"}])
    assert "`datasets` 4.7" in card and list(loaded["meta"])[3:] == [{"a": 1}, "b"]


def test_card_csv_declares_column_types(tmp_path):
    first = {"id": "007", "count": 1, "ok": True, "gap": 2, "big": 2**60 + 1, "flag": False}
    second = {"id": "008", "count": 2, "ok": False, "gap": None, "=late": "1.50"}
    loaded, _ = clean_files(tmp_path, [first] * 3, [second] * 3, format="csv")
    expected = {
        "id": ("string", "007", "008"),
        "count": ("int64", 1, 2),
        "ok": ("bool", True, False),
        "gap": ("float64", 2.0, None),
        "big": ("string", str(2**60 + 1), None),
        "flag": ("string", "false", None),
        "'=late": ("string", None, "1.50"),
    }
    assert {
        name: (loaded.features[name].dtype, loaded[0][name], loaded[-1][name]) for name in expected
    } == expected
