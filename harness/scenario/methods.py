"""The `method` of a scenario: the rows of its table."""

import re
from dataclasses import dataclass, field
from typing import Any

from harness.scenario.parsing import choose, parse, plain
from zoo.methods import METHODS, Method
from zoo.model import ModelSpec, TrainedOn
from zoo.recipe import RECIPES
from zoo.types import InputError, option

# The other arrays of samples.npz.
RESERVED_LABELS = ("x_mm", "y_mm", "mask", "truth")
MAX_METHODS = 50
MODEL_URI = re.compile(r"models:/([\w.-]+)(?:/(\d+)|@([\w-]+))")


@dataclass(frozen=True)
class Naming:
    """The keys that every method has beside its own options."""

    name: str
    label: str | None = option(None, "Of its row and its array; by default the name.")
    model: str | None = option(None, "Pins its network: `models:/name/3` or `models:/name@alias`.")
    error_model: str | None = option(None, "Pins its model of the linearisation error, likewise.")

    def __post_init__(self) -> None:
        label = self.label
        if label is not None and not (
            0 < len(label) <= 80 and label.isprintable() and label.strip()
        ):
            raise ValueError("`label` must be one line of 1 to 80 characters")
        if label in RESERVED_LABELS:
            raise ValueError(
                f"`label` cannot be {label!r}, an array of samples.npz; choose another"
            )
        for uri in (self.model, self.error_model):
            if uri is not None and not MODEL_URI.fullmatch(uri):
                raise ValueError(f"{uri!r} is no model; write models:/name/3 or models:/name@alias")


@dataclass(frozen=True)
class Row:
    """A method under its label, with the model versions that it pins.

    Unless `recipe_stated`, a pinned network brings its own recipe.
    """

    label: str
    method: Method
    pins: dict[str, str]
    recipe_stated: bool = field(default=True, compare=False)

    def to_plain(self) -> dict[str, Any]:
        return {"name": self.method.name, "label": self.label, **plain(self.method), **self.pins}


def pin_key(spec: ModelSpec) -> str:
    return "error_model" if spec.kind == "error" else "model"


def expand_methods(value: Any) -> list[dict[str, Any]]:
    entries = value if isinstance(value, list) else [value]
    return [entry if isinstance(entry, dict) else {"name": entry} for entry in entries]


def expand_recipe(value: Any) -> dict[str, Any]:
    """A recipe's name, alone or as `preset` in a mapping, stands for that recipe's keys."""
    values = dict(value) if isinstance(value, dict) else {"preset": value}
    return plain(choose(values.pop("preset", "default"), RECIPES, "recipe")) | values


def parse_methods(
    value: Any, trained_on: TrainedOn, *, ct: bool = False, measured: bool = False
) -> tuple[Row, ...]:
    entries = expand_methods(value)
    if len(entries) > MAX_METHODS:
        raise InputError(f"method: the limit is {MAX_METHODS} methods in a scenario")
    places = ["method"] if len(entries) == 1 else [f"method.{i}" for i in range(len(entries))]
    rows = [
        _row(entry, trained_on, where, ct, measured)
        for entry, where in zip(entries, places, strict=True)
    ]
    labels = [row.label for row in rows]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"method: two rows are called {label!r}; give one its own `label`")
        if label in (f"{other}.npy" for other in (*labels, *RESERVED_LABELS)):
            raise InputError(
                f"method: numpy would read another array for {label!r}; drop the `.npy`"
            )
    return tuple(rows)


def _row(entry: dict[str, Any], trained_on: TrainedOn, where: str, ct: bool, measured: bool) -> Row:
    kind = choose(entry.get("name"), METHODS, f"{where}.name")
    shared = list(Naming.__dataclass_fields__)
    names = {key: entry[key] for key in shared if key in entry}
    if type(names.get("label")) in (int, float):
        names["label"] = str(names["label"])
    naming = parse(Naming, names, where)
    options = {"trained_on": trained_on, **(kind.ct_defaults if ct else {})}
    options |= kind.measured_defaults if measured else {}
    options |= {key: value for key, value in entry.items() if key not in shared}
    if "recipe" in options:
        options["recipe"] = expand_recipe(options["recipe"])
    method = parse(kind, options, where, also=shared)
    pins = {key: names[key] for key in ("model", "error_model") if names.get(key)}
    for key in pins.keys() - {pin_key(spec) for spec in method.needs()}:
        raise InputError(f"{where}.{key}: `{method.name}` uses no such model here; remove the key")
    return Row(naming.label or kind.name, method, pins, "recipe" in options)
