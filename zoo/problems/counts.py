"""CT as a problem: counts n ~ Poisson(n₀ e^{-Aμ}), and y = -ln(n/n₀)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from zoo.device import Device
from zoo.grid import Grid
from zoo.likelihoods.counts import NO_PHOTON, CountLikelihood
from zoo.physics.ct.beam import AIR, Beam
from zoo.physics.ct.projector import Projector
from zoo.problems.base import Problem
from zoo.types import Array


@dataclass(frozen=True, eq=False)
class CountingProblem(Problem):
    """As in DOT, data are changes from a background, which here is water throughout the square.

    So they are y less the background's y, and a ray's expected count is `blank` · e^{-Az}.

    Attributes:
        water: Its attenuation, in 1/mm.
        photons: n₀, for each ray.
    """

    beam: Beam
    water: float
    photons: float

    @cached_property
    def grid(self) -> Grid:  # type: ignore[override]
        return self.beam.grid

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.beam.degrees) * self.beam.detectors, self.beam.size**2

    @cached_property
    def air(self) -> Array:
        """The noise-free data of an empty scanner, [m]."""
        return self.project(np.full((1, self.shape[1]), AIR))[0]

    @cached_property
    def blank(self) -> Array:
        """The expected counts through the background, [m]."""
        return self.photons * np.exp(self.air)

    def projector(self, device: Device) -> Projector:
        if device.where.type == "cpu":
            return self._projector
        return Projector(self.beam, device, self._projector.gain)

    def project(self, images: Array) -> Array:
        return self._projector(torch.tensor(images, dtype=torch.float32)).numpy().astype(float)

    def observe(self, clean: Array, rng: np.random.Generator) -> Array:
        return self.from_counts(rng.poisson(self.blank * np.exp(-clean)))

    def from_counts(self, counts: Array) -> Array:
        return np.log(self.blank / np.maximum(counts, NO_PHOTON))

    def to_counts(self, data: Array) -> Array:
        counts = self.blank * np.exp(-data)
        return np.where(counts > 1.001 * NO_PHOTON, counts, 0)

    def misfit(self, images: Array, data: Array) -> float:
        """From the Poisson deviance."""
        device = self._projector.device
        deviances = self._likelihood(device.tensor(data[None])).misfit(device.tensor(images))
        return float((deviances.mean() / self.size).sqrt())

    def likelihood(self, device: Device, *, normal: bool = False) -> CountLikelihood:
        return CountLikelihood(self.projector(device), self.blank, self.photons, normal)

    @cached_property
    def _projector(self) -> Projector:
        return Projector(self.beam, Device(torch.device("cpu")), self.water / -AIR)

    @cached_property
    def _likelihood(self) -> CountLikelihood:
        return self.likelihood(self._projector.device)
