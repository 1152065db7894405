"""Gaussian noise, through the whitened operator's SVD. All solves are exact at any conditioning."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from zoo.device import Device, autocast_kind
from zoo.likelihoods.base import Fit
from zoo.streams import Streams
from zoo.types import Array

# A damped pseudo-inverse leaves out the directions that it would correct by less than this share.
NEGLIGIBLE = 0.1


class GaussianLikelihood:
    """The arguments are those of `zoo.problems.matrix.SVD`."""

    def __init__(self, reduce: Array, values: Array, directions: Array, device: Device) -> None:
        self.reduce, self.values, self.directions = map(device.tensor, (reduce, values, directions))
        self._power, self._dtype = values**2, device.dtype
        self.leading = lru_cache(1)(self._leading)

    def __call__(self, data: Tensor) -> "GaussianFit":
        return GaussianFit(self, data @ self.reduce.T)

    def _leading(self, variance: float, narrow: bool) -> Tensor:
        """The directions that matter at this variance; if `narrow`, in the networks' precision."""
        directions = self.directions[: np.sum(self._power * variance > NEGLIGIBLE)]
        return directions.to(self._dtype) if narrow else directions


@dataclass(frozen=True, eq=False)
class GaussianFit(Fit):
    """`data` [batch, k] are s · Vᵀz plus standard normal noise."""

    svd: GaussianLikelihood
    data: Tensor

    def coordinates(self, images: Tensor) -> Tensor:
        """Vᵀz, [batch, k]."""
        return images @ self.svd.directions.T

    def images(self, coordinates: Tensor) -> Tensor:
        return coordinates @ self.svd.directions

    def residual(self, images: Tensor) -> Tensor:
        return self.data - self.svd.values * self.coordinates(images)

    def misfit(self, images: Tensor) -> Tensor:
        return self.residual(images).square().sum(dim=1)

    def nearest(self, centre: Tensor, variance: float, force: Tensor | None = None) -> Tensor:
        values = self.svd.values
        centre = centre if force is None else centre + variance * force
        return centre + self.images(self.residual(centre) * values / (values**2 + 1 / variance))

    def correction(self, images: Tensor, variance: float) -> Tensor:
        directions = self.svd.leading(variance, torch.is_autocast_enabled(autocast_kind(images)))
        values = self.svd.values[: len(directions)]
        residual = self.data[:, : len(directions)] - values * (images @ directions.T)
        return (residual * (values / (values**2 + 1 / variance))) @ directions

    def jitter(self, streams: Streams) -> Tensor:
        return self.images(self.svd.values * streams.normal(len(self.svd.values)))
