"""The built-in jobs, by name."""

from importlib import import_module

from tsafta.core.catalog import Catalog, build_catalog
from tsafta.jobs.job import Job


def load_job(job_name: str) -> Job:
    """Import the definition of `clean`, `audit`, `mine` or `split`."""
    return getattr(import_module(f"tsafta.jobs.{job_name}"), job_name.upper())


def load_job_catalog(job_name: str) -> Catalog:
    """Return the rules and codes of a job's built-in steps."""
    return build_catalog(load_job(job_name).all_steps)
