"""From the arguments of a job's function to its run."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tsafta.api.options import Option, get_options
from tsafta.runtime.process import defer_garbage_collection


def dispatch_job(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Run the job that `function` is named after.

    Args:
        function: A function whose parameters are annotated with `Option`.
        arguments: The value of each of its parameters.

    Returns:
        The report.
    """
    with defer_garbage_collection():
        from tsafta.jobs.catalog import load_job
        from tsafta.jobs.options import collect_overrides
        from tsafta.jobs.run import run_job

        job = load_job(function.__name__)
    option_values = {
        option.setting: _normalize_value(option, arguments[name])
        for name, option in get_options(function).items()
        if option.setting
    }
    overrides = collect_overrides(arguments.get("config"), arguments["set"], option_values)
    job = job.add_user_steps(_to_list(arguments.get("step")))
    overwrite, append = arguments["overwrite"], arguments.get("append", False)
    return run_job(job, arguments["inputs"], arguments["out"], overrides, overwrite, append)


def _normalize_value(option: Option, value: Any) -> Any:
    """Return the value for the option's setting; None or an empty list if it was not given."""
    if option.metavar is None:
        return value or None
    if not option.is_repeatable:
        return value
    items = [os.fspath(item) for item in _to_list(value)]
    if option.is_comma_separated:
        return [part.strip() for item in items for part in item.split(",") if part.strip()]
    return items


def _to_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
