"""The `target` of a scenario: where its cases come from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.scenario.parsing import choose, parse
from zoo.model import TrainedOn
from zoo.priors.shapes import Ellipse, Point, Triangle
from zoo.types import T, option

MAX_CASES = 10_000
# Of a change of a coefficient, in 1/mm.
SMALLEST, LARGEST = 1e-9, 1000


@dataclass(frozen=True)
class Simulated:
    kind: Literal["in-distribution", "ood", "one-inclusion", "two-inclusions", "shapes"]
    cases: int | None = option(
        None,
        "How many; by default one. With it, `ood` is a random family instead of the fixed case, "
        "and other fixed targets are repeated with new noise.",
        ge=1,
        le=MAX_CASES,
    )
    physics: TrainedOn = option("nonlinear", "How the data are simulated.")
    split: Literal["test", "validation"] = option("test", "Tune on `validation`: its cases differ.")


@dataclass(frozen=True)
class Shape:
    shape: Literal["disc", "ellipse", "triangle"]
    centre_mm: Point | None = option(None, "Of a disc or an ellipse.")
    radius_mm: float | None = option(None, "Of a disc.", gt=0)
    radii_mm: Point | None = option(None, "Of an ellipse, along x and y.")
    degrees: float = option(0.0, "By which an ellipse is turned anticlockwise.")
    corners_mm: tuple[Point, Point, Point] | None = option(None, "Of a triangle.")
    absorption: float | None = option(None, "The change of μa, in 1/mm.", ge=-LARGEST, le=LARGEST)
    scattering: float | None = option(None, "The change of μs′, in 1/mm.", ge=-LARGEST, le=LARGEST)

    def __post_init__(self) -> None:
        needed = {
            "disc": {"centre_mm", "radius_mm"},
            "ellipse": {"centre_mm", "radii_mm"},
            "triangle": {"corners_mm"},
        }[self.shape]
        sizes = ("centre_mm", "radius_mm", "radii_mm", "corners_mm")
        if {name for name in sizes if getattr(self, name)} != needed:
            raise ValueError(f"a {self.shape} takes just {' and '.join(sorted(needed))}")
        if self.radii_mm and min(self.radii_mm) <= 0:
            raise ValueError("`radii_mm` must be positive")
        if self.corners_mm and not Triangle(self.corners_mm).area:
            raise ValueError("`corners_mm` lie on one line; give a triangle")
        if self.absorption is None and self.scattering is None:
            raise ValueError("give a change of `absorption`, of `scattering` or of both")

    @property
    def outline(self) -> Ellipse | Triangle:
        if self.corners_mm:
            return Triangle(self.corners_mm)
        radius = self.radius_mm or 0
        return Ellipse(self.centre_mm or (0, 0), self.radii_mm or (radius, radius), self.degrees)


@dataclass(frozen=True)
class Shapes(Simulated):
    shapes: tuple[Shape, ...] = option((), "A later one covers an earlier one.")

    def __post_init__(self) -> None:
        if not self.shapes:
            raise ValueError("list at least one shape under `shapes`")


@dataclass(frozen=True)
class Phantom:
    kind: Literal["phantom"]
    inclusions: Literal["two-fold", "five-fold", "icg", "silicon"] = option(
        "two-fold", "Those of the paper's Figures 6a, 6b, 7a and 7b."
    )
    cases: int = option(1, "Repeats, each with new noise and drift.", ge=1, le=MAX_CASES)


@dataclass(frozen=True)
class SplitFiles:
    """One measurement in two files, as Toast++ writes it."""

    log_amplitude: Path
    phase: Path | None = None


MeasurementFile = Path | SplitFiles


@dataclass(frozen=True)
class Measured:
    kind: Literal["measured"]
    reference: MeasurementFile
    data: tuple[MeasurementFile, ...]
    phase_unit: Literal["radians", "degrees"] | None = option(
        None, "Where the files do not fix it. Tables and arrays default to radians."
    )
    phase_delay: Literal["negative", "positive"] | None = option(
        None, "The sign of a delay, where the files do not fix it. They default to negative."
    )
    index_base: Literal[0, 1] | None = option(None, "The first optode's number; they default to 0.")
    wavelengths: tuple[float, ...] | None = option(None, "Those to image, in nm; by default all.")
    frames: tuple[int, ...] | None = option(None, "Those to image, from 0; by default all.")

    def __post_init__(self) -> None:
        if not self.data:
            raise ValueError("list at least one file under `data`")


Target = Simulated | Phantom | Measured
KINDS: dict[str, type[Target]] = {
    "in-distribution": Simulated,
    "ood": Simulated,
    "one-inclusion": Simulated,
    "two-inclusions": Simulated,
    "shapes": Shapes,
    "phantom": Phantom,
    "measured": Measured,
}


def expand_target(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"kind": value}


def parse_target(value: Any, kinds: Mapping[str, type[T]]) -> T:
    values = dict(expand_target(value))
    kind = choose(values.get("kind"), kinds, "target.kind")
    for key in ("data", "wavelengths", "frames"):
        if values.get(key) is not None and not isinstance(values[key], list):
            values[key] = [values[key]]
    return parse(kind, values, "target")
