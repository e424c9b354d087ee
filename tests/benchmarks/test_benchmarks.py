import json
import sys
from itertools import islice

import pytest
from support import ROOT

from benchmarks.__main__ import list_benchmarks, load_benchmark, main
from benchmarks.baselines.drivers import TSAFTA_COMMAND, ToolRun
from benchmarks.baselines.gates import find_failed_gate
from benchmarks.harness.comparison import compare_tools, write_input
from benchmarks.harness.context import Context
from benchmarks.harness.datasets import DATASETS
from benchmarks.harness.smoke_data import SAMPLES, generate_texts
from benchmarks.harness.splicing import generate_spliced_texts
from benchmarks.harness.tables import Table, format_table, score_predictions
from benchmarks.harness.timer import Timing, time_command

ENGLISH, HAUSA = SAMPLES["eng_Latn"][0], SAMPLES["hau_Latn"][0]


@pytest.mark.parametrize("name", list_benchmarks())
def test_benchmark_smoke_run_writes_tables_and_json(name, tmp_path, capsys):
    main([name, "--smoke", "--json", str(tmp_path / "results.json")])
    tables = json.loads((tmp_path / "results.json").read_bytes())["benchmarks"][name]
    output = capsys.readouterr().out
    assert tables
    for title, rows in tables.items():
        assert rows
        assert f"## {name}: {title}\n\n{format_table(Table(title, rows))}" in output


def test_list_names_every_benchmark_and_manual_has_its_command(capsys):
    main(["list"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list_benchmarks()
    lines = (ROOT / "docs/benchmarks.md").read_text("utf-8").splitlines()
    documented = {word for line in lines if "-m benchmarks" in line for word in line.split()}
    assert documented >= set(list_benchmarks())


def test_data_lists_exactly_the_required_datasets(capsys):
    main(["data"])
    output = capsys.readouterr().out
    required = {key for name in list_benchmarks() for key in load_benchmark(name).DATASETS}
    assert required == DATASETS.keys()
    for dataset in DATASETS.values():
        assert all(dataset[key] in output for key in ("path", "fields", "source", "licence"))


def test_main_missing_dataset_names_its_path(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["language", "--data", str(tmp_path)])
    assert "has no language-dev.jsonl.zst" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (ENGLISH, HAUSA, None),
        (ENGLISH, ENGLISH, "language"),
        ("Rain.", HAUSA, "length"),
        (f"{ENGLISH} 350", f"{HAUSA} 530", "entities"),
        (f"{ENGLISH} #gero", f"{HAUSA} #gero\x01", None),
    ],
)
def test_gates_pair_returns_first_failed_gate(source, target, expected):
    assert find_failed_gate(source, target, "hau_Latn") == expected


def test_score_predictions_empty_class_gives_none():
    scores = score_predictions([True, True], [True, False])
    assert scores == {"recall": 0.5, "false_positive_rate": None, "precision": 1}


def test_time_command_large_parent_reports_child_memory_only():
    parent_buffer = b"x" * 200_000_000
    timing = time_command([sys.executable, "-c", "buffer = b'x' * 50_000_000"])
    assert 50 < timing.peak_megabytes < len(parent_buffer) / 1e6


def test_time_command_failure_raises_with_stderr():
    with pytest.raises(RuntimeError, match=r"status 1:\n.*no input"):
        time_command([sys.executable, "-c", "raise SystemExit('no input')"])


def test_compare_tools_subtracts_startup_of_peers_only(tmp_path):
    def run_peer(context, directory, labels):
        record_count = len((directory / "000.jsonl").read_bytes().splitlines())
        return ToolRun(Timing(100.0 + record_count, 0, 0), record_count)

    earlier = list(TSAFTA_COMMAND)
    context = Context(tmp_path, tmp_path, repeats=1, workers=1, earlier=earlier, is_smoke_run=True)
    directory = write_input(context, [[{"text": text} for text in SAMPLES["hau_Latn"]]])
    rows = compare_tools(context, directory, ["hau"], {"peer": run_peer})
    assert [row["excluded_startup_seconds"] for row in rows] == [0, 105, 0]
    assert [row["output_records"] for row in rows] == [6, 6, 6]
    assert rows[1]["seconds"] == 1


def test_spliced_texts_small_source_are_distinct():
    texts = list(islice(generate_spliced_texts(generate_texts("hau_Latn", 60)), 200))
    assert len(set(texts)) == len(texts)
