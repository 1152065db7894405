"""The `geometry`, `noise`, `prior` and `target` of a CT scenario."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.scenario.target import MAX_CASES, Simulated
from zoo.types import option

MAX_ANGLES = MAX_DETECTORS = 4096
USUAL_GRID = 64
EVERY = "Take every so many slices of a volume, or of a patient's DICOM files."


@dataclass(frozen=True)
class ParallelBeam:
    angles: int | tuple[float, ...] = option(
        60, "Of the views, in degrees, or a count to space evenly over `arc_degrees`."
    )
    arc_degrees: float = option(180.0, "That a count of angles covers, from 0.", gt=0, le=360)
    field_mm: float = option(256.0, "The side of the imaged square.", gt=0, le=1000)
    detectors: int | None = option(
        None, "In a view. By default, 1.5 for each pixel of a side.", ge=2, le=MAX_DETECTORS
    )
    detector_mm: float | None = option(
        None, "Their spacing. By default they span 1.5 times the field.", gt=0, le=500
    )
    axis_mm: float = option(
        0.0,
        "Where the axis of rotation falls: from the row's middle, towards its last detector.",
        ge=-500,
        le=500,
    )
    energy_kev: float = option(40.0, "Of the photons.", ge=20, le=150)

    def __post_init__(self) -> None:
        if not 1 <= len(self.degrees) <= MAX_ANGLES:
            raise ValueError(f"`angles` must number from 1 to {MAX_ANGLES}")
        listed = () if isinstance(self.angles, int) else self.angles
        if len(listed) > 7 and max(listed) - min(listed) <= 2 * math.pi:
            raise ValueError(
                "`angles` span under 7°, so they look like radians; give degrees. "
                "For so narrow an arc, give a count and `arc_degrees`"
            )

    @property
    def degrees(self) -> tuple[float, ...]:
        if isinstance(count := self.angles, int):
            return tuple(self.arc_degrees * i / count for i in range(min(count, MAX_ANGLES + 1)))
        return count


BEAMS = {
    "ct-low-dose": ParallelBeam(),
    "ct-sparse-view": ParallelBeam(25),
    "ct-limited-angle": ParallelBeam(40, 120),
}


@dataclass(frozen=True)
class Dose:
    photons: float = option(4096.0, "n₀: a ray's expected count through air.", ge=1, le=1e10)


@dataclass(frozen=True)
class Scans:
    images: Path | None = option(None, "A folder or file of slices. By default, generated bodies.")
    every: int = option(1, EVERY, ge=1)
    held_out: tuple[float, float] = option(
        (0.1, 0.1), "The shares of the patients for validation and for tests."
    )

    def __post_init__(self) -> None:
        if not (self.held_out[0] > 0 and self.held_out[1] >= 0 and sum(self.held_out) < 1):
            raise ValueError("`held_out` must be two shares, the first above 0, with a sum below 1")


def expand_prior(value: Any) -> Any:
    return {"images": None} if str(value).lower() == "bodies" else value


@dataclass(frozen=True)
class Images:
    kind: Literal["images"]
    images: Path
    every: int = option(1, EVERY, ge=1)
    cases: int | None = option(None, "How many, spread evenly; by default all.", ge=1, le=MAX_CASES)


@dataclass(frozen=True)
class Sinograms:
    kind: Literal["measured"]
    data: tuple[Path, ...]

    def __post_init__(self) -> None:
        if not self.data:
            raise ValueError("list at least one file under `data`")


ScanTarget = Simulated | Images | Sinograms
SCAN_KINDS: dict[str, type[ScanTarget]] = {
    "in-distribution": Simulated,
    "images": Images,
    "measured": Sinograms,
}
