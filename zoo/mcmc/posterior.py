"""One case's posterior under the disc prior: for the linear model, or corrected for the full physics.

The linearisation error depends on the image, and is often a hundred times the noise. Over a
posterior's images it varies far less. So the correction takes its mean over the last round's samples
off the data, adds its covariance to the noise, and samples again.
"""

from functools import lru_cache

import numpy as np
from scipy.stats import chi2

from zoo.mcmc import tempering
from zoo.mcmc.target import Target, tabulate
from zoo.mcmc.tempering import Run
from zoo.problems.matrix import MatrixProblem
from zoo.streams import generator
from zoo.studies.discs import DiscStudy
from zoo.types import Array

ROUNDS, ROUND_SCANS, ROUND_DRAWS = 5, 256, 96
# Widens that covariance, since a round that narrows too soon can lose the truth for good.
CAUTION = 1.8
# Of taking linear data for nonlinear ones.
FALSE_ALARM = 0.001
Key = tuple[int | str, ...]


class DiscPosterior:
    """Data [m] have NaN where a channel is missing. `scans` bound the final round's length."""

    def __init__(self, study: DiscStudy, scans: tuple[int, int]) -> None:
        self.study, self.scans = study, scans
        self._tables = lru_cache(2)(self._linear_tables)
        # Compiling the chains, or loading them, is set-up: it is not to be timed as sampling.
        self.linear(np.zeros(study.problem.size), 8, ("compile",), (0, 0))

    def linear(
        self, data: Array, count: int, key: Key, scans: tuple[int, int] | None = None
    ) -> Run:
        live = np.isfinite(data)
        target, reduce = self._tables(live.tobytes())
        return tempering.sample(
            target, reduce @ data[live], count, scans or self.scans, generator(*key)
        )

    def linear_if_it_fits(self, data: Array, count: int, key: Key) -> Run | None:
        """What `linear` gives, unless its samples miss the data by more than the noise explains."""
        size, run = np.isfinite(data).sum(), self.linear(data, count, key, (self.scans[0],) * 2)
        misfit = self.study.problem.misfit(self.study.grid.to_vectors(run.images), data)
        if misfit**2 * size > chi2.isf(FALSE_ALARM, size):
            return None
        return run if run.r_hat < tempering.STOP_R_HAT else self.linear(data, count, key)

    def corrected(self, data: Array, count: int, key: Key, widened: MatrixProblem) -> Run:
        """The first round's problem is `widened` by the error over the whole prior."""
        study, live, rng = self.study, np.isfinite(data), generator("corrected", *key)

        def sample(problem: MatrixProblem, y: Array, count: int, scans: tuple[int, int]) -> Run:
            target, reduce = tabulate(study.prior, problem.restricted(live))
            return tempering.sample(target, reduce @ y[live], count, scans, rng)

        problem, shifted = widened, data
        for _ in range(ROUNDS):
            run = sample(problem, shifted, ROUND_DRAWS, (ROUND_SCANS, ROUND_SCANS))
            errors = study.linearisation_error(study.grid.to_vectors(run.images))
            scatter = (errors - errors.mean(axis=0)).T / np.sqrt(len(errors) - 1)
            problem, shifted = (
                study.problem.with_error(CAUTION * scatter),
                data - errors.mean(axis=0),
            )
        return sample(problem, shifted, count, self.scans)

    def _linear_tables(self, live: bytes) -> tuple[Target, Array]:
        return tabulate(self.study.prior, self.study.problem.restricted(np.frombuffer(live, bool)))
