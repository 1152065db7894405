"""Setting a dotted key of a scenario, as `--set` and sweeps do."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from harness.errors import located
from harness.scenario.ct import (
    expand_prior,
)
from harness.scenario.geometry import (
    expand_geometry,
)
from harness.scenario.methods import expand_methods, expand_recipe
from harness.scenario.target import expand_target
from zoo.types import InputError

EXPANSIONS: dict[str, Callable[[Any], Any]] = {
    "geometry": expand_geometry,
    "target": expand_target,
    "recipe": expand_recipe,
    "prior": expand_prior,
}


def assign(values: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. On the way, a word becomes the mapping that it stands for."""
    with located(key):
        _assign(values, key.split("."), value)


def _assign(values: Any, keys: list[str], value: Any) -> None:
    key, *rest = keys
    if isinstance(values, list):
        if not (key.isdecimal() and int(key) < len(values)):
            raise InputError(f"`{key}` is no place in a list of {len(values)}; count from 0")
        if rest:
            _assign(values[int(key)], rest, value)
        else:
            values[int(key)] = value
    elif not isinstance(values, dict):
        raise InputError(f"`{key}` cannot be set inside {values!r}")
    elif not rest:
        values[key] = deepcopy(value)
    elif key == "method":
        values[key] = expand_methods(values.get(key))
        _assign_method(values[key], rest, value)
    else:
        inner = values.get(key)
        values[key] = {} if inner is None else EXPANSIONS.get(key, lambda same: same)(inner)
        _assign(values[key], rest, value)


def _assign_method(entries: list[dict[str, Any]], keys: list[str], value: Any) -> None:
    """A method is picked by its label or its place. The only one needs neither."""
    labels = [str(entry.get("label") or entry.get("name")) for entry in entries]
    if keys[0] in labels:
        keys = [str(labels.index(keys[0])), *keys[1:]]
    elif not keys[0].isdecimal():
        if len(entries) > 1:
            raise InputError(f"say which method, as in method.{labels[0]}.{'.'.join(keys)}")
        keys = ["0", *keys]
    _assign(entries, keys, value)
