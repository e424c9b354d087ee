import json

from support import run_command


def test_transliterate_with_invalid_lines_changes_only_text_and_keeps_every_line(tmp_path):
    first_record = {"id": 7, "title": "Бош", "text": "Ўзбекистон", "views": 10**30}
    lines = [
        json.dumps(first_record),
        "{broken",
        '{"id": 9, "text": 5}',
        '{"id": 10, "text": "Салом"}',
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    process = run_command("transliterate", tmp_path / "in.jsonl", "--lang", "uz", "--to", "latin")
    assert [json.loads(line) for line in process.stdout.splitlines()] == [
        first_record | {"text": "Oʻzbekiston"},
        {"id": "in.jsonl:2", "raw": "{broken"},
        {"id": 9, "text": 5},
        {"id": 10, "text": "Salom"},
    ]
