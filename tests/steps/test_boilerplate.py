import random

import pytest
from support import HAUSA, clean_records, generate_prose

FOOTER = "Ku biyo mu a shafukanmu na sada zumunta domin samun sababbin labarai."
MENU = "Gida\nLabarai\nWasanni da siyasa"


@pytest.fixture
def rng():
    return random.Random(0)


def remove_boilerplate(directory, texts, **options):
    return [
        record["text"]
        for record in clean_records(directory, texts, only="boilerplate", **options)[0]
    ]


def test_boilerplate_header_and_footer_in_three_documents_are_deleted(tmp_path):
    pages = [f"{MENU}\n\n{text}\n\n{FOOTER}" for text in HAUSA[:3]]
    kept, _, report = clean_records(tmp_path, pages, only="boilerplate")
    assert [(record["text"], record["edits"]) for record in kept] == [
        (text, ["boilerplate"]) for text in HAUSA[:3]
    ]
    assert {"line": FOOTER, "cut": 3} in report["boilerplate"]["lines"]


def test_boilerplate_line_in_two_documents_is_kept(tmp_path):
    pages = [f"{text}\n{FOOTER}" for text in HAUSA[:2]]
    assert remove_boilerplate(tmp_path, pages) == pages


def test_boilerplate_case_and_spacing_variants_are_deleted(tmp_path):
    footers = [FOOTER, FOOTER.upper(), FOOTER.replace(" ", "  ")]
    assert (
        remove_boilerplate(tmp_path, [f"{a}\n{b}" for a, b in zip(HAUSA, footers, strict=False)])
        == HAUSA[:3]
    )


def test_boilerplate_inner_quotation_in_few_articles_is_kept(tmp_path, rng):
    pages = [
        f"{generate_prose(rng, 30)}\n{HAUSA[0]}\nTarihi\n{generate_prose(rng, 30)}"
        for _ in range(5)
    ]
    assert remove_boilerplate(tmp_path, pages) == pages


def test_boilerplate_inner_advertisement_in_many_articles_is_deleted(tmp_path, rng):
    halves = [(generate_prose(rng, 30), generate_prose(rng, 30)) for _ in range(12)]
    assert remove_boilerplate(tmp_path, ["\nTalla\n".join(page) for page in halves]) == [
        "\n".join(page) for page in halves
    ]


@pytest.mark.parametrize("duplicate_count", [3, 40])
def test_boilerplate_duplicates_of_one_article_count_once(tmp_path, rng, duplicate_count):
    lines = ["Sabuwar rijiya", *(generate_prose(rng, 25) for _ in range(6))]
    pages = []
    for index in range(duplicate_count):
        unique_lines = [*lines, f"Lamba {index}"]
        unique_lines[1 + index % 6] += f" Kuma {index}."
        pages.append("\n".join(unique_lines))
    assert remove_boilerplate(tmp_path, pages) == pages


def test_boilerplate_article_with_different_comments_is_kept(tmp_path, rng):
    article = "\n".join(HAUSA)
    pages = [f"{article}\n{generate_prose(rng, 20)}" for _ in range(4)]
    assert remove_boilerplate(tmp_path, pages) == pages


@pytest.mark.parametrize(("posts", "footer_words"), [(3, 50), (35, 150)])
def test_near_duplicates_short_posts_with_long_footer_are_kept(tmp_path, rng, posts, footer_words):
    footer, unique_lines = (
        generate_prose(rng, footer_words),
        [generate_prose(rng, 15) for _ in range(posts)],
    )
    pages = [f"{MENU}\n{text}\n{footer}" for text in unique_lines]
    kept, _, _ = clean_records(tmp_path, pages, only="boilerplate,near_duplicates")
    assert [record["text"] for record in kept] == unique_lines


def test_boilerplate_single_line_text_is_kept(tmp_path):
    pages = [FOOTER, *(f"{text}\n{FOOTER}" for text in HAUSA[:3])]
    assert remove_boilerplate(tmp_path, pages) == [FOOTER, *HAUSA[:3]]


def test_boilerplate_large_corpus_raises_min_documents(tmp_path, rng):
    pages = [f"{text}\n{FOOTER}" for text in HAUSA[:3]] + [
        generate_prose(rng, 6) for _ in range(4000)
    ]
    assert remove_boilerplate(tmp_path, pages)[:3] == pages[:3]


def test_boilerplate_lines_in_several_shards_are_counted(tmp_path):
    pages = [f"{text}\n{FOOTER}" for text in HAUSA[:3]]
    assert remove_boilerplate(tmp_path, pages, set="run.shard_bytes=100") == HAUSA[:3]


@pytest.mark.parametrize(("footer_lines", "other_count"), [(1, 0), (3, 0), (1, 9000)])
def test_near_duplicates_few_posts_above_long_footer_are_kept(
    tmp_path, rng, footer_lines, other_count
):
    footer = "\n".join(generate_prose(rng, 120 // footer_lines) for _ in range(footer_lines))
    posts = [generate_prose(rng, 12) for _ in range(3)]
    pages = [f"{post}\n{footer}" for post in posts]
    pages += [generate_prose(rng, 6) for _ in range(other_count)]
    kept, _, _ = clean_records(tmp_path, pages, only="boilerplate,near_duplicates")
    assert [record["text"] for record in kept[:3]] == posts


def test_boilerplate_article_reposted_under_different_headlines_is_kept(tmp_path, rng):
    article = generate_prose(rng, 120)
    pages = [f"{generate_prose(rng, 12)[:-1]}\n{article}" for _ in range(4)]
    assert remove_boilerplate(tmp_path, pages) == pages


@pytest.mark.parametrize(
    ("refrain", "song_count"),
    [("Haleluya", 4), ("Ruwa ya sauka a gona\nMu je mu yi shuka", 4), (HAUSA[0], 40)],
)
def test_boilerplate_refrain_is_kept_and_footer_is_deleted(tmp_path, rng, refrain, song_count):
    songs = [
        "\n".join(f"{generate_prose(rng, 9)}\n{refrain}" for _ in range(3))
        for _ in range(song_count)
    ]
    pages = [f"{song}\nWaƙoƙin Hausa na zamani" for song in songs]
    assert remove_boilerplate(tmp_path, pages) == songs


def test_boilerplate_button_repeated_in_many_listings_is_deleted(tmp_path, rng):
    listings = [[generate_prose(rng, 6) for _ in range(3)] for _ in range(12)]
    pages = ["\n".join(f"{item}\nSaya yanzu" for item in items) for items in listings]
    assert remove_boilerplate(tmp_path, pages) == ["\n".join(items) for items in listings]


def test_boilerplate_notice_repeated_around_paragraphs_is_deleted(tmp_path, rng):
    bodies = [generate_prose(rng, 30) for _ in range(3)]
    assert (
        remove_boilerplate(tmp_path, [f"{FOOTER}\n{body}\n{FOOTER}" for body in bodies]) == bodies
    )
