"""The manual's `sh` and `python` blocks run, and its links resolve.

A command that needs a server or a cluster is in a `console` block, which is not run.
"""

import doctest
import gzip
import os
import random
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import HAUSA, ROOT, generate_prose, write_jsonl

import tsafta

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
SETUP_COMMAND = re.compile(r"pip install|uv pip|-m benchmarks|scripts/|\.ci/run")


def find_code_blocks(page):
    blocks = re.findall(r"^```(sh|python|pycon)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(kind, code) for kind, code in blocks if not SETUP_COMMAND.search(code)]


def write_sample_inputs(directory):
    """Write the input files that the manual's commands name."""
    rng = random.Random(0)
    shutil.copytree(ROOT / "examples", directory / "examples")
    texts = [generate_prose(rng, 20) for _ in range(40)]
    for name in ("crawl", "news", "good", "comments", "books", "data/wiki"):
        write_jsonl(directory / f"{name}.jsonl", HAUSA)
    write_jsonl(directory / "krio.jsonl", [{"text": text, "lang": "kri"} for text in texts])
    write_jsonl(directory / "posts.jsonl", [{"text": text, "variety": "aeb"} for text in texts])
    labelled = [{"text": text + " blorg" * (n % 2), "toxic": n % 2} for n, text in enumerate(texts)]
    write_jsonl(directory / "labelled.jsonl", labelled)
    for name in ("krio.txt", "flores-dev.txt"):
        (directory / name).write_text("\n".join(texts), "utf-8")
    write_jsonl(directory / "mafand-test.json", HAUSA[:1])
    (directory / "pages").mkdir()
    (directory / "pages/one.html").write_text(f"<meta charset=utf-8><p>{HAUSA[0]}</p>", "utf-8")
    (directory / "survey.csv.gz").write_bytes(gzip.compress(f'text\n"{HAUSA[1]}"\n'.encode()))
    (directory / "sources.toml").write_text('[[source]]\nfiles = "wiki*.jsonl"\nname = "Wiki"\n')


@pytest.mark.skipif(not shutil.which("bash"), reason="the commands are for bash")
@pytest.mark.parametrize(
    "page", [*filter(find_code_blocks, PAGES)], ids=lambda page: f"{page.parent.name}/{page.name}"
)
def test_manual_code_blocks_run(page, tmp_path, monkeypatch):
    write_sample_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"tsafta": tsafta}
    for kind, code in find_code_blocks(page):
        if kind == "sh":
            process = subprocess.run(["bash", "-ec", code], capture_output=True, encoding="utf-8")
            assert process.returncode == 0, code + process.stderr
        elif kind == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(session).failed == 0
        else:
            exec(code, names)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_manual_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_readme_links_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [
        page for page in PAGES[2:] if f"({page.relative_to(ROOT).as_posix()})" not in readme
    ] == []


def test_reference_pages_match_code():
    for name, page in runpy.run_path(ROOT / "scripts/write_reference.py")["render_pages"]().items():
        assert (ROOT / "docs/reference" / name).read_text("utf-8") == page, (
            "run scripts/write_reference.py"
        )


def test_architecture_filter_matches_example_file():
    source = (ROOT / "examples/shouting.py").read_text("utf-8")
    assert source in (ROOT / "docs/architecture.md").read_text("utf-8")
