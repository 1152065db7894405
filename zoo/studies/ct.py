"""CT slices in Hounsfield units, seen through photon counts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zoo.grid import Grid
from zoo.physics.base import Channel
from zoo.physics.ct.beam import HOUNSFIELD_SCALE, Beam, water_attenuation
from zoo.priors.scans import ScanPrior
from zoo.problems.counts import CountingProblem
from zoo.studies.base import Study
from zoo.types import Array

# Part of every fingerprint. Raise it when the same beam would give another projector.
PHYSICS_VERSION = 1
HOUNSFIELD = Channel("hounsfield", "CT number", "HU", window=(-1000, 600))


@dataclass(frozen=True, eq=False)
class CTStudy(Study):
    beam: Beam
    energy_kev: float
    photons: float
    images: ScanPrior

    @property
    def grid(self) -> Grid:
        return self.images.grid

    @property
    def channels(self) -> tuple[Channel, ...]:
        return (HOUNSFIELD,)

    @property
    def scales(self) -> Array:
        return np.array([HOUNSFIELD_SCALE])

    @cached_property
    def problem(self) -> CountingProblem:
        return CountingProblem(self.beam, water_attenuation(self.energy_kev), self.photons)

    @property
    def prior(self) -> ScanPrior:
        return self.images

    @property
    def identity(self) -> Mapping[str, Any]:
        beam = asdict(self.beam) | {
            "energy_kev": self.energy_kev,
            "physics_version": PHYSICS_VERSION,
        }
        if not self.beam.axis_mm:
            del beam["axis_mm"]
        return {"geometry": beam, "noise": {"photons": self.photons}, **self.prior_identity}

    @property
    def prior_identity(self) -> Mapping[str, Any]:
        return {"grid": self.grid.mask.shape, "prior": self.images.identity}
