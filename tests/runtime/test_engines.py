"""Every engine writes the same bytes."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from pairs import PAIRS, write_pairs
from support import HAUSA, ROOT, read_output_bytes, write_dirty_corpus, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.runtime.executors import open_executor

SMALL_SHARDS = "run.shard_bytes=15000"
CRAWL = [
    "واش نتا مزيان؟ أنا ما كنعرفش علاش ما جيتيش البارح، كنا كنتسناوك بزاف.",
    "دابا غادي نمشي للسوق باش نشري شوية ديال الخضرة حيت ما بقى والو فالدار.",
    "wach nta mzyan? ana makan3refch 3lach majitich lbareh, kna kantsennawk bzaf",
    "أعلنت وزارة التعليم أن العام الدراسي الجديد سيبدأ في مطلع الشهر المقبل.",
    "Le ministère a annoncé que la rentrée scolaire aura lieu au début du mois prochain.",
    *HAUSA,
]


def clean(directory, out, **options):
    step = ROOT / "examples/shouting.py"
    return tsafta.clean(
        directory / "in.jsonl", "hau", out=out, set=SMALL_SHARDS, step=step, **options
    )


def audit(directory, out, **options):
    return tsafta.audit(
        directory / "pairs.jsonl", "eng", "hau", out=out, set=SMALL_SHARDS, **options
    )


def mine(directory, out, **options):
    return tsafta.mine(directory / "crawl.jsonl", "ary", out=out, set=SMALL_SHARDS, **options)


JOBS = [clean, audit, mine]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A directory with the inputs and, under each job's name, the output of one worker."""
    directory = tmp_path_factory.mktemp("inputs")
    write_dirty_corpus(directory / "in.jsonl", 100)
    rng = random.Random(0)
    valid_pairs = [
        (f"{n}. {source}", f"{n}. {target}") for n, (source, target) in enumerate(PAIRS * 9)
    ]
    invalid_pairs = [
        (source, rng.choice([source, target[:40], HAUSA[0]])) for source, target in PAIRS
    ]
    write_pairs(directory / "pairs.jsonl", rng.choices(valid_pairs + invalid_pairs, k=150))
    write_jsonl(directory / "crawl.jsonl", [" ".join(rng.sample(CRAWL, 2)) for _ in range(150)])
    for job in JOBS:
        job(directory, directory / job.__name__, workers=1)
    return directory


def assert_same_bytes(inputs, tmp_path, jobs=JOBS, **options):
    for job in jobs:
        report = job(inputs, tmp_path / job.__name__, **options)
        assert len(report["files"]) > 2
        assert read_output_bytes(tmp_path / job.__name__) == read_output_bytes(
            inputs / job.__name__
        )
    return report


def test_local_two_workers_matches_one_worker(inputs, tmp_path):
    assert_same_bytes(inputs, tmp_path, workers=2)


def test_dask_local_cluster_matches_one_worker(inputs, tmp_path):
    pytest.importorskip("distributed")
    assert_same_bytes(inputs, tmp_path, [clean], engine="dask", workers=2)


def test_dask_script_without_main_guard_runs_once_with_one_worker_per_task(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "script.py").write_text(
        "from tsafta.runtime.executors import open_executor\n"
        "print('started')\n"
        "executor = open_executor('dask', 8, None)\n"
        "print(executor.run(abs, [-1, -2], lambda _: None), len(executor._client.nthreads()))\n"
        "executor.close()\n"
    )
    command = [sys.executable, tmp_path / "script.py"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert (result.returncode, result.stdout, result.stderr) == (0, "started\n[1, 2] 2\n", "")


def test_dask_user_client_matches_one_worker_and_stays_open(inputs, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        report = assert_same_bytes(inputs, tmp_path, engine=client)
        assert report["settings"]["run"]["engine"] == "dask"
        assert client.status == "running"


@pytest.fixture
def pyspark():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    return pytest.importorskip("pyspark.sql")


def test_spark_local_context_matches_one_worker(inputs, tmp_path, pyspark):
    assert_same_bytes(inputs, tmp_path, [clean], engine="spark", workers=2)


def test_spark_executor_existing_context_is_left_running(pyspark, monkeypatch):
    from pyspark import SparkConf, SparkContext

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    with SparkContext(
        "local[1]", "user", conf=SparkConf().set("spark.ui.enabled", "false")
    ) as user_context:
        for cluster in (None, user_context):
            with closing(open_executor("spark", 1, cluster)) as executor:
                assert executor.run(abs, [-1], lambda _: None) == [1]
        with pytest.raises(UsageError, match="already has a SparkContext"):
            open_executor("spark", 1, "local[2]")
        assert user_context.parallelize([1, 2]).sum() == 3
    open_executor("spark", 1, None).close()
    assert SparkContext._active_spark_context is None


@pytest.mark.parametrize("kind", ["session", "address", "environment"])
def test_spark_connect_any_form_is_refused(tmp_path, monkeypatch, kind):
    session = type("SparkSession", (), {"__module__": "pyspark.sql.connect.session"})()
    if kind == "environment":
        monkeypatch.setenv("SPARK_REMOTE", "sc://127.0.0.1")
    options = {
        "engine": session if kind == "session" else "spark",
        "set": ["run.address=sc://127.0.0.1"] if kind == "address" else [],
    }
    with pytest.raises(UsageError, match="Spark Connect"):
        tsafta.clean(
            write_jsonl(tmp_path / "in.jsonl", HAUSA), "hau", out=tmp_path / "out", **options
        )


def test_spark_user_session_with_separate_executors_matches_one_worker(
    inputs, tmp_path, pyspark, monkeypatch
):
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    builder = pyspark.SparkSession.builder.master("local-cluster[2,1,1024]")
    with builder.config("spark.ui.enabled", "false").getOrCreate() as session:
        assert_same_bytes(inputs, tmp_path, engine=session)

        monkeypatch.chdir(ROOT / "tests/stored")  # the executors have other working directories
        options = {"set": "language.model=language-1.model", "engine": session}
        assert tsafta.clean(inputs / "in.jsonl", "hau", out=tmp_path / "relative", **options)[
            "kept"
        ]

        (tmp_path / "bad.parquet").write_bytes(b"PAR1 this is no table PAR1")
        with pytest.raises(UsageError, match=r"bad\.parquet"):
            tsafta.clean(tmp_path / "bad.parquet", "hau", out=tmp_path / "bad", engine=session)
        assert session.sparkContext.parallelize([1, 2]).sum() == 3


def test_engine_missing_extra_names_install_command(inputs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(UsageError, match=r'pip install "tsafta\[spark\]"'):
        clean(inputs, tmp_path, engine="spark")
