"""Whether the model can have made the data: a predictive check with simulated thresholds.

The check uses no method's samples, so a flag says something about the data and the set-up. It fits
each case with the Gaussian posterior of the training prior's moments, and holds what is left against
what is left of simulated cases.
"""

from pathlib import Path

import numpy as np

from zoo.misfit.verdict import Verdict
from zoo.predictive import Predictive
from zoo.streams import generator
from zoo.studies.base import Study
from zoo.training.examples import Pairs
from zoo.types import Array

SIMULATED_CASES = 1000
# Of each statistic. With three of them, one or two ordinary cases in a hundred are flagged.
QUANTILE = 0.995
# Data with no signal fit equally well with either sign, give or take this much.
SIGN_MARGIN = 1.01
REASONS = (
    "the amplitudes do not fit",
    "the phases do not fit",
    "the data fit better with the phase's sign flipped",
)


def check_fit(
    study: Study,
    predictive: Predictive,
    data: Array,
    *,
    phases: bool,
    nonlinear: bool,
    cache: Path | None = None,
) -> list[Verdict]:
    """Judge complete `data` [cases, m]. With `phases`, they are the second half of each row."""
    pairs = Pairs.draw(study, SIMULATED_CASES, "check", nonlinear=nonlinear, cache=cache)
    simulated = pairs.data(study.problem, generator("check"))
    thresholds = np.quantile(_statistics(predictive, simulated, phases), QUANTILE, axis=0)
    thresholds[2:] = np.maximum(thresholds[2:], SIGN_MARGIN)
    return [
        Verdict.of(ratios, REASONS) for ratios in _statistics(predictive, data, phases) / thresholds
    ]


def _statistics(predictive: Predictive, data: Array, phases: bool) -> Array:
    """[cases, 1 or 3]: the mean squared residual of each kind of data, and the test of the sign."""

    def weighted(values: Array) -> tuple[Array, Array]:
        centred = values - predictive.mean
        product = predictive.scatter.weigh(centred)
        return product, (product * centred).sum(axis=1) + 1e-12

    product, distance = weighted(data)
    # What the image, the drift and the linearisation error leave unexplained, in noise levels.
    residual = product * predictive.problem.noise.std
    squares = (residual**2).reshape(len(data), 1 + phases, -1).mean(axis=2)
    if not phases:
        return squares
    _, flipped = weighted(data * np.repeat([1, -1], data.shape[1] // 2))
    return np.column_stack([squares, distance / flipped])
