"""Whether a sinogram can be that of any image in this beam (Helgason and Ludwig's conditions).

Over the angles, a view's k-th moment about the axis must be a trigonometric polynomial of degree k,
with only even or only odd terms. So each view must see the same mass, and its centre must move as one
point's would. Rays that miss the field must hold all the photons.
"""

import numpy as np
from numpy.polynomial.legendre import legvander

from zoo.misfit.verdict import Verdict
from zoo.problems.counts import CountingProblem
from zoo.types import Array

# In standard deviations of the noise; and shares of the mass, a shift in pixels and a log-gain,
# for what pixels, the logarithm's bias and a good calibration leave.
NOISE, MASS, SHAPE, SHIFT, GAIN = 3.0, 0.03, 0.004, 0.2, 0.02
HIGHEST_MOMENT = 4
# Fewer than this sample a view too coarsely for its moments.
FEW_DETECTORS = 48
STRAY_SHADOWS = 2
PHOTONS = "the rays through air do not have noise.photons"


def check_sinograms(problem: CountingProblem, data: Array) -> list[Verdict]:
    verdicts = []
    for row in data:
        ratios = _moments(problem, row) | _air(problem, row)
        verdicts.append(Verdict.of(np.array(list(ratios.values())), list(ratios)))
    return verdicts


def _moments(problem: CountingProblem, data: Array) -> dict[str, float]:
    beam, offsets = problem.beam, problem.beam.offsets_mm
    integrals = problem.integrals(data).reshape(beam.shape)
    variances = 1 / (problem.to_counts(integrals.ravel() + problem.air) + 1).reshape(beam.shape)
    mass, radians = max(integrals.sum(axis=1).mean(), 1e-9), np.radians(beam.degrees)[:, None]
    # Legendre's polynomials keep the noise of all the moments alike.
    reach = np.abs(offsets).max()
    weights = legvander(offsets / reach, HIGHEST_MOMENT)
    moments, noise = integrals @ weights, np.sqrt((variances @ weights**2).mean(axis=0))

    def unexplained(values: Array, degree: int) -> Array:
        turns = radians * np.arange(degree % 2, degree + 1, 2)
        waves = np.hstack([np.cos(turns), np.sin(turns)])
        return values - waves @ np.linalg.lstsq(waves, values, 1e-6)[0]

    left = np.array([unexplained(values, degree) for degree, values in enumerate(moments.T)])
    shares = np.array([MASS] + [SHAPE * max(1, FEW_DETECTORS / beam.detectors)] * HIGHEST_MOMENT)
    ratios = np.sqrt((left**2).mean(axis=1)) / (NOISE * noise + shares * mass)
    # A misplaced axis adds a constant to the first moment, which a narrow arc hardly shows.
    constant = unexplained(np.ones(len(radians)), 1)
    seen = np.linalg.norm(constant) + 1e-6
    shift, doubt = (x * reach / mass for x in (constant @ left[1] / seen**2, noise[1] / seen))
    doubt = 1.5 * NOISE * doubt + SHIFT * beam.pixel_mm * max(1, 0.4 * len(radians) ** 0.5 / seen)
    axis = f"the axis seems to lie elsewhere: try geometry.axis_mm: {beam.axis_mm + shift:.2g}"
    return {
        "the views do not all see the same mass": ratios[0],
        "the views do not follow the stated angles and axis": ratios[1:].max(),
        axis: abs(shift) / doubt,
    }


def _air(problem: CountingProblem, data: Array) -> dict[str, float]:
    shares, noise = problem.to_counts(data) / problem.photons, 1 / np.sqrt(problem.photons)
    outside = shares[(problem.air == 0) & np.isfinite(shares)]
    if not len(outside):
        # Every ray crosses the field. The brightest still see little but air.
        return {PHOTONS: abs(np.nanquantile(shares, 0.99) - 1) / (1.5 * NOISE * noise + 8 * GAIN)}
    shadowed = outside < np.median(outside) * (1 - 5 * GAIN) - 2 * NOISE * noise
    allowed = 1.5 * NOISE * noise / np.sqrt(len(outside)) + GAIN
    return {
        PHOTONS: abs(outside[~shadowed].mean() - 1) / allowed,
        "the body reaches beyond geometry.field_mm": shadowed.sum() / STRAY_SHADOWS,
    }
