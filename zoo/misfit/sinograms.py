"""Whether a sinogram can be that of any image in this beam (Helgason and Ludwig's conditions).

Each view must see the same mass, its centre must move as one point's would, and rays that miss the
field must hold all the photons. No method's image enters, so a flag is about the data and the set-up.
"""

import numpy as np

from zoo.misfit.verdict import Verdict
from zoo.problems.counts import CountingProblem
from zoo.types import Array

# In standard deviations of the noise; and a share of the mass, a shift in pixels and a log-gain,
# for what pixels, the logarithm's bias and a good calibration leave.
NOISE, MASS, SHIFT, GAIN = 3.0, 0.03, 0.3, 0.02
REASONS = (
    "the views do not all see the same mass",
    "the centre of mass does not follow the stated angles and axis",
    "the rays through air do not have noise.photons",
)


def check_sinograms(problem: CountingProblem, data: Array) -> list[Verdict]:
    return [Verdict.of(_ratios(problem, row), REASONS) for row in data]


def _ratios(problem: CountingProblem, data: Array) -> Array:
    beam, counts = problem.beam, problem.to_counts(data)
    integrals, variances = (x.reshape(beam.shape) for x in (data - problem.air, 1 / (counts + 1)))
    masses, offsets = integrals.sum(axis=1), beam.offsets_mm
    mass = max(masses.mean(), 0)
    moments = integrals @ offsets
    strays = moments - beam.normals @ np.linalg.lstsq(beam.normals, moments)[0]
    allowed = [
        NOISE * np.sqrt(variances.sum(axis=1).mean()) + MASS * mass,
        NOISE * np.sqrt((variances @ offsets**2).mean()) + SHIFT * beam.pixel_mm * mass,
    ]
    clear, gain = counts[problem.air == 0], 0.0
    if len(clear):
        noise = 1.5 * NOISE / np.sqrt(problem.photons * len(clear))
        gain = abs(clear.mean() / problem.photons - 1) / (noise + GAIN)
    return np.append(np.array([masses.std(), np.sqrt(np.mean(strays**2))]) / allowed, gain)
