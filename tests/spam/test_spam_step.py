import json
import random
import re

import pytest
import spam_samples as samples
from support import clean_records, generate_prose, read_output_bytes

import tsafta
from tsafta.errors import UsageError
from tsafta.spam.site_ranking import MAX_SITES

CATALOGUE = {"url": "https://ha.hexin.example/products/oem/", "text": samples.HAUSA_CATALOGUE}
NEWS = {"url": "https://www.radio.example/ha/labarai/manoma", "text": samples.HAUSA_NEWS}


def build_web_corpus(record_count, site_count):
    rng = random.Random(0)
    texts = (samples.HAUSA_CATALOGUE, samples.HAUSA_NEWS, "")
    return [
        {
            "url": f"https://site{rng.randrange(site_count)}.example/{index}",
            "text": f"{rng.choice(texts)} {generate_prose(rng, rng.randrange(3, 60))}",
        }
        for index in range(record_count)
    ]


def remove_collapsed_text(page):
    return re.sub(r'<details class="adult">.*?</details>', "", page, flags=re.S)


def test_spam_defaults_remove_catalogue_and_score_kept_records(tmp_path):
    short = {"text": "Manoma sun ce ruwan sama ya zo da wuri."}
    kept, removed, report = clean_records(tmp_path, [CATALOGUE, NEWS, short])
    assert [record["reason"] for record in removed] == ["machine_translated"]
    assert "xnumx" in json.dumps(removed[0]["findings"])
    assert 0 < kept[0]["machine_translated_score"] < 0.5
    assert kept[1]["machine_translated_score"] == 0
    histogram = report["evidence"]["measures"]["machine_translated_score"]
    assert (sum(histogram["kept"]), sum(histogram["removed"])) == (1, 1)


@pytest.mark.parametrize(
    "options", [{"skip": ["spam"]}, {"set": {"spam.max_machine_translated": 1}}]
)
def test_spam_disabled_keeps_catalogue(tmp_path, options):
    assert len(clean_records(tmp_path, [CATALOGUE], **options)[0]) == 1


def test_spam_flag_override_keeps_flagged_catalogue(tmp_path):
    (record,), _, _ = clean_records(tmp_path, [CATALOGUE], flag=["machine_translated"])
    assert record["flags"] == ["machine_translated"]
    assert record["machine_translated_score"] > 0.5


def test_spam_adult_page_flagged_by_two_steps_has_one_flag(tmp_path):
    (record,), _, _ = clean_records(tmp_path, [samples.ENGLISH_ADULT_PAGE], "eng", flag=["adult"])
    assert record["flags"] == ["adult"]


@pytest.mark.parametrize(
    "fields",
    [
        {"url": CATALOGUE["url"]},
        {"url": "none", "metadata": {"url": CATALOGUE["url"]}},
        {"domain": "hexin.example"},
    ],
)
def test_spam_trusted_domain_in_any_url_field_is_exempt(tmp_path, fields):
    (path := tmp_path / "trusted.txt").write_text("hexin.example\n")
    records = [{"text": samples.HAUSA_CATALOGUE} | fields]
    kept, _, _ = clean_records(tmp_path, records, set={"spam.trusted_domains": str(path)})
    assert len(kept) == 1


@pytest.mark.parametrize("setting", ["trusted_domains", "model"])
def test_spam_missing_file_raises_usage_error(tmp_path, setting):
    with pytest.raises(UsageError, match="absent"):
        clean_records(tmp_path, [NEWS], set={f"spam.{setting}": str(tmp_path / "absent")})


@pytest.mark.parametrize("url", [None, 7, "", ["a"], {"b": 1}])
def test_spam_invalid_url_uses_text_alone(tmp_path, url):
    _, removed, report = clean_records(tmp_path, [CATALOGUE | {"url": url}, NEWS | {"url": url}])
    assert [record["reason"] for record in removed] == ["machine_translated"]
    assert "spam" not in report


def test_spam_url_shared_by_all_records_is_not_pooled(tmp_path):
    rng, url = random.Random(0), "https://corpus.example/v1"
    texts = [f"{samples.HAUSA_CATALOGUE} {generate_prose(rng, 5)}" for _ in range(9)]
    records = [{"source_url": url, "text": text} for text in (samples.HAUSA_NEWS, *texts)]
    (alone,), _, _ = clean_records(tmp_path, records[:1])
    (among_spam,), _, _ = clean_records(tmp_path, records)
    assert among_spam["machine_translated_score"] == alone["machine_translated_score"]


@pytest.mark.parametrize("skip", [[], ["boilerplate"]])
def test_spam_any_sharding_gives_same_records_and_sites(tmp_path, skip):
    records, results = build_web_corpus(90, 7), []
    for shard_bytes in (1 << 20, 9000):
        settings = {"run.shard_bytes": shard_bytes}
        kept, removed, report = clean_records(tmp_path, records, skip=skip, set=settings)
        page = (tmp_path / "out/report.html").read_text("utf-8")
        results.append(
            (kept, removed, report["spam"], page.split('id="sites"')[1].split("</sec")[0])
        )
    assert len(read_output_bytes(tmp_path / "out")) > 4
    assert results[0] == results[1]


def test_site_table_many_sites_lists_largest_with_exact_counts(tmp_path):
    records = build_web_corpus(250, 400)
    kept, _, report = clean_records(tmp_path, records, set={"run.shard_bytes": 40_000})
    kept_urls, sizes = {record["url"] for record in kept}, {}
    for record in records:
        size = sizes.setdefault(record["url"].split("/")[2], [0, 0])
        size[record["url"] not in kept_urls] += len(record["text"])
    expected = sorted(sizes.items(), key=lambda item: (-sum(item[1]), item[0]))[:MAX_SITES]
    assert len(sizes) > MAX_SITES
    assert expected == [
        (site["site"], [site["kept_characters"], site["removed_characters"]])
        for site in report["spam"]["sites"]
    ]


@pytest.mark.parametrize("options", [{}, {"skip": ["privacy"]}, {"set": {"output.removed": "ids"}}])
def test_site_table_examples_are_masked_and_escaped(tmp_path, options):
    prefix = "amina.bello@gmail.com a<script>b "
    records = [record | {"text": prefix + record["text"]} for record in (CATALOGUE, NEWS)]
    clean_records(tmp_path, records, **options)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    section = page.split('id="sites"')[1].split("</section>")[0]
    assert "radio.example" in section
    assert "Manoma a jihar" in section
    assert "amina.bello" not in page
    assert "<script" not in page


def test_report_adult_text_removed_for_its_language_is_collapsed(tmp_path):
    adult = {"url": "https://videos.example/1", "text": samples.ENGLISH_ADULT_PAGE}
    _, removed, _ = clean_records(tmp_path, [adult, NEWS])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert removed[0]["reason"] == "wrong_language"
    assert "free porn" in page
    assert "free porn" not in remove_collapsed_text(page)
    assert "Manoma a jihar" in remove_collapsed_text(page)


def test_spam_reused_run_applies_new_limit(tmp_path):
    clean_records(tmp_path, [CATALOGUE, NEWS])
    settings = {"spam.max_machine_translated": 1}
    report = tsafta.clean(
        tmp_path / "in.jsonl", "hau", out=tmp_path / "b", reuse=tmp_path / "out", set=settings
    )
    assert report["moved"] == [{"before": "machine_translated", "now": "kept", "records": 1}]
