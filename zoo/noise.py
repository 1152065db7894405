"""Gaussian noise. Nothing here forms an m × m matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zoo.types import Array


@dataclass(frozen=True, eq=False)
class Noise:
    """With mean zero and covariance Γ = diag(std²) + factor factorᵀ.

    Attributes:
        std: Of the independent part, [m].
        factor: Of the correlated part, [m, rank]: drift, and the error of the linearisation.
    """

    std: Array
    factor: Array

    @classmethod
    def independent(cls, std: Array) -> "Noise":
        return cls(std, np.zeros((len(std), 0)))

    def plus(self, factor: Array) -> "Noise":
        """This noise and an independent one with covariance factor factorᵀ."""
        return Noise(self.std, np.hstack([self.factor, factor]))

    def restricted(self, live: Array) -> "Noise":
        return self if live.all() else Noise(self.std[live], self.factor[live])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """[count, m]."""
        own = rng.standard_normal((count, len(self.std))) * self.std
        return own + rng.standard_normal((count, self.factor.shape[1])) @ self.factor.T

    def whiten(self, values: Array, *, transposed: bool = False) -> Array:
        """W, or Wᵀ, applied to each row of [..., m], where W Γ Wᵀ = I."""
        return self._shrink(values) / self.std if transposed else self._shrink(values / self.std)

    def weigh(self, values: Array) -> Array:
        """Γ⁻¹ applied to each row of [..., m]."""
        return self.whiten(self.whiten(values), transposed=True)

    def _shrink(self, values: Array) -> Array:
        directions, excess = self._spectrum
        return values - (values @ directions * excess) @ directions.T if len(excess) else values

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        directions, sizes, _ = np.linalg.svd(self.factor / self.std[:, None], full_matrices=False)
        return directions, 1 - 1 / np.sqrt(1 + sizes**2)
