"""A matrix with Gaussian noise, as in DOT."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from zoo.device import Device
from zoo.grid import Grid
from zoo.likelihoods.gaussian import GaussianLikelihood
from zoo.noise import Noise
from zoo.problems.base import Problem
from zoo.types import Array

# Of the largest singular value. Below it, rounding decides a direction.
RESOLVED = 1e-6


class SVD(NamedTuple):
    """Of the whitened operator, largest first: `reduce` y = `values` · `directions` z + N(0, I).

    Their shapes are [k, m], [k] and [k, n].
    """

    reduce: Array
    values: Array
    directions: Array

    @property
    def forward(self) -> Array:
        return self.values[:, None] * self.directions


@dataclass(frozen=True, eq=False)
class MatrixProblem(Problem):
    """y = Az + e (Eq. 32), with A as a `matrix` [m, n] and Gaussian noise."""

    matrix: Array
    noise: Noise
    grid: Grid

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def project(self, images: Array) -> Array:
        return images @ (self._single if images.dtype == np.float32 else self.matrix).T

    @cached_property
    def _single(self) -> Array:
        return self.matrix.astype(np.float32)

    def observe(self, clean: Array, rng: np.random.Generator) -> Array:
        return clean + self.noise.sample(len(clean), rng)

    def misfit(self, images: Array, data: Array) -> float:
        live = np.isfinite(np.atleast_2d(data)).all(axis=0)
        residual = (self.project(images) - data)[:, live]
        return float(np.sqrt(np.mean(self._noise_of(live.tobytes()).whiten(residual) ** 2)))

    def likelihood(self, device: Device, *, normal: bool = False) -> GaussianLikelihood:
        return GaussianLikelihood(*self.svd, device)

    @cached_property
    def svd(self) -> SVD:
        """From the smaller Gram matrix, which is many times quicker."""
        white = self.noise.whiten(self.matrix.T).T
        tall = len(white) > white.shape[1]
        power, vectors = np.linalg.eigh(white.T @ white if tall else white @ white.T)
        kept = np.flatnonzero(power > RESOLVED**2 * power[-1])[::-1]
        values, vectors = np.sqrt(power[kept]), vectors[:, kept].T.copy()
        others = vectors @ (white.T if tall else white) / values[:, None]
        left, right = (others, vectors) if tall else (vectors, others)
        return SVD(self.noise.whiten(left, transposed=True), values, right)

    def restricted(self, live: Array) -> "MatrixProblem":
        """The problem of the data where `live` [m] is true."""
        if live.all():
            return self
        return replace(self, matrix=self.matrix[live], noise=self._noise_of(live.tobytes()))

    @cached_property
    def _noise_of(self) -> Callable[[bytes], Noise]:
        """By the bytes of `live`. Most cases lack the same channels, and whitening is costly to set up."""
        noise = self.noise
        return lru_cache(2)(lambda live: noise.restricted(np.frombuffer(live, bool)))

    def with_error(self, factor: Array | None) -> "MatrixProblem":
        return self if factor is None else replace(self, noise=self.noise.plus(factor))
