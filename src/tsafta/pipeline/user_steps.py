"""A user's own steps: from a Python file, a `Step` subclass or a function of one text.

Each is loaded into a synthetic module whose name is a hash of its code. The module is pickled as
that code, so a worker on another machine needs no copy of the file, and changed code counts as
another step for resuming and for `--reuse`.
"""

import hashlib
import inspect
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import msgspec

from tsafta.config.settings import Settings
from tsafta.core.function_step import build_function_step
from tsafta.core.step import Step
from tsafta.errors import UsageError

StepSource = str | os.PathLike[str] | type[Step[Any]] | Callable[[str], bool | str]


class StepModule:
    """A module of user steps that is executed once in each process.

    Attributes:
        name: The name in `sys.modules`.
        origin: The file's path, or the object's name, for messages.
        code: Python source, or a pickle.
    """

    def __init__(self, origin: str, code: bytes) -> None:
        self.origin, self.code = origin, code
        self.name = f"tsafta_step_{hashlib.sha256(code).hexdigest()[:16]}"
        if self.name not in sys.modules:
            sys.modules[self.name] = module = ModuleType(self.name)
            try:
                self._populate_module(module)
            except BaseException:
                del sys.modules[self.name]
                raise

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.origin, self.code)

    def list_steps(self) -> list[type[Step[Any]]]:
        """Return the step classes in the order of their definition.

        Raises:
            UsageError: The module defines no step with a `name`.
        """
        step_types = [
            value
            for value in vars(sys.modules[self.name]).values()
            if isinstance(value, type) and issubclass(value, Step)
            if value.__module__ == self.name and hasattr(value, "name")
        ]
        if not step_types:
            raise UsageError(f"{self.origin} holds no subclass of tsafta.steps.Step with a `name`.")
        return step_types

    def _populate_module(self, module: ModuleType) -> None:
        module.__file__ = self.origin
        exec(compile(self.code, self.origin, "exec"), vars(module))


class PickledStepModule(StepModule):
    """Holds a subclass of a step that was passed as an object, perhaps from a notebook."""

    def _populate_module(self, module: ModuleType) -> None:
        step, _ = pickle.loads(self.code)
        base: Any = step if isinstance(step, type) else build_function_step(step)
        settings_type = msgspec.defstruct("Settings", [], bases=(base.Settings,), module=self.name)
        attributes = {"__module__": self.name, "__qualname__": "Step", "Settings": settings_type}
        vars(module).update(Settings=settings_type, Step=type(base.__name__, (base,), attributes))


class _StepPickler(cloudpickle.Pickler):
    """cloudpickle cannot copy msgspec's classes and constraints by value, so they are redefined."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, msgspec.Meta):
            return partial(msgspec.Meta, **dict(value.__rich_repr__())), ()
        is_settings_type = isinstance(value, type) and issubclass(value, Settings)
        if not is_settings_type or value.__module__.startswith("tsafta."):
            return super().reducer_override(value)
        fields = [
            (field.name, field.type, field.default, field.default_factory)
            for field in msgspec.structs.fields(value)
        ]
        methods = {
            name: member for name, member in vars(value).items() if inspect.isfunction(member)
        }
        return _define_settings, (value.__name__, value.__bases__, fields, methods)


def load_step_module(source: StepSource) -> StepModule:
    """Load the value of the `step` option.

    Args:
        source: The path of a Python file, a `Step` subclass, or a function of one text.

    Raises:
        UsageError: `source` is none of these, or cannot be read, compiled or pickled.
    """
    if isinstance(source, str | os.PathLike):
        return _load_file(os.fspath(source))
    if not (issubclass(source, Step) if isinstance(source, type) else callable(source)):
        raise UsageError(
            "step must be the path of a Python file, a subclass of tsafta.steps.Step or a "
            f"function of one text, got {source!r}."
        )
    origin, buffer = getattr(source, "__name__", repr(source)), io.BytesIO()
    try:
        _StepPickler(buffer).dump((source, _read_module_source(source)))
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(f"The step {origin} cannot be sent to a worker: {error}.") from error
    return PickledStepModule(origin, buffer.getvalue())


def compute_step_digest(step_type: type[Step[Any]]) -> str:
    """Return a string that changes with a user step's code: the name of its synthetic module."""
    return step_type.__module__


def _load_file(path: str) -> StepModule:
    try:
        code = Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the step {path}: {error.strerror}.") from None
    try:
        return StepModule(path, code)
    except (SyntaxError, ImportError) as error:
        raise UsageError(f"Cannot load the step {path}: {error}") from None


def _read_module_source(value: object) -> str:
    """An importable object is pickled by name, so its module's source must enter the hash."""
    with suppress(OSError, TypeError):
        return inspect.getsource(inspect.getmodule(value))  # type: ignore[arg-type]
    return ""


def _define_settings(
    name: str, bases: tuple[type, ...], fields: list[tuple[Any, ...]], methods: dict[str, Any]
) -> type:
    declare_field: Any = msgspec.field  # one of the two defaults is NODEFAULT
    definitions = [
        (field_name, field_type, declare_field(default=default, default_factory=factory))
        for field_name, field_type, default, factory in fields
    ]
    return msgspec.defstruct(name, definitions, bases=bases, namespace=methods, kw_only=True)
