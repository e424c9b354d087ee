"""Write docs/settings.md and docs/reasons.md from the code. A test keeps them up to date.

python scripts/write_reference.py
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import inspect

from tsafta.jobs.audit import AUDIT
from tsafta.jobs.clean import CLEAN
from tsafta.jobs.mine import MINE
from tsafta.report.sampling.reasons import EDITS, FINDINGS, Code

DOCS = Path(__file__).parents[1] / "docs"
JOBS = (CLEAN, AUDIT, MINE)
GENERATED = "<!-- Written by scripts/write_reference.py. Change the code, and run that. -->"

SETTINGS = """# Settings

Each step has a section. Give settings in a TOML file with `--config`, or one by one with `--set`:

```sh
tsafta clean crawl.jsonl --config examples/uzbek.toml --set quality.min_words=20 --out uzbek
```

`--set` beats the other options, which beat the file, which beats the language's profile. An unknown
key is an error that names the nearest. Paths count from the folder that you run the command in.
A run's `report.json` holds every value in force, and `--config report.json` repeats the run.
[examples/](../examples) has settings files for Hausa, Uzbek and Thai.
"""
REASONS = """# Reasons, flags and edits

A removed record has a `reason`, and in `findings` all that was found, each as
`{code, value, limit, detail}`. A kept record lists in `flags` the findings that did not remove it,
and in `edits` what changed its text.
"""


def choices(kind: inspect.Type) -> list[str]:
    if isinstance(kind, inspect.Metadata):
        return choices(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [value for member in kind.types for value in choices(member)]
    return [f"`{value}`" for value in getattr(kind, "values", ())]


def setting_rows(section: type[msgspec.Struct]) -> Iterator[tuple[str, str, str]]:
    for field in inspect.type_info(section).fields:
        default = "" if field.default in (None, (), "") else f"`{json.dumps(field.default)}`"
        meaning = field.type.extra_json_schema["description"]
        if values := choices(field.type):
            meaning += f" One of {', '.join(values)}."
        yield f"`{field.name}`", default.replace('"', ""), meaning


def settings_page() -> Iterator[str]:
    sections = defaultdict(lambda: defaultdict(list))  # the jobs that have each row
    for job in JOBS:
        for name, section in job.sections.items():
            for row in setting_rows(section):
                sections[name][row].append(job.name)
    yield from (SETTINGS, "| job | its steps, in order |", "| --- | --- |")
    for job in JOBS:
        steps = ["read", *(step.name for step in job.all_steps if not step.is_internal)]
        yield f"| `{job.name}` | {', '.join(f'`{step}`' for step in steps)} |"
    for name in sorted(sections, key=lambda name: name == "output"):
        yield from ("", f"## `{name}`", "", "| key | default | in | |", "| --- | --- | --- | --- |")
        for (key, default, meaning), jobs in sections[name].items():
            users = "all" if len(jobs) == len(JOBS) else ", ".join(jobs)
            yield f"| {key} | {default} | {users} | {meaning} |"


def code_table(title: str, codes: dict[str, Code]) -> Iterator[str]:
    yield from (f"## {title}", "", "| code | step | meaning |", "| --- | --- | --- |")
    for name, code in codes.items():
        yield f"| `{name}` | {', '.join(code.steps.split())} | {code.meaning} |"


def pages() -> dict[str, str]:
    reasons = [REASONS, *code_table("Findings", FINDINGS), "", *code_table("Edits", EDITS)]
    lines = {"settings.md": settings_page(), "reasons.md": reasons}
    return {name: "\n".join([GENERATED, "", *page, ""]) for name, page in lines.items()}


if __name__ == "__main__":
    for name, page in pages().items():
        (DOCS / name).write_text(page, "utf-8")
