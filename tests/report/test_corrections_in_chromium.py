"""From an answer in the browser to the corrected corpus, and what the pages show of it."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from page_runs import DARIJA, ENGLISH, open_report, press_key, read_labels, serve_review
from playwright.sync_api import expect
from support import HAUSA, clean_records, generate_prose, read_jsonl, write_jsonl

import tsafta


def click_button(page, selector):
    page.click(selector)
    page.wait_for_selector("main[aria-busy=false]")


def go_to_text(page, text):
    while text not in page.inner_text(".record"):
        press_key(page, "ArrowRight")


def test_review_with_answers_gives_command_that_corrects_corpus(page, tmp_path):
    directory = tmp_path / "it's $HOME; a & b"
    texts = [HAUSA[0], HAUSA[1], "Kira 08035550142 yanzu", HAUSA[2], HAUSA[3]]
    sites = ["good", "good", "good", "bad", "bad"]
    records = [{"text": t, "url": f"https://{s}.com/a"} for t, s in zip(texts, sites, strict=True)]
    clean_records(directory, records, set="quality.min_words=6")
    out = directory / "out"
    with serve_review(out) as server:
        page.goto(server.url)
        for text, selector in (
            ("Kira <PHONE>", "[data-answer=good]"),
            (HAUSA[1], "[data-answer=junk]"),
            (HAUSA[2], "[data-site-answer=bad]"),
        ):
            page.reload()
            go_to_text(page, text)
            click_button(page, selector)
        expect(page.locator("[data-site-answer=bad]")).to_have_attribute("aria-pressed", "true")
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = page.inner_text("#apply .command")
        subprocess.run(command, shell=True, check=True, cwd=tmp_path, env=environment)

        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator("#replaced")).to_be_visible()
        expect(page.locator(".progress")).to_contain_text("1 of 2 answered")
    kept = read_jsonl(out / "kept")
    assert [record["text"] for record in kept] == [HAUSA[0], "Kira <PHONE> yanzu"]
    assert [record["reason"] for record in read_jsonl(out / "removed")] == [
        "rejected_in_review"
    ] * 3
    open_report(page, out)
    moved_text = page.inner_text("#moved")
    assert all(text in moved_text for text in (HAUSA[1], "Kira <PHONE> yanzu", HAUSA[3]))
    assert "08035550142" not in page.content()
    assert "quality.min_words = 6" in page.inner_text("#run")


def test_review_with_double_click_answers_once_and_undoes(page, copy_run):
    run_directory = copy_run("hausa")
    with serve_review(run_directory) as server:
        page.goto(server.url)
        first_text = page.inner_text(".record")
        page.hover("[data-shortcut='1']")
        for click_count in (1, 2):  # the second click arrives after the next item
            page.mouse.down(click_count=click_count)
            page.mouse.up(click_count=click_count)
            page.wait_for_selector("main[aria-busy=false]")
        assert len(read_labels(run_directory)) == 1
        expect(page.locator("#last-answer")).to_contain_text("Saved Good Hausa")

        press_key(page, "ArrowLeft")
        press_key(page, "Digit3")
        press_key(page, "KeyU")
        assert [row["answer"] for row in read_labels(run_directory)] == ["good"]
        click_button(page, "[data-undo]")
        assert read_labels(run_directory) == []
        assert page.inner_text(".record") == first_text


def test_review_after_answer_and_reload_keeps_focus_and_blind_mode(page, copy_run):
    with serve_review(copy_run("hausa")) as server:
        page.goto(server.url)
        page.focus("[data-answer=unsure]")
        press_key(page, "Enter")
        expect(page.locator(".progress b")).to_have_text("1")
        expect(page.locator("[data-answer=unsure]")).to_be_focused()
        page.keyboard.press("KeyH")
        page.reload()
        expect(page.locator(".decision")).to_be_hidden()
        expect(page.locator("#blind")).to_have_attribute("aria-pressed", "true")
        press_key(page, "Digit0")
        expect(page.locator("h1")).to_be_focused()


def test_review_after_replaced_run_saves_shown_answer_and_shows_new_sample(page, tmp_path):
    clean_records(tmp_path, HAUSA[:1])
    with serve_review(tmp_path / "out") as server:
        page.goto(server.url)
        clean_records(tmp_path, HAUSA[1:2])
        press_key(page, "Digit1")
        expect(page.locator("#replaced")).to_be_visible()
        assert page.inner_text(".record").strip() == HAUSA[1]
    assert [row["text"] for row in read_labels(tmp_path / "out")] == [HAUSA[0]]


def test_review_with_suggested_limit_forecasts_its_effect(page, tmp_path):
    rng = random.Random(0)
    texts = [generate_prose(rng, size) for size in [3, 4] * 20 + [1] * 5 + [20] * 10]
    options = {"only": "quality", "set": "quality.min_score=0"}
    old_count = len(clean_records(tmp_path, texts, **options)[0])
    with serve_review(tmp_path / "out") as server:
        session = server.session
        for item in session.items:
            word_count = len(item.example.texts[0].text.split())
            if word_count != 4:  # the forecast must count the records without an answer too
                session.save_answer(item.key, "good" if word_count >= 3 else "junk")
        page.goto(server.url)
        assert "--set quality.min_words=3" in page.inner_text("#suggestions .command")
        forecast = page.inner_text("#suggestions")
    options["set"] = ["quality.min_score=0", "quality.min_words=3"]
    new_count = len(clean_records(tmp_path, texts, **options)[0])
    assert f"keep about {new_count - old_count} more" in forecast


def test_report_with_exempt_records_counts_them_and_explains_findings(page, tmp_path):
    clean_records(tmp_path, [*HAUSA[:3], "Sannu da zuwa"])
    open_report(page, tmp_path / "out")
    chart = page.locator(".chart", has_text="Quality score")
    expect(chart.locator(".plot")).to_have_attribute(
        "aria-label", "Quality score: a histogram of 4 records"
    )
    expect(chart.locator("i.exempt").first).to_be_visible()
    assert "3 is below the limit of 5" in page.inner_text("#reason-too_short")


def test_report_with_conflicting_targets_shows_them_together(page, tmp_path):
    targets = ["Kasuwa tana buɗewa da sassafe.", "Ana buɗe kasuwa tun da safe."]
    pairs = [{"source": "The market opens early in the morning.", "target": t} for t in targets]
    source = write_jsonl(tmp_path / "pairs.jsonl", pairs)
    options = {"only": "duplicates", "set": "run.shard_bytes=50", "workers": 1}
    tsafta.audit(source, "eng", "hau", out=tmp_path / "out", **options)
    open_report(page, tmp_path / "out")
    text = page.locator("#flag-conflicting_targets .example").first.inner_text()
    assert [text.count(target) for target in targets] == [1, 1]


@pytest.mark.parametrize(("line", "direction"), [(ENGLISH, "ltr"), (DARIJA[1], "rtl")])
def test_report_with_mixed_lines_sets_direction_of_each(page, tmp_path, line, direction):
    clean_records(tmp_path, [f"{DARIJA[0]}\n{ENGLISH}\n{DARIJA[1]}"], "ary", only="quality")
    open_report(page, tmp_path / "out")
    expect(page.get_by_text(line).first).to_have_css("direction", direction)
