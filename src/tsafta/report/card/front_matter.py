"""Reading and writing the YAML block at the start of a card. PyYAML is imported on first use."""

import math
import re
from typing import Any

from tsafta.errors import UsageError

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
# Other strings are double-quoted, because YAML 1.2 reads `1e3` as a number and PyYAML does not.
_PLAIN_STRING = re.compile(r"[A-Za-z](?:[A-Za-z0-9 ./-]|(?<=part-)\*|(?<=\w)_(?=[a-z0-9]))*")
# These occur only in double-quoted strings, where an escape sequence is equivalent.
_ACTIVE_CHARACTER = re.compile(
    r"<(?!\d|n<)"  # a tag, unlike `1K<n<10K`
    r"|(?<=\])[(:]"  # a link
    r"|(?<!part-)\*|(?<![\w\\])_"  # emphasis
    r"|[\u202a-\u202e\u2066-\u2069]"  # a bidirectional control
)


def format_front_matter(metadata: dict[str, Any]) -> str:
    """Return `metadata` as a YAML block between `---` lines, with no final newline."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def represent_text(self, text: str) -> yaml.ScalarNode:
            style = None if _PLAIN_STRING.fullmatch(text) else '"'
            return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    Dumper.add_representer(str, Dumper.represent_text)
    block = yaml.dump(metadata, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
    escaped = _ACTIVE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", block)
    return f"---\n{escaped}---"


def split_card(card: str) -> tuple[dict[str, Any], str]:
    """Return the metadata of a card, and the text after it.

    Raises:
        UsageError: The front matter is not a YAML mapping.
    """
    import yaml

    if not (match := _BLOCK.match(card)):
        return {}, card
    try:
        metadata = yaml.safe_load(match[1] or "") or {}
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise UsageError(f"The front matter of README.md is not valid YAML: {cause}") from None
    if not isinstance(metadata, dict):
        raise UsageError("The front matter of README.md must consist of `key: value` lines.")
    return metadata, card[match.end() :]
