"""The report and the review derive from the steps' declarations, users' steps included."""

import ast
import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA, clean_records, generate_prose

import tsafta
from tsafta.jobs.catalog import load_job_catalog
from tsafta.jobs.review import load_session
from tsafta.pii.normalization import PiiKind
from tsafta.report.review.forecast import list_candidate_limits
from tsafta.report.sampling.axis import BIN_COUNT, Axis
from tsafta.steps import Filter, Highlight, Rule, Step
from tsafta.text.whitespace import Edit

CATALOGS = [load_job_catalog(job_name) for job_name in ("clean", "audit", "mine", "split")]
STEP_FILE = """
import pyarrow.compute as pc
from tsafta.steps import Filter, Rule

class Verbosity(Filter):
    name = "verbosity"
    rules = (
        Rule("word_total", "max_words", "max", "too_long", "the number of <words>",
             default=20, axis_max=50, fails_at_limit={fails_at_limit}),
    )

    def compute_scores(self, texts):
        return {{"word_total": pc.count_substring(texts.array, " ").to_numpy() + 1}}
"""


def read_page(directory):
    return (directory / "out/report.html").read_text("utf-8")


def find_literal_codes(method_names):
    """Return the string literals that the source passes as `code` to methods of a batch."""
    return {
        node.args[1].value
        for path in Path(tsafta.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", None) in method_names
        and len(node.args) > 1
        and isinstance(node.args[1], ast.Constant)
    }


def test_catalog_of_built_in_jobs_declares_every_literal_reason():
    declared_codes = {code for catalog in CATALOGS for code in catalog.reasons}
    assert find_literal_codes({"remove", "flag"}) - declared_codes == set()


def test_catalog_of_built_in_jobs_declares_every_edit():
    flag_codes = {name.lower() for flags in (Edit, PiiKind) for name in flags.__members__}
    declared_codes = {code for catalog in CATALOGS for code in catalog.edits}
    assert (find_literal_codes({"note_edit"}) | flag_codes) - declared_codes == set()


def test_catalog_of_finished_runs_attributes_each_code_to_a_funnel_step(finished_runs):
    for run_directory in finished_runs.values():
        report = json.loads((run_directory / "report.json").read_bytes())
        catalog = load_session(run_directory).catalog
        declarations = [catalog.reasons[code] for code in (*report["reasons"], *report["flags"])]
        declarations += [catalog.edits[code] for code in report["edits"]]
        step_names = {entry["step"] for entry in report["funnel"]}
        assert {declaration.step for declaration in declarations} <= step_names


@pytest.mark.parametrize(("fails_at_limit", "expected_limit"), [(False, 26), (True, 27)])
def test_review_of_deleted_step_file_suggests_its_limit(tmp_path, fails_at_limit, expected_limit):
    step_path, rng = tmp_path / "step.py", random.Random(0)
    step_path.write_text(STEP_FILE.format(fails_at_limit=fails_at_limit))
    texts = [generate_prose(rng, word_count) for word_count in list(range(10, 32)) * 3]
    _, removed, report = clean_records(tmp_path, texts, step=step_path, only="verbosity")
    step_path.unlink()

    assert sum(report["evidence"]["measures"]["word_total"]["removed"]) == len(removed) > 0
    assert "near/word_total" in report["evidence"]["strata"]
    for expected in ("Word total", "verbosity.max_words", "Too high: the number of &lt;words&gt;."):
        assert expected in read_page(tmp_path)

    session = load_session(tmp_path / "out")
    for item in session.items:
        is_good = len(item.example.texts[0].text.split()) <= 26
        session.save_answer(item.key, "good" if is_good else "junk")
    results = session.compute_results()
    assert (results["precision"][0]["step"], results["precision"][0]["records"]) == (
        "verbosity",
        len(removed),
    )
    [suggestion] = results["suggestions"]
    assert (suggestion["setting"], suggestion["suggested"], suggestion["records"]) == (
        "verbosity.max_words",
        expected_limit,
        3 * (expected_limit - 20),
    )


def test_histogram_with_condition_and_built_in_reason_counts_applicable_records(tmp_path):
    class FixedScores(Filter):
        name = "fixed"
        rules = (
            Rule("domain", "max_x", "max", "low_quality", "x", default=0.5, condition="applies"),
        )

        def compute_scores(self, texts):
            return {"domain": np.array([0.1, np.inf, 0.9]), "applies": np.array([1, 1, 0], bool)}

    _, _, report = clean_records(tmp_path, HAUSA[:3], step=FixedScores)
    histogram = report["evidence"]["measures"]["domain"]
    assert (sum(histogram["kept"]), histogram["removed"][-1]) == (1, 1)
    assert len(load_session(tmp_path / "out").items) == 3


def test_page_with_undeclared_reason_shows_example_and_highlights(tmp_path):
    class RemoveFirst(Step):
        name = "remove_first"

        def apply(self, batch):
            batch.remove([0], "mentions_city", highlights=[[Highlight(0, "kano")]])

    clean_records(tmp_path, HAUSA[:3], step=RemoveFirst)
    assert "<mark>Kano</mark>" in read_page(tmp_path).partition('id="reason-mentions_city"')[2]
    assert {item.example.reason for item in load_session(tmp_path / "out").items} == {None}


@given(st.sampled_from(["min", "max"]), st.booleans(), st.integers(1, BIN_COUNT - 1))
def test_assign_bins_with_limit_on_bin_edge_separates_outcomes(direction, fails_at_limit, edge):
    rule = Rule("score", "limit", direction, "reason", "", fails_at_limit=fails_at_limit)
    limit = edge / BIN_COUNT
    scores = np.array([limit - 0.01, limit, limit + 0.01])
    bins = Axis.from_rule(rule).assign_bins(scores.astype(np.float32))
    failed_mask = rule.find_failures(scores, limit)
    assert set(bins[failed_mask]).isdisjoint(bins[~failed_mask])


@pytest.mark.parametrize(
    ("options", "limit", "expected_nearest"),
    [
        ({}, 0.25, {0.24, 0.26}),
        ({"bounds": (None, 0.25)}, 0.25, {0.23, 0.24}),
        ({"axis_max": 10}, 3.0, {2.9, 3.1}),
        ({"axis_max": 10}, 3, {2, 4}),
        ({"axis_max": 10_000, "is_logarithmic": True}, 5, {4, 6}),
        ({"axis_max": 10_000, "is_logarithmic": True}, 500, {490, 510}),
    ],
)
def test_candidate_limits_for_each_axis_start_next_to_limit(options, limit, expected_nearest):
    rule = Rule("score", "limit", "min", "reason", "", **options)
    assert set(list_candidate_limits(rule, limit)[:2]) == expected_nearest
