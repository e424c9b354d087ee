"""Both pages in a real browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from page_runs import (
    AMHARIC,
    DARIJA,
    MARKUP,
    SECRETS,
    THAI,
    open_report,
    press_key,
    read_labels,
    serve_review,
)
from playwright.sync_api import expect
from support import HAUSA

RUNS = ["hausa", "darija", "thai", "pairs"]


def assert_page_is_safe(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("window.hit") is None
    assert page.locator("main img, main script").count() == 0
    text = page.inner_text("body")
    assert [secret for secret in SECRETS if secret in text] == []
    return text


def measure_brightness(page, property_name):
    color = page.evaluate(f"getComputedStyle(document.body).{property_name}")
    return sum(map(int, color[4:-1].split(","))) / 3


@pytest.mark.parametrize("name", RUNS)
def test_report_on_phone_fits_and_loads_one_file_in_both_color_schemes(page, finished_runs, name):
    open_report(page, finished_runs[name])
    assert "Funnel" in assert_page_is_safe(page)
    assert len(page.requests) == 1
    assert (
        measure_brightness(page, "backgroundColor") > 200 > 60 > measure_brightness(page, "color")
    )
    page.emulate_media(color_scheme="dark")
    assert (
        measure_brightness(page, "color") > 200 > 60 > measure_brightness(page, "backgroundColor")
    )


def test_report_with_markup_in_records_shows_it_as_text(page, finished_runs):
    open_report(page, finished_runs["hausa"])
    assert MARKUP in page.inner_text("#reason-unreadable .text")
    assert MARKUP in page.inner_text("#reason-missing_text .id")
    assert "<img src=x onerror=window.hit=1> <EMAIL>" in page.inner_text("header")


@pytest.mark.parametrize(
    ("name", "text", "direction"),
    [
        ("darija", DARIJA[1], "rtl"),
        ("thai", THAI[0], "ltr"),
        ("hausa", AMHARIC, "ltr"),
        ("hausa", HAUSA[6], "ltr"),
    ],
)
def test_report_with_each_script_sets_its_writing_direction(
    page, finished_runs, name, text, direction
):
    open_report(page, finished_runs[name])
    element = page.locator(".text", has_text=text).first
    expect(element).to_have_css("direction", direction)
    assert element.evaluate("node => node.scrollWidth <= node.clientWidth")


@pytest.mark.parametrize("name", RUNS)
def test_review_with_keyboard_saves_and_revises_answers(page, copy_run, name):
    run_directory = copy_run(name)
    with serve_review(run_directory) as server:
        page.goto(server.url)
        count, texts = min(server.session.compute_results()["items"], 12), []
        for index in range(count):
            texts.append(page.inner_text(".record"))
            assert_page_is_safe(page)
            press_key(page, "Digit1")
            assert len(read_labels(run_directory)) == index + 1
        assert len(set(texts)) > 2
        assert "judged" in page.inner_text("#precision")

        press_key(page, "ArrowLeft")
        assert page.inner_text(".record") == texts[-1]
        expect(page.locator("[data-shortcut='1']")).to_have_attribute("aria-pressed", "true")
        press_key(page, "Digit0")
        assert [row["answer"] for row in read_labels(run_directory)].index("unsure") == count - 1
        page.reload()
        assert page.inner_text(".progress b") == str(count)
        assert all(
            url.startswith(f"http://127.0.0.1:{server.server_port}/") for url in page.requests
        )


def test_review_with_one_decision_and_blind_mode_shows_only_its_items(page, copy_run):
    run_directory = copy_run("hausa")
    with serve_review(run_directory) as server:
        page.goto(server.url)
        page.click("button[data-decision=quality-removed]")
        page.wait_for_selector("main[aria-busy=false]")
        ids = []
        while page.locator(".record").count():
            assert "too_short" in assert_page_is_safe(page)
            ids.append(page.inner_text(".id"))
            press_key(page, "Digit3")
        # The id of this record holds a phone number, so its location replaces it.
        assert "<img src=x onerror=window.hit=1> <EMAIL> .jsonl:53" in ids
        press_key(page, "ArrowLeft")
        page.keyboard.press("KeyH")
        expect(page.locator(".decision")).to_be_hidden()
    assert {row["decision"] for row in read_labels(run_directory)} == {"too_short"}


def test_review_with_expired_token_shows_error(page, copy_run):
    with serve_review(copy_run("thai")) as server:
        page.goto(server.url)
        server.token = "token of a later start"
        press_key(page, "Digit1")
    expect(page.locator("#error")).to_contain_text("does not belong to the running review")
    page.expects_errors = True


def test_review_with_cross_origin_requests_neither_responds_nor_saves(page, copy_run, tmp_path):
    run_directory = copy_run("thai")
    (tmp_path / "index.html").write_text("another site")
    other_server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=other_server.serve_forever, args=[0.01], daemon=True).start()
    script = """([url, token, key]) => {
        const post = {method: "POST", body: JSON.stringify({key, answer: "unsure"})};
        const requests = [{}, {...post, mode: "no-cors"}, {...post, headers: {"X-Review-Token": token}}];
        return Promise.all(requests.map(init => fetch(url, init).then(reply => reply.text()).catch(() => "")));
    }"""
    with other_server, serve_review(run_directory) as server:
        page.goto(f"http://127.0.0.1:{other_server.server_port}/")
        responses = page.evaluate(script, [server.url, server.token, server.session.items[0].key])
        other_server.shutdown()
    assert responses == ["", "", ""]
    assert not (run_directory / "labels.jsonl").exists()
    page.expects_errors = True
