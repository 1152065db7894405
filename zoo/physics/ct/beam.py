"""A parallel beam's geometry, and how much water weakens it."""

from dataclasses import dataclass

import numpy as np

from zoo.grid import Grid
from zoo.types import Array

# z is in Hounsfield units over this, so water is 0 and air is -½.
HOUNSFIELD_SCALE, AIR = 2000.0, -0.5
# keV → cm²/g, for liquid water (Hubbell and Seltzer, NIST Standard Reference Database 126).
WATER = {
    20: 0.8096, 30: 0.3756, 40: 0.2683, 50: 0.2269, 60: 0.2059, 80: 0.1837, 100: 0.1707, 150: 0.1505,
}  # fmt: skip


def water_attenuation(energy_kev: float) -> float:
    """In 1/mm. An image of h Hounsfield units attenuates by this times (1 + h/1000)."""
    energies, values = np.log(list(WATER.items())).T
    return float(np.exp(np.interp(np.log(energy_kev), energies, values)) / 10)


def centred(count: int) -> Array:
    return np.arange(count) - (count - 1) / 2


@dataclass(frozen=True)
class Beam:
    """At the angle θ, the detector at t sees the line x cos θ + y sin θ = t.

    The image, of `size` × `size` pixels, is centred on the axis of rotation. That axis falls on the
    row of detectors at `axis_mm` from its middle, towards the last.
    """

    size: int
    pixel_mm: float
    degrees: tuple[float, ...]
    detectors: int
    detector_mm: float
    axis_mm: float = 0.0

    @property
    def shape(self) -> tuple[int, int]:
        """Of a sinogram."""
        return len(self.degrees), self.detectors

    @property
    def offsets_mm(self) -> Array:
        return self.detector_mm * centred(self.detectors) - self.axis_mm

    @property
    def normals(self) -> Array:
        """(cos θ, sin θ), [angles, 2]."""
        radians = np.radians(self.degrees)
        return np.column_stack([np.cos(radians), np.sin(radians)])

    @property
    def grid(self) -> Grid:
        axis = self.pixel_mm * centred(self.size)
        return Grid(axis, axis, np.ones((self.size, self.size), bool))

    @property
    def arcs(self) -> Array:
        """The angle that each view stands for, in radians. A wedge without views belongs to none."""
        folded = np.radians(self.degrees) % np.pi
        order = np.argsort(folded)
        gaps = np.diff(folded[order], append=folded.min() + np.pi)
        gaps = gaps.clip(max=np.sort(gaps)[-2:][0] or np.pi)
        return ((gaps + np.roll(gaps, 1)) / 2)[np.argsort(order)]
