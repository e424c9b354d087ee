"""Retrying Hub requests: https://huggingface.co/docs/hub/rate-limits"""

import logging
import re
from collections.abc import Callable, Mapping
from time import sleep
from typing import Any, TypeVar

from huggingface_hub.errors import HfHubHTTPError

Result = TypeVar("Result")

# By HTTP status. The commit quota is hourly, so the backoff for 429 adds up to more than an hour.
MAX_RETRIES = {429: 12, 502: 3, 503: 3, 504: 3}
INITIAL_BACKOFF_SECONDS = 10
MAX_BACKOFF_SECONDS = 600

log = logging.getLogger("tsafta")


def call_with_retries(function: Callable[..., Result], *arguments: Any, **keywords: Any) -> Result:
    """Call an `HfApi` method, and repeat the call after a rate limit or a gateway error.

    Raises:
        HfHubHTTPError: The status is not in `MAX_RETRIES`, or its retries are exhausted.
    """
    retry_index = 0
    while True:
        try:
            return function(*arguments, **keywords)
        except HfHubHTTPError as error:
            status = error.response.status_code
            if retry_index >= MAX_RETRIES.get(status, 0):
                raise
            delay = get_retry_delay(error.response.headers, retry_index)
            log.warning("The Hub returned HTTP %d. Retrying in %d seconds.", status, delay)
            sleep(delay)
            retry_index += 1


def get_retry_delay(headers: Mapping[str, str], retry_index: int) -> int:
    """Return the delay in seconds that the response states, or else an exponential backoff."""
    # `RateLimit` describes the five-minute request quota, which is the cause only if r=0.
    if match := re.search(r";\s*r=0\s*;\s*t=(\d+)", headers.get("RateLimit", "")):
        return int(match[1]) + 1
    if (retry_after := headers.get("Retry-After", "").strip()).isdecimal():
        return int(retry_after) + 1
    return min(INITIAL_BACKOFF_SECONDS << retry_index, MAX_BACKOFF_SECONDS)
