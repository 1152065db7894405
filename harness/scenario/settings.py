"""The `noise`, the `prior` and the single values of a scenario."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.scenario.parsing import parse
from harness.scenario.target import LARGEST, SMALLEST
from zoo.device import Precision
from zoo.physics.dot.noise import InstrumentNoise
from zoo.types import option

# The experimental set-up stands for a real instrument, so by default its couplings drift.
EXPERIMENTAL_NOISE = InstrumentNoise(gain_drift=0.02, phase_drift=0.002)


@dataclass(frozen=True)
class NoiseEstimate:
    estimate: Literal["repeats", "reciprocity"]
    files: tuple[Path, ...] = option((), "For `repeats`: further measurements of the reference.")


@dataclass(frozen=True)
class Prior:
    count: tuple[int, int] = option((1, 3), "The fewest and the most discs in a channel.")
    radius_mm: tuple[float, float] = option((0.0, 10.0), "The range of their radii.")
    absorption: tuple[float, float] = option((-0.01, 0.01), "The range of changes of μa, in 1/mm.")
    scattering: tuple[float, float] = option((-1.0, 1.0), "The range of changes of μs′, in 1/mm.")

    def __post_init__(self) -> None:
        if not (0 <= self.count[0] <= self.count[1] <= 10 and self.count[1]):
            raise ValueError("`count` must be [fewest, most], with at most 10")
        if not (0 <= self.radius_mm[0] <= self.radius_mm[1] and self.radius_mm[1]):
            raise ValueError("`radius_mm` must be [smallest, largest], and not negative")
        for name in ("absorption", "scattering"):
            low, high = getattr(self, name)
            if not -LARGEST <= low < low + SMALLEST <= high <= LARGEST:
                raise ValueError(f"`{name}` must be [lowest, highest], in 1/mm")


@dataclass(frozen=True)
class Settings:
    samples: int = option(100, "For each case and method.", ge=2, le=20_000)
    seed: int = option(0, "Of the cases, their noise and the samples.", ge=0, lt=2**63)
    grid: int = option(
        32, "Pixels a side; in CT, 64 by default. A Jacobian brings its own.", ge=4, le=1024
    )
    precision: Precision = option("auto", "Of networks; `auto` is bfloat16 where that is faster.")
    threshold: float = option(
        0.1, "For the report's probability maps, as a change in rescaled units.", gt=0
    )


def parse_noise(value: Any) -> InstrumentNoise | NoiseEstimate:
    if isinstance(value, str):
        value = {"estimate": value}
    if isinstance(value, dict) and "estimate" in value:
        return parse(NoiseEstimate, value, "noise")
    return parse(InstrumentNoise, value, "noise", also=("estimate",))
