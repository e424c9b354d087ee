"""Remove credentials from the URLs in settings and messages."""

import re
from typing import Any

REDACTED = "<REDACTED>"

# The first alternative matches a password with an unescaped `/`, `?` or `#`: it is not a port.
_USERINFO = re.compile(
    r"(?<=://)(?:[^/:@\[]*:(?!:\w+://|\d*(?:[/?#]|$))[^@]*@(?:[^/?#]*@)?|[^/?#]*@)"
)
# Outside HTTP, `?` is a glob character unless `key=value` follows. Spark Connect writes
# `sc://host/;token=value`.
_HTTP_QUERY = re.compile(r"(https?://[^?#]*[?#]).+", re.IGNORECASE | re.DOTALL)
_PARAMETERS = re.compile(r"(://[^?;]*[?;])[^/=]*=.*", re.DOTALL)
_REDACTED_PART = re.compile(f"{REDACTED}@|[?#;]{REDACTED}")
_URL_IN_MESSAGE = re.compile(r"(?<![\w+.-])[\w+.-]+://\S*[^\s.,:;'\")\]]")


def redact_url(url: str) -> str:
    """Replace the userinfo, query, fragment and parameters of `url` with `REDACTED`.

    A string without a scheme, such as a local path, is returned unchanged.
    """
    url = _USERINFO.sub(f"{REDACTED}@", url)
    for pattern in (_HTTP_QUERY, _PARAMETERS):
        url = pattern.sub(rf"\1{REDACTED}", url)
    return url


def redact_message(message: str) -> str:
    """Apply `redact_url` to every URL in `message`. A URL ends at whitespace."""
    return _URL_IN_MESSAGE.sub(lambda match: redact_url(match[0]), message)


def strip_credentials(text: str, is_url: bool = False) -> str:
    """Delete the parts that `redact_url` replaces, so that the URLs in `text` remain valid links.

    Args:
        text: A value that is published, such as a field of a source manifest.
        is_url: Whether all of `text` is one URL, which may lack a scheme or contain spaces.
    """
    if not is_url:
        return _REDACTED_PART.sub("", redact_message(text))
    prefix = "" if "://" in text else "https://"
    return _REDACTED_PART.sub("", redact_url(prefix + text)).removeprefix(prefix)


def redact_settings(settings: Any) -> Any:
    """Return a copy of `settings` with `redact_url` applied to every string, at any depth."""
    if isinstance(settings, dict):
        return {key: redact_settings(value) for key, value in settings.items()}
    if isinstance(settings, list | tuple):
        return type(settings)(map(redact_settings, settings))
    return redact_url(settings) if isinstance(settings, str) else settings
