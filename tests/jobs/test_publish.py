import json
import os
import shutil
from collections import Counter
from itertools import count

import pytest
from huggingface_hub import DatasetCard, constants
from loopback_hub import MAIN, Repository, environment_for, loopback_hub
from support import HAUSA, ROOT, run_command

import tsafta
from tsafta.hub.retries import MAX_RETRIES
from tsafta.hub.upload import assign_dataset_paths

REPO = "amina/labarai"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr("tsafta.hub.merging.MAX_FILE_BYTES", 0)  # upload each part as it is
    with loopback_hub() as server:
        for name, value in environment_for(server, tmp_path / "home").items():
            monkeypatch.setenv(name, value)
        # The client has read these from the environment already.
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server


def create_run(directory, *licences, **options):
    records = [
        {"text": text, "license": licence} for text, licence in zip(HAUSA, licences, strict=False)
    ]
    out, options = directory / "run", {"only": "sources,privacy", **options}
    tsafta.clean(
        [*records, {"title": "Babu"}], "hau", out=out, workers=1, overwrite=True, **options
    )
    return out


def test_publish_default_uploads_card_and_kept_files_privately(tmp_path, hub):
    out = create_run(tmp_path, "CC BY 4.0", format="parquet")
    (out / "kept/notes.txt").write_text("mine")
    result = run_command("publish", out, "--repo", REPO)
    assert result.returncode == 0 and f"privately at {hub.url}/datasets/{REPO}" in result.stdout
    names = ["README.md", "kept/part-00000.parquet"]
    assert hub.repos[REPO].files == {name: (out / name).read_bytes() for name in names}
    assert hub.repos[REPO].private


@pytest.mark.parametrize(
    "licences",
    [
        [None],
        ["MIT", "© 2024 Labarai"],
        ["CC BY-ND 4.0"],
        ["ODC-By"],
        ["CC BY-SA 4.0", "CC BY-NC 4.0"],
    ],
)
def test_publish_public_restricted_licence_refuses(tmp_path, hub, licences):
    out = create_run(tmp_path, *licences)
    for default_licence in (None, "CC0") if licences[0] else (None,):
        with pytest.raises(tsafta.UsageError, match="cannot be made public"):
            tsafta.publish(out, REPO, public=True, license=default_licence)
    assert hub.requests == []
    tsafta.publish(out, REPO)
    assert hub.repos[REPO].private


def test_publish_public_without_sources_step_uses_record_licences(tmp_path, hub):
    out = create_run(tmp_path, None, "All rights reserved", only="privacy", format="csv")
    with pytest.raises(tsafta.UsageError, match="all rights reserved"):
        tsafta.publish(out, REPO, public=True, license="CC0")


def test_publish_public_with_license_preserves_card_edits(tmp_path, hub):
    out = create_run(tmp_path, None, "MIT")
    tsafta.publish(out, REPO)
    (out / "README.md").write_text((out / "README.md").read_text() + "\n## Thanks\n\nTo Amina.\n")
    tsafta.publish(out, REPO, public=True, license="cc by 4.0")
    card = DatasetCard(hub.repos[REPO].files["README.md"].decode())
    assert not hub.repos[REPO].private
    assert sorted(card.data.license) == ["cc-by-4.0", "mit"] and card.data.language == ["ha"]
    assert "To Amina." in card.text and "unknown" not in card.content


def test_publish_visibility_mismatch_refuses(tmp_path, hub):
    tsafta.publish(create_run(tmp_path, "All rights reserved"), REPO)
    out = create_run(tmp_path, "CC0")
    with pytest.raises(tsafta.UsageError, match="would expose"):
        tsafta.publish(out, REPO, public=True)
    tsafta.publish(out, "amina/open", public=True)
    with pytest.raises(tsafta.UsageError, match="is public"):
        tsafta.publish(create_run(tmp_path, None), "amina/open")
    assert [(repo.private, len(repo.refs[MAIN].list_history())) for repo in hub.repos.values()] == [
        (True, 2),
        (False, 2),
    ]


def test_publish_second_run_replaces_stale_parts(tmp_path, hub, monkeypatch):
    monkeypatch.setattr("tsafta.hub.upload.MAX_COMMIT_FILES", 3)
    tsafta.publish(create_run(tmp_path, *["CC0"] * 8, set={"run.shard_bytes": 200}), REPO)
    assert len(hub.repos[REPO].files) > 3
    hub.repos[REPO].add_commit({"LICENSE": b"theirs"})
    tsafta.publish(create_run(tmp_path, "CC0"), REPO)
    assert set(hub.repos[REPO].files) == {"README.md", "LICENSE", "kept/part-00000.jsonl"}


def test_publish_request_failure_reports_one_message(tmp_path, hub):
    out = create_run(tmp_path, "CC0")
    result = run_command("publish", out, "--repo", REPO, env=os.environ | {"HF_TOKEN": "hf_wrong"})
    assert result.returncode == 2 and "hf auth login" in result.stderr
    assert "Traceback" not in result.stderr and "hf_wrong" not in result.stderr
    hub.get_failure = lambda path: (500, {}) if "/commit/" in path else None
    with pytest.raises(tsafta.TsaftaError, match="Repeating it is safe"):
        tsafta.publish(out, REPO)


def test_publish_invalid_arguments_send_no_request(tmp_path, hub):
    out = create_run(tmp_path, "CC0")
    assert tsafta.publish(out, REPO, dry_run=True)["files"] == [
        "README.md",
        "kept/part-00000.jsonl",
    ]
    for directory, repo, message in [
        (out, "labarai", "OWNER/NAME"),
        (out, "a/b/c", "--repo"),
        (tmp_path, REPO, "finished run"),
    ]:
        with pytest.raises(tsafta.UsageError, match=message):
            tsafta.publish(directory, repo)
    report = json.loads((out / "report.json").read_text())
    (out / "report.json").write_text(json.dumps(report | {"format_version": 99}))
    with pytest.raises(tsafta.UsageError, match="newer tsafta"):
        tsafta.publish(out, REPO)
    assert hub.requests == []


PART = "kept/part-00000.jsonl"
LEGACY_TITLE = "Publish tsafta run 0123456789abcdef"
LEGACY_REDISTRIBUTABLE_TITLE = f"{LEGACY_TITLE}, which may be passed on"


@pytest.fixture(scope="module")
def free_run(tmp_path_factory):
    return create_run(tmp_path_factory.mktemp("free"), "CC0")


@pytest.fixture(scope="module")
def sharded_run(tmp_path_factory):
    return create_run(
        tmp_path_factory.mktemp("sharded"), *["CC0"] * 8, set={"run.shard_bytes": 200}
    )


@pytest.fixture
def private_repo(hub):
    return hub.repos.setdefault(REPO, Repository(private=True))


@pytest.fixture
def delays(monkeypatch):
    recorded = []
    monkeypatch.setattr("tsafta.hub.retries.sleep", recorded.append)
    return recorded


def assert_stays_private(run_directory, repo, message=PART):
    refs = dict(repo.refs)
    with pytest.raises(tsafta.UsageError, match=f"would expose.*{message}"):
        tsafta.publish(run_directory, REPO, public=True)
    assert repo.private and repo.refs == refs


def read_parts(run_directory):
    return {f"kept/{path.name}": path.read_bytes() for path in run_directory.glob("kept/part-*")}


def select_parts(repo):
    return {name: content for name, content in repo.files.items() if "part-" in name}


@pytest.mark.parametrize("title", ["Squash", LEGACY_REDISTRIBUTABLE_TITLE])
def test_publish_public_squashed_private_files_refuses(free_run, private_repo, title):
    private_repo.add_commit({PART: b"private", "raw/chats.txt": b"private too"})
    private_repo.squash_history(title)
    assert_stays_private(free_run, private_repo)


@pytest.mark.parametrize(
    "ref", [MAIN, "refs/heads/draft", "refs/tags/v1", "refs/pr/7", "refs/convert/parquet"]
)
def test_publish_public_deleted_file_on_any_ref_refuses(free_run, private_repo, ref):
    private_repo.add_commit({PART: b"private"}, ref=ref)
    private_repo.add_commit({PART: None}, ref=ref)
    assert_stays_private(free_run, private_repo, ref)


def test_publish_public_file_inherited_by_own_commit_refuses(free_run, private_repo):
    private_repo.add_commit({"raw/chats.txt": b"private"})
    private_repo.squash_history()
    tsafta.publish(free_run, REPO)
    assert_stays_private(free_run, private_repo, "raw/chats.txt")


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_publish_public_squashed_same_files_succeeds(tmp_path, private_repo, format):
    out = create_run(tmp_path, "CC0", format=format)
    tsafta.publish(out, REPO)
    private_repo.squash_history()
    tsafta.publish(out, REPO, public=True)
    assert not private_repo.private


def test_publish_public_part_edited_since_private_upload_refuses(tmp_path, private_repo):
    out = create_run(tmp_path, None, None)
    tsafta.publish(out, REPO)
    (out / PART).write_bytes((out / PART).read_bytes().splitlines(keepends=True)[0])
    with pytest.raises(tsafta.UsageError, match=f"would expose '{PART}'"):
        tsafta.publish(out, REPO, public=True, license="CC0")


def test_publish_public_legacy_titles_decide(free_run, private_repo):
    private_repo.add_commit({PART: b"free", "README.md": b"card"}, LEGACY_REDISTRIBUTABLE_TITLE)
    private_repo.add_commit({PART: b"private"}, LEGACY_TITLE, ref="refs/heads/other")
    assert_stays_private(free_run, private_repo, "refs/heads/other")
    del private_repo.refs["refs/heads/other"]
    tsafta.publish(free_run, REPO, public=True)
    assert not private_repo.private and select_parts(private_repo) == read_parts(free_run)


def test_publish_public_merged_upload_ignores_titles(
    free_run, sharded_run, private_repo, monkeypatch
):
    monkeypatch.setattr("tsafta.hub.upload.MAX_COMMIT_FILES", 3)
    tsafta.publish(sharded_run, REPO)
    for commit in private_repo.refs["refs/pr/1"].list_history():
        commit.title = "Reworded"
    tsafta.publish(free_run, REPO, public=True)
    assert not private_repo.private


@pytest.mark.parametrize(
    ("status", "headers", "expected_delay"),
    [
        (429, {"RateLimit": '"api";r=0;t=55'}, 56),
        (429, {"RateLimit": '"api";r=400;t=55', "Retry-After": "1800"}, 1801),
        (429, {"RateLimit": '"api";r=400;t=55'}, 10),
        (504, {}, 10),
    ],
)
def test_publish_transient_error_retries_after_stated_delay(
    sharded_run, hub, delays, monkeypatch, status, headers, expected_delay
):
    monkeypatch.setattr("tsafta.hub.upload.MAX_COMMIT_FILES", 3)
    failures = {
        "/api/repos/create": (status, headers),
        f"/api/datasets/{REPO}/commit/refs/pr/1": (status, headers),
        f"/api/datasets/{REPO}/discussions/1/merge": (status, headers),
    }
    hub.get_failure = lambda path: failures.pop(path, None)
    tsafta.publish(sharded_run, REPO, public=True)
    assert delays == [expected_delay] * 3
    assert select_parts(hub.repos[REPO]) == read_parts(sharded_run)


@pytest.mark.parametrize("successful_commit_count", [0, 1, 2])
def test_publish_persistent_rate_limit_leaves_main_unchanged(
    free_run, sharded_run, hub, delays, monkeypatch, successful_commit_count
):
    monkeypatch.setattr("tsafta.hub.upload.MAX_COMMIT_FILES", 2)
    tsafta.publish(free_run, REPO, public=True)
    repo, commit_index = hub.repos[REPO], count()
    previous_head = repo.refs[MAIN]
    hub.get_failure = lambda path: (
        "/commit/" in path and next(commit_index) >= successful_commit_count and (429, {})
    )
    with pytest.raises(tsafta.TsaftaError, match="429"):
        tsafta.publish(sharded_run, REPO, public=True)
    assert repo.refs[MAIN] is previous_head
    assert len(delays) == MAX_RETRIES[429] and sum(delays) > 3600
    hub.get_failure = lambda path: None
    tsafta.publish(sharded_run, REPO, public=True)
    assert repo.refs[MAIN].parent is previous_head
    assert select_parts(repo) == read_parts(sharded_run)


def test_publish_too_many_parts_uses_subdirectories(
    tmp_path, free_run, sharded_run, hub, monkeypatch
):
    datasets = pytest.importorskip("datasets")
    hub.max_directory_entries = 4
    assert len(read_parts(sharded_run)) > 4
    monkeypatch.setattr("tsafta.hub.upload.MAX_DIRECTORY_ENTRIES", 4)
    monkeypatch.setattr("tsafta.hub.upload.SUBDIRECTORY_FILE_COUNT", 3)
    tsafta.publish(sharded_run, REPO)
    for name, content in hub.repos[REPO].files.items():
        (path := tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    loaded = datasets.load_dataset(str(tmp_path / "clone"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded["train"]["text"]) == HAUSA
    hub.max_directory_entries = 5
    tsafta.publish(free_run, REPO)
    assert select_parts(hub.repos[REPO]) == read_parts(free_run)


@pytest.mark.parametrize("part_count", [9_900, 10_001, 120_000])
def test_assign_dataset_paths_any_count_keeps_order_and_limit(part_count):
    files = {f"kept/part-{index:06}.jsonl": index for index in range(part_count)}
    assigned = assign_dataset_paths(files)
    assert [assigned[name] for name in sorted(assigned)] == list(range(part_count))
    assert max(Counter(map(os.path.dirname, assigned)).values()) < 10_000


def test_publish_invalid_front_matter_raises_usage_error(tmp_path, hub):
    out = create_run(tmp_path, None)
    (out / "README.md").write_text("---\ntags: [a\n---\n")
    with pytest.raises(tsafta.UsageError, match="not valid YAML"):
        tsafta.publish(out, REPO, license="CC0")


def load_uploaded_dataset(repo, directory, *arguments):
    datasets = pytest.importorskip("datasets")
    for name, content in repo.files.items():
        (path := directory / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    cache_directory = str(directory / "cache")
    return datasets.load_dataset(str(directory / "clone"), *arguments, cache_dir=cache_directory)


def create_split(run_directory, **options):
    out = run_directory.parent / "splits"
    tsafta.split(run_directory, out=out, dev=0.33, test=0.33, workers=1, overwrite=True, **options)
    return out


@pytest.mark.parametrize(
    ("format", "compression"),
    [("jsonl", "none"), ("jsonl", "zstd"), ("csv", "gzip"), ("parquet", "none")],
)
def test_publish_small_parts_are_merged_reproducibly(
    tmp_path, hub, monkeypatch, format, compression
):
    settings = {"run.shard_bytes": 200, "output.compression": compression}
    out = create_run(tmp_path, *["CC0"] * 8, format=format, set=settings)
    sizes = list(map(len, read_parts(out).values()))
    monkeypatch.setattr("tsafta.hub.merging.MAX_FILE_BYTES", sum(sizes) - 1)
    result = tsafta.publish(out, REPO)
    repo = hub.repos[REPO]
    assert len(sizes) > 3 and len(select_parts(repo)) == 2
    assert sorted(result["files"]) == sorted(repo.files)
    assert list(load_uploaded_dataset(repo, tmp_path)["train"]["text"]) == HAUSA
    repo.squash_history()  # so only equal content allows `public`
    tsafta.publish(out, REPO, public=True)
    assert not repo.private


def test_publish_split_replaces_run_with_hub_splits(tmp_path, hub):
    run_directory = create_run(tmp_path, *["CC0"] * 8)
    tsafta.publish(run_directory, REPO, public=True)
    out = create_split(run_directory)
    tsafta.publish(out, REPO, public=True)
    assert {os.path.dirname(name) for name in hub.repos[REPO].files} == {"", "train", "dev", "test"}  # noqa: PTH120
    loaded = load_uploaded_dataset(hub.repos[REPO], tmp_path)
    counts = json.loads((out / "report.json").read_text())["split"]
    assert loaded.num_rows == {
        "train": counts["train"],
        "validation": counts["dev"],
        "test": counts["test"],
    }
    card = DatasetCard(hub.repos[REPO].files["README.md"].decode())
    assert (card.data.license, card.data.language) == ("cc0-1.0", ["ha"])


@pytest.mark.parametrize("licences", [[None], ["CC BY-ND 4.0"], ["CC BY-SA 4.0", "CC BY-NC 4.0"]])
def test_publish_public_split_restricted_licence_refuses(tmp_path, hub, licences):
    with pytest.raises(tsafta.UsageError, match="cannot be made public"):
        tsafta.publish(create_split(create_run(tmp_path, *licences)), REPO, public=True)
    assert hub.requests == []


def test_publish_public_split_of_fineweb_run_ignores_default_licence(tmp_path, hub):
    run_directory = create_run(tmp_path, None, None)
    path = run_directory / "report.json"
    path.write_text(path.read_text().replace("not described", "FineWeb-2"))
    with pytest.raises(tsafta.UsageError, match="ODC-By"):
        tsafta.publish(create_split(run_directory), REPO, public=True, license="CC0")


def test_publish_unmasked_split_warns(tmp_path, caplog):
    out = create_split(create_run(tmp_path, "CC0", only="sources"))
    caplog.clear()
    tsafta.publish(out, REPO, dry_run=True)
    assert "not masked" in caplog.text


def test_publish_split_by_language_has_one_config_for_each(tmp_path, hub):
    english = [
        f"The farmers of the {region} said that the rain came early this year, and they hope so."
        for region in ("north", "south")
    ]
    options = {"only": "language,privacy", "workers": 1}
    tsafta.clean([*HAUSA, *english], "auto", out=tmp_path / "run", **options)
    tsafta.publish(tmp_path / "run", REPO)
    assert any(name.startswith("kept/eng_Latn/part-") for name in hub.repos[REPO].files)
    tsafta.publish(create_split(tmp_path / "run"), REPO)
    assert not any(name.startswith("kept/") for name in hub.repos[REPO].files)
    for config_name, expected in [("default", HAUSA + english), ("eng_Latn", english)]:
        loaded = load_uploaded_dataset(hub.repos[REPO], tmp_path, config_name)
        assert {text for split in loaded.values() for text in split["text"]} == set(expected)


def test_example_notebook_publishes_three_splits(tmp_path, hub, monkeypatch):
    datasets = pytest.importorskip("datasets")
    pytest.importorskip("pandas")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "notebook-cache")
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/hausa-dirty.jsonl", tmp_path)
    notebook, namespace = json.loads((ROOT / "examples/frame_to_splits.ipynb").read_bytes()), {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    loaded = load_uploaded_dataset(hub.repos["your-name/hausa-news"], tmp_path)
    assert list(loaded) == ["train", "validation", "test"]
    texts = [text for split in loaded.values() for text in split["text"]]
    assert sorted(texts) == sorted(namespace["result"].kept["text"])


def test_publish_pairs_as_lines_merges_both_sides_alike(tmp_path, hub, monkeypatch):
    pairs = [{"source": f"Sentence {index}.", "target": text} for index, text in enumerate(HAUSA)]
    options = {"only": "privacy", "format": "lines", "set": {"run.shard_bytes": 200}, "workers": 1}
    tsafta.audit(pairs, source_lang="eng", target_lang="hau", out=tmp_path / "run", **options)
    monkeypatch.setattr("tsafta.hub.merging.MAX_FILE_BYTES", 1000)
    tsafta.publish(tmp_path / "run", REPO)
    line_counts = {
        (name.partition(".")[0], content.count(b"\n") - name.endswith(".tsv"))
        for name, content in select_parts(hub.repos[REPO]).items()
    }
    assert sum(count for _, count in line_counts) == len(pairs) > len(line_counts) > 1
    assert len(select_parts(hub.repos[REPO])) == 3 * len(line_counts)
    tsafta.publish(create_split(tmp_path / "run"), REPO)
    card = DatasetCard(hub.repos[REPO].files["README.md"].decode())
    assert (card.data.language, card.data.task_categories) == (["en", "ha"], ["translation"])
    assert sum(load_uploaded_dataset(hub.repos[REPO], tmp_path).num_rows.values()) == len(pairs)
