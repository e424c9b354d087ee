import pytest
from support import HAUSA, clean_records

from tsafta.errors import UsageError


def get_effective_settings(directory, **options):
    return clean_records(directory, HAUSA[:1], only="read", **options)[2]["settings"]


def test_settings_from_several_sources_follow_priority(tmp_path):
    config = tmp_path / "recipe.toml"
    config.write_text(
        "\ufeff[quality]\nmin_words = 9\n[read]\nlimit = 5\n[near_duplicates]\nthreshold = 0.7\n",
        "utf-8",
    )
    settings = get_effective_settings(
        tmp_path, config=config, limit=7, set=["quality.min_words=3", "quality.min_words = 12"]
    )
    assert settings["quality"]["min_words"] == 12
    assert settings["read"]["limit"] == 7
    assert settings["near_duplicates"]["threshold"] == 0.7


@pytest.mark.parametrize(
    "assignments",
    [{"quality.min_words": 12}, {"quality": {"min_words": 12}}, "quality.min_words=12"],
)
def test_set_as_dict_or_string_gives_same_setting(tmp_path, assignments):
    assert get_effective_settings(tmp_path, set=assignments)["quality"]["min_words"] == 12


def test_config_from_report_reproduces_settings(tmp_path):
    first = get_effective_settings(tmp_path, set="privacy.keep_fields=author, title")
    assert first["privacy"]["keep_fields"] == ["author", "title"]
    saved = (tmp_path / "out/report.json").rename(tmp_path / "report.json")
    assert clean_records(tmp_path / "again", HAUSA, None, config=saved)[2]["settings"] == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": "quality.min_word=3"}, "Did you mean quality.min_words"),
        ({"set": "qualty.min_words=3"}, "Did you mean quality.min_words"),
        ({"set": "min_words=3"}, "Did you mean quality.min_words"),
        ({"set": "quality.min_words"}, "SECTION.KEY=VALUE"),
        ({"set": "quality.min_words=many"}, "quality.min_words cannot be 'many'"),
        ({"set": "near_duplicates.threshold=50"}, "<= 1"),
        ({"format": "xml"}, "Choose from: .*parquet"),
        ({"skip": "qualty"}, "Did you mean quality"),
        ({"config": "absent.toml"}, "absent.toml"),
        ({"lang": None}, "--lang"),
    ],
)
def test_invalid_setting_raises_before_writing(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        clean_records(tmp_path, HAUSA, **options)
    assert not (tmp_path / "out").exists()
