"""tsafta turns raw text in low-resource languages into data fit to train on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tsafta.errors import TsaftaError, UsageError
from tsafta.runtime.process import defer_garbage_collection
from tsafta.version import __version__ as __version__

if TYPE_CHECKING:
    from tsafta.api.audit import audit
    from tsafta.api.clean import clean
    from tsafta.api.mine import mine
    from tsafta.api.result import RunResult, load_run
    from tsafta.api.split import split
    from tsafta.api.tables import audit_table, clean_table, mine_table
    from tsafta.api.texts import (
        find_duplicates,
        mask_personal_data,
        normalize_text,
        score_quality,
        transliterate_text,
    )
    from tsafta.jobs.calibrate import calibrate
    from tsafta.jobs.identify import identify
    from tsafta.jobs.impact import impact
    from tsafta.jobs.inspect import inspect
    from tsafta.jobs.publish import publish
    from tsafta.jobs.repair import repair
    from tsafta.jobs.train_dialect import train_dialect
    from tsafta.jobs.train_language import train_language
    from tsafta.jobs.train_spam import train_spam
    from tsafta.jobs.train_toxicity import train_toxicity

__all__ = [
    "RunResult",
    "TsaftaError",
    "UsageError",
    "audit",
    "audit_table",
    "calibrate",
    "clean",
    "clean_table",
    "find_duplicates",
    "identify",
    "impact",
    "inspect",
    "load_run",
    "mask_personal_data",
    "mine",
    "mine_table",
    "normalize_text",
    "publish",
    "repair",
    "score_quality",
    "split",
    "train_dialect",
    "train_language",
    "train_spam",
    "train_toxicity",
    "transliterate_text",
]
# Every other name is in the module of `tsafta.jobs` that has the same name.
_API_MODULES = {
    **{name: name for name in ("audit", "clean", "mine", "split")},
    **dict.fromkeys(("RunResult", "load_run"), "result"),
    **dict.fromkeys(("audit_table", "clean_table", "mine_table"), "tables"),
    **dict.fromkeys(("find_duplicates", "mask_personal_data", "normalize_text"), "texts"),
    **dict.fromkeys(("score_quality", "transliterate_text"), "texts"),
}


def __getattr__(name: str) -> Any:
    """Import a function when it is first used, so that `tsafta --help` loads none."""
    if name not in __all__:
        raise AttributeError(f"module 'tsafta' has no attribute {name!r}")
    module_name = f"api.{_API_MODULES[name]}" if name in _API_MODULES else f"jobs.{name}"
    with defer_garbage_collection():
        globals()[name] = getattr(import_module(f"tsafta.{module_name}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
