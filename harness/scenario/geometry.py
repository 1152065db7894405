"""The `geometry` of a scenario: a disc, a user's mesh, a user's Jacobian, or a beam."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.scenario.ct import BEAMS, ParallelBeam
from harness.scenario.parsing import choose, parse, plain
from zoo.physics.dot.body import Layer
from zoo.physics.dot.discs import PAPER_GEOMETRIES
from zoo.types import InputError, option

MAX_OPTODES = 256
Pairs = tuple[tuple[int, int], ...]
Positions = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Optics:
    """What a disc and a mesh have in common."""

    refractive_index: float = option(1.4, "Of the body, against air.", ge=1, le=3)
    frequency_mhz: float = option(100.0, "Of the modulation; 0 for steady light.", ge=0, le=10_000)
    source_width_mm: float = option(
        1.0, "Standard deviation of a Gaussian profile.", ge=0.05, le=50
    )
    detector_width_mm: float = option(1.0, "Likewise.", ge=0.05, le=50)
    channels: Pairs | Path | None = option(
        None, "The measured (source, detector) pairs, from 0: a list, a CSV or a NIRFAST `.link`."
    )
    fit_background: bool = option(False, "Fit a uniform `mua` and `mus` to the measured reference.")
    backend: Literal["builtin", "toast"] = option("builtin", "Whose finite elements to use.")


@dataclass(frozen=True)
class Disc(Optics):
    radius_mm: float = option(25.0, "Of the disc, whose centre is the origin.", ge=2, le=500)
    mua: float = option(0.01, "Background absorption outside any layers, in 1/mm.", gt=0, le=1)
    mus: float = option(1.0, "Background reduced scattering, likewise.", gt=0, le=50)
    layers: tuple[Layer, ...] = option((), "Inner discs, as `radius_mm`, `mua` and `mus`.")
    sources: int | tuple[float, ...] = option(
        16, "Angles in degrees, anticlockwise from +x, or a count to space evenly from 0."
    )
    detectors: int | tuple[float, ...] = option(16, "Likewise; a count starts half a step from 0.")

    def __post_init__(self) -> None:
        for name, optodes in (("sources", self.sources), ("detectors", self.detectors)):
            if not 1 <= (optodes if isinstance(optodes, int) else len(optodes)) <= MAX_OPTODES:
                raise ValueError(f"`{name}` must number from 1 to {MAX_OPTODES}")
        for layer in self.layers:
            if not (
                0 < layer.radius_mm < self.radius_mm and 0 < layer.mua <= 1 and 0 < layer.mus <= 50
            ):
                raise ValueError(
                    "`layers` must lie inside the disc, with positive mua and mus in 1/mm"
                )


@dataclass(frozen=True)
class MeshFiles(Optics):
    mesh: Path = option(Path(), "Toast++ `.msh`, a NIRFAST set, or whatever meshio reads.")
    optodes: Path | None = option(None, "Toast++ `.qm`. A NIRFAST set brings its own.")
    sources: Positions | None = option(None, "Positions, in place of `optodes`.")
    detectors: Positions | None = option(None, "Likewise.")
    mua: float | Path | None = option(None, "In 1/mm: a number, or nodal values such as a `.nim`.")
    mus: float | Path | None = option(None, "Likewise.")
    length_unit: Literal["mm", "cm", "m"] = option("mm", "Of the mesh and the optodes' positions.")

    def __post_init__(self) -> None:
        listed = [self.sources is not None, self.detectors is not None]
        if any(listed) and (self.optodes or not all(listed)):
            raise ValueError("give either `optodes`, or both `sources` and `detectors`")


@dataclass(frozen=True)
class JacobianFile:
    jacobian: Path = option(Path(), "An `.npz` or `.mat` file.")
    pixel_mm: float | None = option(None, "The pixels' size, if it has no `x_mm` and `y_mm`.", gt=0)
    channels: Pairs | Path | None = option(None, "The pairs to use, from 0; by default the file's.")


Geometry = Disc | MeshFiles | JacobianFile


def _preset(name: str) -> Disc:
    paper = PAPER_GEOMETRIES[name]
    *inner, outer = paper.layers
    return Disc(
        paper.refractive_index,
        paper.frequency_mhz,
        paper.source_width_mm,
        paper.detector_width_mm,
        radius_mm=outer.radius_mm,
        mua=outer.mua,
        mus=outer.mus,
        layers=tuple(inner),
        sources=paper.source_degrees,
        detectors=paper.detector_degrees,
    )


PRESETS = {name: _preset(name) for name in PAPER_GEOMETRIES}


def expand_geometry(value: Any) -> dict[str, Any]:
    """A preset's name, alone or as `preset` in a mapping, stands for its keys."""
    if not isinstance(value, dict):
        value = {"preset": value}
    if "preset" not in value:
        return value
    rest = {key: item for key, item in value.items() if key != "preset"}
    return plain(choose(value["preset"], {**PRESETS, **BEAMS}, "geometry")) | rest


def parse_geometry(value: Any) -> Geometry | ParallelBeam:
    values = expand_geometry(value)
    if values.keys() & (
        ParallelBeam.__dataclass_fields__.keys() - Disc.__dataclass_fields__.keys()
    ):
        return parse(ParallelBeam, values, "geometry")
    if "jacobian" in values:
        return parse(JacobianFile, values, "geometry")
    if "mesh" in values:
        return parse(MeshFiles, values, "geometry")
    disc = parse(Disc, values, "geometry", also=("preset", "mesh", "jacobian", "angles"))
    if "radius_mm" not in values:
        raise InputError(
            "geometry: needs `radius_mm`, `mesh`, `jacobian`, `angles` or `preset`; add one"
        )
    return disc
