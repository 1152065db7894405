"""Names that every part of the library uses."""

from dataclasses import field
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")


class InputError(ValueError):
    """The user's input cannot work. The message names the cause and the cure."""


def option(default: T, description: str, **bounds: float) -> T:
    """Declare a dataclass field that a scenario can set, with bounds `gt`, `ge`, `lt` or `le`."""
    return field(default=default, metadata={"description": description, **bounds})


class Diverged(RuntimeError):
    """Numbers that should be finite are not."""
