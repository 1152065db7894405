"""CT as a problem: counts n ~ Poisson(n₀ e^{-Aμ}), and y = -ln(n/n₀)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.ndimage import find_objects, label

from zoo.device import Device
from zoo.grid import Grid
from zoo.likelihoods.counts import DARK, NO_PHOTON, CountLikelihood
from zoo.physics.ct.beam import AIR, Beam
from zoo.physics.ct.projector import Projector
from zoo.problems.base import Problem
from zoo.types import Array

# Counts over all views. A detector with none, between neighbours with this many, is dead.
ALIGHT = 30
ALONG_THE_ROW = np.pad(np.ones((1, 1, 3)), [(1, 1), (1, 1), (0, 0)])
# A count is a stray above this many times n₀, unless more than this share of the rays has one.
HOT, STRAYS = 1.2, 0.02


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

    def from_measured(self, counts: Array) -> Array:
        """With NaN for the rays of dead detectors, and for stray counts that no beam could give."""
        scans = counts.reshape(-1, *self.beam.shape)
        totals = np.nansum(scans, axis=1, keepdims=True)
        alight = np.pad(totals > ALIGHT, [(0, 0), (0, 0), (1, 1)], constant_values=True)
        # A run of dead detectors may be wide, but it starts and ends abruptly, as no shadow does.
        dead = np.zeros_like(totals, bool)
        for scan, _, row in find_objects(label(totals == 0, ALONG_THE_ROW)[0]):
            narrow = row.stop - row.start < self.beam.detectors / 2
            dead[scan, :, row] = narrow & alight[scan, 0, row.start] & alight[scan, 0, row.stop + 1]
        hot = scans > HOT * self.photons + 8 * np.sqrt(self.photons)
        # Many such counts are no strays. They say that `photons` is wrong, which the misfit check flags.
        hot &= hot.mean(axis=(1, 2), keepdims=True) < STRAYS
        return self.from_counts(np.where(dead | hot, np.nan, scans).reshape(counts.shape))

    def integrals(self, data: Array) -> Array:
        """The line integrals of μ [cases, m], with missing rays filled in from their neighbours."""
        values = (data - self.air).reshape(-1, *self.beam.shape)
        if np.isnan(values).any():
            # From the same view or, where all of it is missing, from the same detector.
            for axis in (2, 1):
                values = np.apply_along_axis(_interpolated, axis, values)
        return values.reshape(data.shape)

    def to_counts(self, data: Array) -> Array:
        counts = self.blank * np.exp(-data)
        return np.where(counts < DARK, 0, counts)

    def misfit(self, images: Array, data: Array) -> float:
        """From the Poisson deviance."""
        device = self._projector.device
        deviances = self._likelihood(device.tensor(data[None])).misfit(device.tensor(images))
        return float((deviances.mean() / np.isfinite(data).sum()).sqrt())

    def likelihood(self, device: Device, *, normal: bool = False) -> CountLikelihood:
        return CountLikelihood(self.projector(device), self.blank, self.photons, normal)

    @cached_property
    def _projector(self) -> Projector:
        return Projector(self.beam, Device(torch.device("cpu")), self.water / -AIR)

    @cached_property
    def _likelihood(self) -> CountLikelihood:
        return self.likelihood(self._projector.device)


def _interpolated(line: Array) -> Array:
    known = np.flatnonzero(np.isfinite(line))
    return np.interp(np.arange(len(line)), known, line[known]) if len(known) else line
