"""Credentials in URLs reach no output file and no message."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA, clean_records, run_command, write_jsonl

from tsafta.errors import UsageError
from tsafta.redaction import redact_message, redact_url, strip_credentials

SECRET = "Sirri"


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def get_url(tmp_path):
    """Serve `tmp_path`, and return a function from a file name to a URL with credentials."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        port = server.server_port
        yield lambda name: f"http://amina:{SECRET}1@127.0.0.1:{port}/{name}?key={SECRET}2"
        server.shutdown()


def find_leaking_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    assert paths
    return [path.name for path in paths if SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://u:Sirri@host.example/a.jsonl?sig=Sirri#Sirri", "https://host.example/a.jsonl"),
        ("HTTPS://host.example?Sirri", "HTTPS://host.example"),
        ("https://Sirri@host.example:8443/@amina", "https://host.example:8443/@amina"),
        ("https://u:Si/r?r#i@host.example/a", "https://host.example/a"),
        ("https://host.example/a?mail=u:Sirri@b.example", "https://host.example/a"),
        ("s3://key:Sirri/Sirri@bucket/part-?.jsonl", "s3://bucket/part-?.jsonl"),
        ("az://container/a.jsonl?sv=1&sig=Sirri", "az://container/a.jsonl"),
        ("sc://host.example:443/;token=Sirri", "sc://host.example:443/"),
        (
            "zip://a::https://u:Sirri@host.example/a.zip?Sirri",
            "zip://a::https://host.example/a.zip",
        ),
        ("host.example/export?key=Sirri", "host.example/export"),
    ],
)
def test_strip_credentials_url_keeps_host_and_path(url, expected):
    assert strip_credentials(url, is_url=True) == expected


@pytest.mark.parametrize(
    "value",
    ["data/a?b=c.jsonl", "hf://datasets/a/b@main/c", "tcp://[::1]:8786", "s3://b/lang=hau/?.jsonl"],
)
def test_redact_url_without_credentials_is_unchanged(value):
    assert redact_url(value) == value


@given(*[st.text("aZ0%&=+-_.~!$:@/?#;", max_size=6)] * 2)
def test_redact_message_any_password_and_query_is_removed(password, query):
    url = f"https://amina:{SECRET}{password.replace('@', '%40')}{SECRET}@host.example/a?{query}{SECRET}"
    message = redact_message(f"Cannot read {url}: status 403.")
    assert message == "Cannot read https://<REDACTED>@host.example/a?<REDACTED>: status 403."
    assert redact_message(message) == message


def test_clean_url_settings_leak_into_no_file(tmp_path, get_url):
    write_jsonl(tmp_path / "test.jsonl", HAUSA[:1])
    (tmp_path / "domains.txt").write_text("spam.example")
    (tmp_path / "sources.toml").write_text(
        f'[[source]]\nname = "Labarai, {get_url("a")}"\n'
        f'url = "https://u:{SECRET}@labarai.example/export?key={SECRET}"\n'
    )
    settings = {
        "leakage.exclude": [get_url("test.jsonl")],
        "sources.manifest": get_url("sources.toml"),
        "sources.exclude_domains": get_url("domains.txt"),
        "run.address": f"sc://127.0.0.1/;token={SECRET}",
    }
    kept, removed, _ = clean_records(tmp_path, HAUSA, set=settings)
    assert [record["reason"] for record in removed] == ["contaminated"]
    assert kept[0]["source_url"] == "https://labarai.example/export"
    assert find_leaking_files(tmp_path / "out") == []
    with pytest.raises(UsageError, match="Give the full URL again"):
        clean_records(tmp_path, HAUSA, config=tmp_path / "out/report.json")
    assert (
        clean_records(tmp_path, HAUSA, config=tmp_path / "out/report.json", set=settings)[0] == kept
    )


@pytest.mark.parametrize(
    "setting",
    [
        "leakage.exclude",
        "sources.manifest",
        "sources.exclude_domains",
        "language.model",
        "run.reuse",
        "run.workers",
    ],
)
def test_clean_bad_url_setting_raises_without_credentials(tmp_path, get_url, setting):
    with pytest.raises(UsageError) as error:
        clean_records(tmp_path, HAUSA, set={setting: get_url("missing.txt")})
    assert "missing.txt" in str(error.value) and SECRET not in str(error.value)


def test_command_bad_config_url_prints_no_credentials(tmp_path, get_url):
    path = write_jsonl(tmp_path / "in.jsonl", HAUSA)
    result = run_command("clean", path, "--out", tmp_path / "out", "--config", get_url("a.toml"))
    assert result.returncode == 2 and "a.toml" in result.stderr and SECRET not in result.stderr
