import msgspec
import pytest
from support import ROOT

import tsafta
from tsafta.report.schema import Report

JOB_ARGUMENTS = {
    "clean": ("hausa-dirty.jsonl", {"lang": "hau", "keyword": "da"}),
    "audit": ("pairs.tsv", {"source_lang": "eng", "target_lang": "hau"}),
    "mine": ("crawl.jsonl", {"dialect": "ary"}),
    "split": ("hausa-dirty.jsonl", {}),
}


@pytest.mark.parametrize("job_name", JOB_ARGUMENTS)
def test_report_of_each_job_matches_schema(tmp_path, job_name):
    file_name, options = JOB_ARGUMENTS[job_name]
    getattr(tsafta, job_name)(ROOT / "examples" / file_name, out=tmp_path, **options)
    report = msgspec.json.decode((tmp_path / "report.json").read_bytes(), type=Report)
    assert (report.job, report.read) == (job_name, report.kept + report.removed)
