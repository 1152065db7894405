"""The manual's reference page, from the schema."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from harness.scenario.schema.build import SECTIONS, Schema, builtin_methods, scenario_schema
from harness.scenario.sweep import Range
from harness.scenario.target import Shape
from zoo.methods import METHODS
from zoo.recipe import Recipe

PARTS: dict[type, str] = {Recipe: "`recipe`", Shape: "An entry of `shapes`", Range: "A range"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPES = {"integer": "whole number", "string": "text", "array": "list", "object": "mapping"}


def reference_page() -> str:
    keys = {name: d.get("properties", {}) for name, d in scenario_schema()["$defs"].items()}
    lines = [
        "# Scenario reference",
        "",
        "Every key, generated from `scenarios/scenario.schema.json` by `python -m harness.scenario.schema`.",
        "[Scenarios and commands](scenarios.md) explains how they go together.",
        *_table("Single values", keys["Settings"].items()),
    ]
    for name, section in SECTIONS.items():
        for kind, title in section.items():
            lines += _table(f"`{name}`: {title}", keys[kind.__name__].items())
    shared = {**keys["Naming"], "trained_on": keys["UCoS"]["trained_on"] | {"default": None}}
    lines += _table("`method`: the keys of all", shared.items())
    for name, kind in builtin_methods().items():
        own = ((key, value) for key, value in keys[kind.__name__].items() if key not in shared)
        lines += _table(f"`method`: {name}", own, METHODS[name].ct_defaults)
    for kind, title in PARTS.items():
        lines += _table(title, keys[kind.__name__].items())
    return "\n".join(lines) + "\n"


def _table(title: str, keys: Iterable[tuple[str, Schema]], ct: Any = ()) -> Iterator[str]:
    yield from ("", f"## {title}", "", "| Key | Values | Default | Meaning |", "|---|---|---|---|")
    for name, key in keys:
        default = "" if key.get("default") in (None, ".", []) else f"`{json.dumps(key['default'])}`"
        default += f"; in CT `{ct[name]}`" if name in ct else ""
        cells = (f"`{name}`", _values(key), default.replace('"', ""), key.get("description", ""))
        yield f"| {' | '.join(cells)} |"


def _values(key: Schema) -> str:
    if "anyOf" in key:
        return ", ".join(dict.fromkeys(filter(None, map(_values, key["anyOf"]))))
    if "enum" in key or "const" in key:
        return ", ".join(f"`{word}`" for word in key.get("enum") or [key["const"]])
    kind = "path" if key.get("format") == "path" else key.get("type", "object")
    bounds = [f"{sign} {key[name]:,}" for name, sign in BOUNDS.items() if name in key]
    return "" if kind == "null" else " ".join([TYPES.get(kind, kind), *bounds])
