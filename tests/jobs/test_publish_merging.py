"""Which part files `publish` merges."""

import pytest

from tsafta.hub.merging import plan_merged_files


def write_parts(directory, suffix):
    files = {f"kept/part-0000{index}.{suffix}": directory / f"{index}.{suffix}" for index in (0, 1)}
    for path in files.values():
        path.write_bytes(b"x")
    return files


def test_plan_merged_files_line_format_is_merged(tmp_path):
    files = write_parts(tmp_path, "jsonl")
    assert plan_merged_files(files) == {"kept/part-00000.jsonl": list(files.values())}


@pytest.mark.parametrize("suffix", ["tmx", "tmx.gz", "sqlite"])
def test_plan_merged_files_whole_file_format_is_not_merged(tmp_path, suffix):
    files = write_parts(tmp_path, suffix)
    assert plan_merged_files(files) == {name: [path] for name, path in files.items()}
