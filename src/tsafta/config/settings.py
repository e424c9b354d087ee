"""The base class of every section of the settings."""

from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import msgspec


@dataclass_transform(frozen_default=True, kw_only_default=True)  # subclasses inherit these options
class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One section of the settings. Describe each field with `Annotated[..., about("...")]`.

    Attributes:
        path_fields: The fields that may name a file that workers open.
    """

    path_fields: ClassVar[tuple[str, ...]] = ()

    def resolve_paths(self) -> Self:
        """Make `path_fields` absolute, because a cluster's workers start in other directories."""
        paths = {name: Path(getattr(self, name) or "") for name in self.path_fields}
        absolute_paths = {
            name: str(path.resolve()) for name, path in paths.items() if path.name and path.exists()
        }
        return msgspec.structs.replace(self, **absolute_paths)


def about(description: str, **bounds: Any) -> msgspec.Meta:
    """Describe a setting.

    Args:
        description: Its entry in the reference.
        **bounds: Constraints on its value: `ge`, `gt`, `le` or `lt`.
    """
    return msgspec.Meta(description=description, **bounds)
