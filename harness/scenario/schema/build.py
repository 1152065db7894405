"""The JSON Schema of scenarios, from their dataclasses."""

from typing import Any

from harness.scenario.ct import BEAMS, SCAN_KINDS, Dose, Images, ParallelBeam, Scans, Sinograms
from harness.scenario.geometry import PRESETS, Disc, JacobianFile, MeshFiles
from harness.scenario.methods import Naming
from harness.scenario.parsing import adapter
from harness.scenario.settings import NoiseEstimate, Prior, Settings
from harness.scenario.sweep import Sweep
from harness.scenario.target import KINDS, Measured, Phantom, Shapes, Simulated
from zoo.methods import METHODS
from zoo.physics.dot.noise import InstrumentNoise
from zoo.recipe import RECIPES, Recipe

Schema = dict[str, Any]
SECTIONS: dict[str, dict[type, str]] = {
    "geometry": {Disc: "a disc", MeshFiles: "a mesh", JacobianFile: "a Jacobian", ParallelBeam: "CT"},
    "target": {
        Simulated: "simulated", Shapes: "listed shapes", Phantom: "the phantom",
        Measured: "measured light", Images: "CT slices", Sinograms: "measured counts",
    },
    "noise": {InstrumentNoise: "stated", NoiseEstimate: "estimated", Dose: "CT"},
    "prior": {Prior: "discs", Scans: "CT"},
    "sweep": {Sweep: "what to tune"},
}  # fmt: skip
WORDS = {
    "geometry": [*PRESETS, *BEAMS],
    "target": list({**KINDS, **SCAN_KINDS}),
    "noise": ["repeats", "reciprocity"],
    "prior": ["bodies"],
}


def builtin_methods() -> dict[str, type]:
    return {name: kind for name, kind in sorted(METHODS.items()) if kind.__module__[:4] == "zoo."}


def _link(kind: type) -> Schema:
    return {"$ref": f"#/$defs/{kind.__name__}"}


def scenario_schema() -> Schema:
    """The dataclasses' own schemas, and the words that stand for mappings."""
    kinds = [
        Settings,
        Naming,
        *builtin_methods().values(),
        *(k for s in SECTIONS.values() for k in s),
    ]
    definitions: Schema = {}
    for kind in kinds:
        definitions |= adapter(kind).json_schema()["$defs"]
    keys = {name: definition["properties"] for name, definition in definitions.items()}
    for definition in definitions.values():
        definition.pop("description", None)
        definition["additionalProperties"] = False
        for key in definition["properties"].values():
            key.pop("title", None)
    for kind, words in ((Disc, PRESETS), (ParallelBeam, BEAMS), (Recipe, RECIPES)):
        keys[kind.__name__]["preset"] = {
            "enum": list(words),
            "description": "The one to start from.",
        }
    for kind, key in (
        (Measured, "data"),
        (Sinograms, "data"),
        (Measured, "wavelengths"),
        (Measured, "frames"),
    ):
        _or_one(keys[kind.__name__][key])
    keys["Naming"]["label"]["anyOf"].append({"type": "number"})
    for name, kind in builtin_methods().items():
        own = keys[kind.__name__]
        own |= keys["Naming"] | {"name": {"const": name}}
        definitions[kind.__name__]["required"] = ["name"]
        if "recipe" in own:
            description = own["recipe"]["description"]
            own["recipe"] = {
                "anyOf": [{"enum": list(RECIPES)}, _link(Recipe)],
                "description": description,
            }
    definitions["Method"] = {
        "anyOf": [{"enum": list(builtin_methods())}, *map(_link, builtin_methods().values())]
    }
    method = {"$ref": "#/$defs/Method"}
    sections = {
        name: {"anyOf": [*([{"enum": WORDS[name]}] if name in WORDS else []), *map(_link, section)]}
        for name, section in SECTIONS.items()
    }
    sections["method"] = {"anyOf": [method, {"type": "array", "items": method}]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A scenario",
        "type": "object",
        "properties": sections | keys["Settings"],
        "required": ["geometry"],
        "additionalProperties": False,
        "$defs": definitions,
    }


def _or_one(key: Schema) -> None:
    """A single value may stand for a list of one."""
    forms = key.pop("anyOf", None) or [{"type": key.pop("type"), "items": key.pop("items")}]
    key["anyOf"] = [*forms, forms[0]["items"]]
