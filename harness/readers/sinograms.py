"""Measured photon counts."""

from pathlib import Path

import numpy as np

from harness.errors import reading
from harness.readers.arrays import named, read_variables
from zoo.types import Array, InputError

# No line integral of a body comes near this.
LARGEST_INTEGRAL = 30
MOST_MISSING = 0.5


def read_counts(path: Path, shape: tuple[int, int], photons: float) -> Array:
    """[scans, angles · detectors], from an array [angles, detectors] or a stack. NaN is a missing ray."""
    with reading(path, "an .npy, .npz or .mat file"):
        counts = named(read_variables(path), "counts")
        if counts.ndim not in (2, 3) or counts.shape[-2:] != shape or not counts.size:
            turned = counts.shape[-2:] == shape[::-1]
            cure = "transpose it" if turned else "set geometry.angles and geometry.detectors"
            raise InputError(
                f"has the shape {counts.shape}, but the geometry has {shape[0]} angles and "
                f"{shape[1]} detectors, in that order; {cure}"
            )
        if counts.dtype.kind == "c" or np.isinf(counts).any():
            raise InputError("holds infinite or complex values; give each ray a count, or NaN")
        if (np.isnan(counts).mean(axis=(-2, -1)) > MOST_MISSING).any():
            raise InputError("has NaN for most rays; state only the measured angles and detectors")
        if np.nanmin(counts) < 0:
            raise InputError(
                f"has negative counts (down to {np.nanmin(counts):g}); give photon counts, not "
                "logarithms, and set to 0 what the dark current's removal took below it"
            )
        if np.nanmax(counts) < min(LARGEST_INTEGRAL, photons / 4):
            raise InputError(
                f"has no value above {np.nanmax(counts):g}, though noise.photons is {photons:g}; "
                "give photon counts, not line integrals or transmissions"
            )
        return counts.reshape(-1, shape[0] * shape[1]).astype(float)
