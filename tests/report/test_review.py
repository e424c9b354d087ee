import http.client
import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from page_runs import ARABIC, SECRETS, read_labels, run_darija, run_hausa, serve_review
from support import clean_records, generate_prose, run_command

from tsafta.errors import UsageError
from tsafta.jobs.review import compute_review_results, load_session, open_review
from tsafta.jobs.train_dialect import train_dialect
from tsafta.jobs.train_language import train_language
from tsafta.jobs.train_toxicity import train_toxicity
from tsafta.report.review.precision import compute_wilson_interval


def send_request(server, body=None, path="/", **headers):
    """Send a request as the page does, with `headers` overriding its defaults."""
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    headers = {"X-Review-Token": server.token} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def save_all_answers(run_directory, choose_answer):
    session = load_session(run_directory)
    for item in session.items:
        session.save_answer(item.key, choose_answer(item) or item.question.answers[0].name)
    return session


def build_first_answer(server):
    item = server.session.items[0]
    return {"key": item.key, "answer": item.question.answers[0].name}


def test_server_with_foreign_host_origin_or_token_returns_403(copy_run):
    run_directory = copy_run("hausa")
    with serve_review(run_directory) as server:
        body, page, port = build_first_answer(server), f"/?token={server.token}", server.server_port
        assert server.server_address[0] == "127.0.0.1"
        responses = [
            send_request(server),
            send_request(server, path="/?token=%C3%A9"),
            send_request(server, path=page, Host=f"other.example:{port}"),
            send_request(server, path=page, Host=f"localhost.other.example:{port}"),
            send_request(server, path=page, Origin="http://other.example"),
            send_request(server, body, X_Review_Token=""),
            send_request(
                server, body, Host=f"other.example:{port}", Origin=f"http://other.example:{port}"
            ),
            send_request(server, body, Origin=f"http://127.0.0.1:{port + 1}"),
            send_request(server, body, Origin="null"),
        ]
        assert {status for status, _, _ in responses} == {403}
        assert not (run_directory / "labels.jsonl").exists()
        assert send_request(server, path=f"/report.json?token={server.token}")[0] == 404
        status, _, headers = send_request(server, path=page, Host=f"localhost:{port}")
        assert status == 200
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert send_request(server, body, Origin=f"http://127.0.0.1:{port}")[0] == 200


def test_server_with_invalid_body_saves_nothing(copy_run):
    run_directory = copy_run("hausa")
    with serve_review(run_directory) as server:
        valid = build_first_answer(server)
        for body in (valid | {"answer": "x"}, valid | {"key": "x"}, valid | {"offset": "x"}, ["x"]):
            assert send_request(server, body)[0] == 400
    assert not (run_directory / "labels.jsonl").exists()


def test_server_with_unwritable_labels_does_not_count_answer(copy_run):
    run_directory = copy_run("hausa")
    with serve_review(run_directory) as server:
        (run_directory / ".labels.jsonl.partial").mkdir()
        status, text, _ = send_request(server, build_first_answer(server))
        assert (status, server.session.compute_results()["answered"]) == (500, 0)
        assert "not saved" in text


def test_labels_after_restart_and_overwrite_are_retained(tmp_path):
    run_directory = run_hausa(tmp_path)
    with serve_review(run_directory) as server:
        body = build_first_answer(server)
        send_request(server, body | {"answer": "unsure"})
        send_request(server, body)
        assert [row["answer"] for row in read_labels(run_directory)] == [body["answer"]]
    run_hausa(tmp_path, set="quality.min_words=3")
    with serve_review(run_directory) as server:
        page = send_request(server, path=f"/?token={server.token}")[1]
    assert "<b>1</b> of" in page
    assert body["key"] not in page


@pytest.mark.parametrize("run", [run_hausa, run_darija])
def test_review_without_privacy_step_shows_and_saves_only_masked_text(tmp_path, run):
    run_directory = run(tmp_path, skip="privacy")
    session = save_all_answers(run_directory, lambda item: None)
    views = [session.render_view(item.key, -1) for item in session.items] + [
        session.render_view(None, -1)
    ]
    text = "".join(views) + (run_directory / "labels.jsonl").read_text("utf-8")
    assert "<PHONE>" in text
    assert [secret for secret in SECRETS if secret in text] == []


def test_review_with_unusable_run_raises_usage_error(copy_run, tmp_path):
    run_directory = copy_run("thai")
    with pytest.raises(UsageError, match="no finished run"), open_review(tmp_path):
        pass
    with open_review(run_directory) as server:
        with pytest.raises(UsageError, match="Another tsafta review"), open_review(run_directory):
            pass
        with (
            pytest.raises(UsageError, match="port"),
            open_review(copy_run("pairs"), server.server_port),
        ):
            pass
    for content, message in (('{"tsafta_labels": 2}', "newer tsafta"), ("\n{my notes", "Line 2")):
        (run_directory / "labels.jsonl").write_text(content)
        with pytest.raises(UsageError, match=message):
            compute_review_results(run_directory)
    (run_directory / "review.json").write_text('{"format_version": 2}')
    with pytest.raises(UsageError, match="newer tsafta"):
        compute_review_results(run_directory)


def test_wilson_interval_for_known_proportions_matches_reference():
    assert compute_wilson_interval(0.8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert compute_wilson_interval(1, 20) == pytest.approx((0.8389, 1), abs=1e-4)


def count_words(item):
    return len(item.example.texts[0].text.split())


@pytest.mark.parametrize("min_good_words", [3, 5, 9])
def test_results_with_consistent_answers_estimate_precision_and_limit(tmp_path, min_good_words):
    rng = random.Random(0)
    sizes = [rng.randrange(1, 13) for _ in range(300)] + [60] * 900
    clean_records(
        tmp_path,
        [generate_prose(rng, size) for size in sizes],
        only="quality",
        set="quality.min_score=0",
    )
    session = save_all_answers(
        tmp_path / "out", lambda item: "junk" if count_words(item) < min_good_words else "good"
    )
    results = session.compute_results()
    rows = {row["action"]: row for row in results["precision"]}
    removed, kept = [size for size in sizes if size < 5], [size for size in sizes if size >= 5]
    true_precisions = {
        "removed": sum(size < min_good_words for size in removed) / len(removed),
        "kept": sum(size >= min_good_words for size in kept) / len(kept),
    }
    for action, true_precision in true_precisions.items():
        assert (
            rows[action]["low"]
            <= true_precision
            <= rows[action]["high"]
            < rows[action]["low"] + 0.3
        )
    expected = [("quality.min_words", min_good_words)] * (min_good_words != 5)
    assert [
        (suggestion["setting"], suggestion["suggested"]) for suggestion in results["suggestions"]
    ] == expected


def test_precision_with_unanswered_stratum_has_wider_interval(tmp_path):
    rng = random.Random(0)
    texts = [generate_prose(rng, 3) for _ in range(30)] + [
        f"{generate_prose(rng, 6)}\n" * 9 for _ in range(30)
    ]
    clean_records(tmp_path, texts, only="quality")
    session = save_all_answers(
        tmp_path / "out", lambda item: "junk" if count_words(item) == 3 else "unsure"
    )
    (row,) = session.compute_results()["precision"]
    assert (row["records"], row["judged"], row["precision"], row["high"]) == (60, 30, 1, 1)
    assert row["low"] < 0.5


def test_train_language_and_toxicity_with_review_labels_use_them(copy_run, tmp_path):
    run_directory, counter = copy_run("hausa"), iter(range(1000))

    def choose_answer(item):
        if item.question.name == "text":
            kinds = ["good", "good", "toxic"] if item.example.is_kept else ["other_language"]
            return kinds[next(counter) % len(kinds)]
        return None

    save_all_answers(run_directory, choose_answer)
    rows, labels = read_labels(run_directory), run_directory / "labels.jsonl"
    good = [row for row in rows if row["answer"] == "good"]
    assert {(row["lang"], row["toxic"]) for row in good} == {("hau", False)}
    metrics = train_toxicity(labels, out=tmp_path / "toxicity")
    assert metrics["toxic"] == sum(row["answer"] == "toxic" for row in rows)
    assert metrics["rows"] == len(good) + metrics["toxic"]
    # Text that was judged not to be Hausa must not be learned as any language.
    trained_labels = train_language(labels, out=tmp_path / "language", base=None, lang="yor")
    assert list(trained_labels) == ["hau_Latn"]
    labels.write_text(
        labels.read_text("utf-8").replace('"tsafta_labels":1', '"tsafta_labels":2'), "utf-8"
    )
    with pytest.raises(UsageError, match="newer tsafta"):
        train_toxicity(labels, out=tmp_path / "toxicity")


def test_review_of_mine_includes_sentences_and_trains_dialect_model(copy_run, tmp_path):
    run_directory = copy_run("darija")

    def choose_answer(item):
        text = item.example.texts[0].text
        if item.question.name == "dialect" and any(sentence in text for sentence in ARABIC):
            return "partly" if item.example.is_kept else "arb"
        return None

    session = save_all_answers(run_directory, choose_answer)
    sentences = [
        json.loads(line)["text"]
        for line in (run_directory / "sample.jsonl").read_bytes().splitlines()
    ]
    assert {*sentences} <= {
        row["text"] for row in read_labels(run_directory) if row["variety"] == "ary"
    }
    sentence_row = next(
        row for row in session.compute_results()["precision"] if row["action"] == "found"
    )
    assert sentence_row["judged"] == len(sentences) > 0
    metrics = train_dialect(run_directory / "labels.jsonl", out=tmp_path / "model", variety="arz")
    assert metrics["rows"].keys() == {"ary", "arb"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_review_command_on_interrupt_prints_link_and_results(copy_run):
    run_directory = copy_run("pairs")
    save_all_answers(run_directory, lambda item: None)
    command = [sys.executable, "-m", "tsafta", "review", str(run_directory)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        link = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    assert link.startswith("http://127.0.0.1:")
    assert process.returncode == 0
    assert "entities" in output
    assert "4 of 4 have an answer" in output
    assert Path(
        json.loads(run_command("review", run_directory, "--json").stdout)["labels"]
    ).exists()
