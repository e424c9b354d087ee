"""Input, work files and output on SeaweedFS, a real S3-compatible server, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import fsspec
import psutil
import pytest
from support import HAUSA, read_output_bytes, write_dirty_corpus, write_jsonl

import tsafta
from tsafta.errors import TsaftaError, UsageError
from tsafta.runtime import lock
from tsafta.runtime.storage import Storage

pytest.importorskip("s3fs")
pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS's `weed` on PATH")
SMALL_SHARDS = "run.shard_bytes=15000"
# What the user `limited` may do, by bucket: the actions, the key pattern and the condition.
PREFIX_CONDITION = {"Condition": {"StringLike": {"s3:prefix": ["team/*"]}}}
# SeaweedFS matches the prefix of a listing against the key pattern, and AWS against the condition.
READ_WRITE_ACTIONS = ["s3:ListBucket", "s3:GetObject", "s3:PutObject"]
POLICIES = {
    "no-delete": [(["s3:ListBucket"], "", {}), (READ_WRITE_ACTIONS, "/*", {})],
    "prefix": [
        (["s3:ListBucket"], "", PREFIX_CONDITION),
        ([*READ_WRITE_ACTIONS, "s3:DeleteObject"], "/team/*", {}),
    ],
}


def write_identities(path):
    """Each user's access key and secret key equal its name."""
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": name}], "actions": actions}
        for name, actions in {"tests": ["Admin"], "limited": []}.items()
    ]
    path.write_text(json.dumps({"identities": identities}))
    return path


def create_restricted_buckets(filesystem):
    for bucket, rules in POLICIES.items():
        statements = [
            {
                "Effect": "Allow",
                "Principal": "*",
                "Action": actions,
                "Resource": f"arn:aws:s3:::{bucket}{keys}",
                **condition,
            }
            for actions, keys, condition in rules
        ]
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        filesystem.mkdir(bucket)
        filesystem.call_s3("put_bucket_policy", Bucket=bucket, Policy=policy)


def find_free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    parts = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(parts, find_free_ports(len(parts)), strict=True))
    directory = tmp_path_factory.mktemp("store")
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={directory}"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=50", "-master.telemetry=false"]
    command += ["-s3.port.iceberg=0", f"-s3.config={write_identities(directory / 'users.json')}"]
    command += [f"-{part}={port}" for part, port in ports.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", "tests")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "tests")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = psutil.Popen(
            command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                        break
                time.sleep(0.2)
            filesystem = fsspec.filesystem("s3")
            filesystem.mkdir("corpus")
            create_restricted_buckets(filesystem)
            yield filesystem
        finally:
            server.kill()
            server.wait()


@pytest.fixture
def switch_user(store, monkeypatch):
    """Set the credentials of the clients that are created next; None removes them."""

    def set_credentials(name):
        for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(variable, name or "")
        type(store).clear_instance_cache()

    for variable in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(variable, os.devnull)
    yield set_credentials
    type(store).clear_instance_cache()


def clean_to(url, tmp_path, records=HAUSA, **options):
    source = write_jsonl(tmp_path / "in.jsonl", records)
    return tsafta.clean(source, "hau", out=url, workers=1, **options)


def test_output_mistyped_bucket_is_not_created(store, tmp_path):
    with pytest.raises(UsageError, match=r"--out s3://corpsu/run.*bucket does not exist"):
        clean_to("s3://corpsu/run", tmp_path)
    assert store.ls("", refresh=True) == ["corpus", *POLICIES]


def test_output_without_delete_permission_is_refused_before_any_write(store, switch_user, tmp_path):
    switch_user("limited")
    with pytest.raises(UsageError, match="Cannot delete the work files"):
        clean_to("s3://no-delete/run", tmp_path)
    assert not store.find("no-delete/run")


@pytest.mark.parametrize("name", ["directory", "directory/file"])
def test_storage_delete_without_permission_raises(store, switch_user, monkeypatch, name):
    async def ignore_key_errors(*_):
        return []

    # AWS answers a denied bulk delete with status 200 and per-key errors; SeaweedFS with 403.
    monkeypatch.setattr(type(store), "_bulk_delete", ignore_key_errors)
    switch_user("limited")
    storage = Storage.from_url("s3://no-delete/protected")
    storage.write("directory/file", b"text")
    assert storage.exists(name)
    with pytest.raises(PermissionError, match="Cannot delete"):
        storage.delete(name)


@pytest.mark.parametrize("prefix", ["team/run", "team"])
def test_output_credentials_limited_to_prefix_succeeds(store, switch_user, tmp_path, prefix):
    switch_user("limited")
    with pytest.raises(PermissionError):
        fsspec.filesystem("s3").ls("prefix")
    clean_to(f"s3://prefix/{prefix}", tmp_path, overwrite=True, set="run.shard_bytes=600")
    store.pipe_file(f"prefix/{prefix}/README.md", b"mine")
    report = clean_to(f"s3://prefix/{prefix}", tmp_path, HAUSA[:1], overwrite=True)
    names = [*report["files"], "report.json", "backup-1/README.md"]
    assert store.find(f"prefix/{prefix}") == sorted(f"prefix/{prefix}/{name}" for name in names)
    assert store.cat_file(f"prefix/{prefix}/backup-1/README.md") == b"mine"
    store.rm(f"prefix/{prefix}", recursive=True)


@pytest.mark.parametrize("option", ["inputs", "out", "reuse", "exclude", "sources"])
@pytest.mark.parametrize("fault", ["no credentials", "unknown user", "no s3fs"])
def test_s3_url_unusable_client_raises_usage_error(
    switch_user, tmp_path, monkeypatch, option, fault
):
    switch_user("unknown" if fault == "unknown user" else None)
    if fault == "no s3fs":
        monkeypatch.setitem(sys.modules, "s3fs", None)
        monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3")
    options = {"inputs": write_jsonl(tmp_path / "in.jsonl", HAUSA), "out": tmp_path / "out"}
    with pytest.raises(UsageError, match="s3://corpus/data"):
        tsafta.clean(lang="hau", workers=1, **options | {option: "s3://corpus/data"})


def test_output_client_error_during_run_raises_plain_error(store, tmp_path, monkeypatch):
    from botocore.exceptions import EndpointConnectionError

    def drop_connection(*_):
        raise EndpointConnectionError(endpoint_url="loopback")

    monkeypatch.setattr(Storage, "write_table", drop_connection)
    with pytest.raises(TsaftaError, match="request to S3 failed"):
        clean_to("s3://corpus/dropped", tmp_path)


def test_run_on_object_store_after_interruption_matches_local_run(store, tmp_path, monkeypatch):
    source = write_dirty_corpus(tmp_path / "in.jsonl", 100)
    store.put_file(str(source), "corpus/raw/in.jsonl")
    tsafta.clean(source, "hau", out=tmp_path / "local", workers=1, set=SMALL_SHARDS)

    def clean_remote_input(**options):
        return tsafta.clean(
            "s3://corpus/raw", "hau", out="s3://corpus/run", set=SMALL_SHARDS, **options
        )

    def drop_connection(storage, name, *arguments):
        if name == "state-1/1":
            raise ConnectionResetError("Connection reset by peer")
        write_table(storage, name, *arguments)

    write_table = Storage.write_table
    with monkeypatch.context() as patch, pytest.raises(ConnectionResetError):
        patch.setattr(Storage, "write_table", drop_connection)
        clean_remote_input(workers=1)
    assert not store.exists("corpus/run/report.json")

    report = clean_remote_input(workers=2)
    store.invalidate_cache()
    assert store.find("corpus/run") == sorted(
        f"corpus/run/{name}" for name in [*report["files"], "report.json"]
    )
    # A remote file has other shard boundaries.
    stored = [store.cat_file(path) for path in store.glob("corpus/run/*/part-*")]
    assert b"".join(stored) == b"".join(read_output_bytes(tmp_path / "local").values())
    with pytest.raises(UsageError, match="--overwrite"):
        clean_remote_input(workers=1)


def test_lease_held_is_refused_and_expired_is_acquired(store, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.5)
    directory = Storage.from_url("s3://corpus/shared")
    with (
        lock.lock_directory(directory),
        pytest.raises(lock.LockHeldError),
        lock.lock_directory(directory),
    ):
        pass
    directory.write(lock.LOCK_FILE, b"left by a run that was killed")
    with lock.lock_directory(directory):
        assert directory.read(lock.LOCK_FILE) != b"left by a run that was killed"
    assert not directory.exists(lock.LOCK_FILE)
