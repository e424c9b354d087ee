import json
import random
import unicodedata

import page_runs
import pytest
from support import HAUSA, clean_records, generate_prose, read_jsonl, run_command, write_jsonl

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.dedup.passages import PassageIndex, compute_letter_keys

THAI = [
    "ชาวนาในจังหวัดสุพรรณบุรีบอกว่าปีนี้ฝนมาเร็วกว่าปกติและคาดว่าจะเก็บเกี่ยวข้าวได้มากขึ้น",
    "แพทย์แนะนำให้ผู้ปกครองพาบุตรหลานไปฉีดวัคซีนก่อนที่ฤดูหนาวจะมาถึง",
    "นักเรียนและครูมารวมตัวกันที่หอประชุมเพื่อหารือเรื่องการพัฒนาการศึกษาในชนบท",
]
PAGE, OTHER = " ".join(HAUSA[:4]), " ".join(HAUSA[4:])


def get_removed_texts(directory, pages, items, lang="hau", **options):
    benchmark = items if hasattr(items, "exists") else write_jsonl(directory / "test.jsonl", items)
    options = {"only": "encoding,noise,leakage,privacy", **options}
    _, removed, _ = clean_records(directory, pages, lang, exclude=benchmark, **options)
    assert {record["reason"] for record in removed} <= {"contaminated"}
    return [record["text"] for record in removed]


@pytest.mark.parametrize(
    "item",
    [
        HAUSA[2],
        HAUSA[2].upper().replace("'", "’"),
        HAUSA[2].replace("'", " ' ").replace(".", " ."),
        f"<p>{HAUSA[1]}</p>".encode().decode("latin-1"),
        f"{generate_prose(random.Random(0), 30)} {' '.join(HAUSA[3].split()[4:17])} tsuntsu",
        "Likitoci sun shawarci iyaye mata da",
        {"question": "Me ya faru?", "choices": [{"text": HAUSA[2]}]},
        {"translation": {"en": "Doctors advise mothers.", "ha": HAUSA[2]}},
    ],
)
def test_leakage_passage_inside_page_is_removed(tmp_path, item):
    assert get_removed_texts(tmp_path, [PAGE, OTHER], [item]) == [PAGE]


def test_leakage_short_items_remove_only_equal_records(tmp_path):
    address = "https://labarai.example/noma/ruwan-sama-na-bana-ya-zo-da-wuri"
    licence = "Creative Commons Attribution Share Alike 4.0 International"
    items = [{"text": "Ruwan sama na bana", "url": address, "license": licence}, "da", "", "?"]
    pages = [f"{PAGE} {address} {licence}", "ruwan sama na bana!", "...", ""]
    assert get_removed_texts(tmp_path, pages, items) == ["ruwan sama na bana!"]


def test_leakage_ngram_below_run_words_is_kept(tmp_path):
    item = f"Tsuntsu {' '.join(HAUSA[0].split()[:12])} zomo biri"
    assert get_removed_texts(tmp_path, [PAGE], [item]) == []
    assert get_removed_texts(tmp_path, [PAGE], [item], set={"leakage.run_words": 12}) == [PAGE]


def test_leakage_unspaced_script_matches_despite_spaces(tmp_path):
    pages = [
        "".join(THAI),
        THAI[0] + THAI[2],
        " ".join(THAI[1][index : index + 9] for index in range(0, 70, 9)),
    ]
    assert get_removed_texts(tmp_path, pages, [THAI[1], "ปีนี้ฝนมาเร็ว"], "tha") == [pages[0], pages[2]]
    page = "农民们说今年的雨季来得很早他们希望能有一个好收成医生建议家长带孩子去打疫苗"
    assert get_removed_texts(
        tmp_path, [page], ["今年的雨季来得很早，他们希望能有一个好收成。"], "zho"
    )


def test_letter_keys_normalization_forms_match_and_tones_differ():
    toned = "Ọkọ̀ náà dé sí ìlú Èkó"
    texts = [toned, unicodedata.normalize("NFD", toned), toned.replace("̀", "")]
    keys = compute_letter_keys(to_large_string(texts), ())
    assert keys[0] == keys[1] != keys[2]


def test_leakage_foreign_line_is_checked(tmp_path):
    english = "The farmers said that the rain came early this year, and they expect a good harvest."
    pages = ["\n".join([*HAUSA[:4], english]), OTHER]
    assert get_removed_texts(tmp_path, pages, [english], only=None) == pages[:1]


def test_leakage_detail_omits_partial_phone_number(tmp_path):
    item = "Ku kira malam Audu a lambar 0803 555"
    benchmark = write_jsonl(tmp_path / "test.jsonl", [item])
    _, (record,), _ = clean_records(tmp_path, [f"{HAUSA[0]} {item} 1234."], exclude=benchmark)
    assert "test.jsonl: Ku kira malam Audu" in record["findings"][0]["detail"]
    assert "0803" not in json.dumps(record)


def test_leakage_text_tsv_and_tmx_test_sets_are_read(tmp_path):
    tmx = f'<tmx><body><tu><tuv xml:lang="en"><seg>Hello</seg></tuv><tuv xml:lang="ha"><seg>{HAUSA[2]}</seg></tuv></tu></body></tmx>'
    files = {
        "a.txt": f"Sannu\r\n{HAUSA[2]}\r\n",
        "b.tsv": f"en\tha\nHi\t{HAUSA[2]}\n",
        "c.tmx": tmx,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, "utf-8")
        assert get_removed_texts(tmp_path, [PAGE, OTHER], tmp_path / name) == [PAGE]


def test_leakage_pair_with_test_sentence_is_removed(tmp_path):
    pairs = [{"source": "Some news.", "target": text} for text in (PAGE, OTHER)]
    benchmark = write_jsonl(tmp_path / "test.jsonl", [HAUSA[1]])
    tsafta.audit(
        pairs, "en", "ha", out=tmp_path / "out", only="leakage", exclude=benchmark, workers=1
    )
    assert [pair["target"] for pair in read_jsonl(tmp_path / "out/kept")] == [OTHER]


@pytest.mark.parametrize("name", ["empty.jsonl", "missing.jsonl"])
def test_leakage_test_set_without_text_exits_2(tmp_path, name):
    write_jsonl(tmp_path / "empty.jsonl", [{"label": 1}])
    corpus = write_jsonl(tmp_path / "in.jsonl", HAUSA)
    process = run_command(
        "clean", corpus, "--lang=ha", "--out", tmp_path / "out", "--exclude", tmp_path / name
    )
    assert process.returncode == 2 and name in process.stderr and "Traceback" not in process.stderr


def test_find_passages_random_texts_match_substring_search():
    rng = random.Random(1)
    words = ["gida", "ruwa", "kifi"]  # none long enough to count for more than one

    def generate_texts(count, max_words):
        return [" ".join(rng.choices(words, k=rng.randrange(max_words))) for _ in range(count)]

    items, pages = generate_texts(12, 14), generate_texts(400, 30)
    ngrams = [
        " ".join(parts[index : index + 8])
        for parts in map(str.split, items)
        for index in range(max(len(parts) - 7, len(parts) >= 6))
    ]
    _, spans = PassageIndex.from_texts(to_large_string(items), (), 8, 6).find_passages(
        to_large_string(pages), ()
    )
    assert (spans[:, 1] > 0).tolist() == [any(ngram in page for ngram in ngrams) for page in pages]
    assert 0 < (spans[:, 1] > 0).sum() < len(pages)


@pytest.mark.parametrize("encoding", ["cp874", "utf-16-le"])
@pytest.mark.parametrize("is_utf8", [True, False])
def test_leakage_test_set_in_other_encoding_matches(tmp_path, encoding, is_utf8):
    corpus, benchmark = tmp_path / "corpus.txt", tmp_path / "test.txt"
    corpus.write_text("\n".join(page_runs.THAI), encoding)
    benchmark.write_text(page_runs.THAI[0], "utf-8" if is_utf8 else encoding)
    options = {"encoding": encoding, "exclude": [benchmark], "workers": 1}
    report = tsafta.clean(corpus, "tha", out=tmp_path / "out", **options)
    assert report["reasons"] == {"contaminated": 1}
