"""The data's distribution under a Gaussian prior: y ~ N(Aμ, ASAᵀ + Γ)."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import cho_solve, cholesky

from zoo.noise import Noise
from zoo.priors.gaussian import GaussianPrior
from zoo.problems.matrix import MatrixProblem
from zoo.streams import generator
from zoo.types import Array


class Predictive:
    """`prior` is called when first needed, which for complete data may be never."""

    def __init__(self, problem: MatrixProblem, prior: Callable[[], GaussianPrior]) -> None:
        self.problem = problem
        self._prior = prior
        self._missing = lru_cache(4)(self._of_missing)

    @cached_property
    def mean(self) -> Array:
        return self.problem.project(self._prior().mean)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """How much the prior's images differ in combinations of the reduced data, largest first.

        Returns the variances [k], in units of the noise's, and the combinations [k, k], as rows.
        """
        forward = self.problem.svd.forward
        variances, mixtures = np.linalg.eigh(self._prior().times(forward) @ forward.T)
        return variances[::-1].clip(0), mixtures.T[::-1].copy()

    @cached_property
    def scatter(self) -> Noise:
        """Of the data about their mean."""
        svd, (variances, mixtures) = self.problem.svd, self.spectrum
        patterns = self.problem.project(svd.directions) / svd.values[:, None]
        return self.problem.noise.plus((mixtures @ patterns).T * np.sqrt(variances))

    def complete(self, data: Array, key: tuple[int | str, ...]) -> Array:
        """`data` [m], with a draw from the stream `key` for each NaN, given the other values."""
        missing = np.isnan(data)
        if not missing.any():
            return data
        precision, root = self._missing(missing.tobytes())
        normal = generator("missing", *key).standard_normal(len(root))
        pull = precision @ np.where(missing, 0, data - self.mean)
        filled = data.copy()
        filled[missing] = self.mean[missing] + cho_solve((root, True), root @ normal - pull)
        return filled

    def image_mean(self, data: Array) -> Array:
        """The Gaussian posterior's mean x̄ [cases, n] of complete data [cases, m]."""
        prior = self._prior()
        return prior.mean + prior.times(self.scatter.weigh(data - self.mean) @ self.problem.matrix)

    def _of_missing(self, pattern: bytes) -> tuple[Array, Array]:
        """The precision's rows for the missing data, and the root of its block for them."""
        missing = np.frombuffer(pattern, bool)
        rows = self.scatter.weigh(np.flatnonzero(missing)[:, None] == np.arange(len(missing)))
        return rows, cholesky(rows[:, missing], lower=True)
