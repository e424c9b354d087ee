"""The Jinja environment of both pages. It escapes every value, so users' text stays text."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup

from tsafta.report.diff import diff_passages
from tsafta.report.excerpts import build_excerpt, highlight_unique_words, split_by_direction
from tsafta.report.sampling.highlights import Passage


def render_template(template_name: str, **variables: Any) -> str:
    """Render a file of `templates/`."""
    return _load_environment().get_template(template_name).render(variables)


def read_assets(*file_names: str) -> Markup:
    """Concatenate style sheets or scripts of `templates/`, to be inlined in a page."""
    directory = files("tsafta.report") / "templates"
    return Markup("".join((directory / name).read_text("utf-8") for name in file_names))


def format_percent(count: float, total: float = 1) -> str:
    """Format `count / total`. It is never rounded to 0% or to 100%."""
    ratio = count / total if total else 0
    if ratio in (0, 1):
        return f"{ratio:.0%}"
    return "<0.1%" if ratio < 0.001 else ">99.9%" if ratio > 0.999 else f"{ratio:.1%}"


def format_number(value: float) -> str:
    """Format a score or a limit with at most four decimals, and with none from 1,000."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 4):g}"


def describe_comparison(value: float, limit: float) -> str:
    """Return the words that follow a finding's `value`, which may be rounded to its `limit`."""
    if format_number(value) == format_number(limit):
        return "reaches the limit"
    return f"is {'below' if value < limit else 'above'} the limit of {format_number(limit)}"


def _format_css_percent(count: float, total: float = 1) -> str:
    return f"{100 * count / (total or 1):.2f}%"


@cache
def _load_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tsafta.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Without it, template compilation takes 10% of a small run.
        bytecode_cache=FileSystemBytecodeCache(pattern="tsafta-%s.cache"),
    )
    environment.filters |= {
        "format_count": "{:,}".format,
        "format_number": format_number,
        "describe_comparison": describe_comparison,
        "format_percent": format_percent,
        "css_percent": _format_css_percent,
    }
    environment.globals |= {
        "Passage": Passage,
        "build_excerpt": build_excerpt,
        "diff_passages": diff_passages,
        "highlight_unique_words": highlight_unique_words,
        "split_by_direction": split_by_direction,
        "read_assets": read_assets,
    }
    return environment
