"""What the methods ask of a problem."""

from abc import ABC, abstractmethod

import numpy as np

from zoo.device import Device
from zoo.grid import Grid
from zoo.likelihoods.base import Likelihood
from zoo.types import Array


class Problem(ABC):
    """Data y [m] that are Az, for a rescaled image z [n], but for their noise."""

    grid: Grid

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """(m, n)."""

    @abstractmethod
    def project(self, images: Array) -> Array:
        """Az: [count, n] → [count, m]."""

    @abstractmethod
    def observe(self, clean: Array, rng: np.random.Generator) -> Array:
        """Noisy data [count, m] for noise-free ones."""

    @abstractmethod
    def misfit(self, images: Array, data: Array) -> float:
        """The root mean square residual of the data that are not NaN, in noise levels.

        For exact samples it is about 1.
        """

    @abstractmethod
    def likelihood(self, device: Device, *, normal: bool = False) -> Likelihood:
        """With `normal`, its normal approximation."""

    @property
    def size(self) -> int:
        return self.shape[0]

    @property
    def channels(self) -> int:
        return self.shape[1] // self.grid.pixels

    def with_error(self, factor: Array | None) -> "Problem":
        """The problem with any modelling error, of covariance factor factorᵀ, added to its noise."""
        assert factor is None
        return self
