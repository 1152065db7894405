"""Photon counts: the Poisson likelihood, or its normal approximation y ~ N(Az, 1/n)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.likelihoods.base import Fit
from zoo.physics.ct.projector import Projector
from zoo.streams import Streams
from zoo.types import Array

# Stands for a count of zero in the logarithm. The Poisson likelihood takes it for zero again.
NO_PHOTON = 0.5
# Counts come back from logarithms a little rounded. Those below this were zero.
DARK = 1.001 * NO_PHOTON
# Of conjugate gradients for the normal approximation. Each Newton step from there has half as many.
ITERATIONS, NEWTON_STEPS = 10, 2
# Photons times views at which DPS was tuned, and the power of it that its best ρ falls with.
USUAL_EXPOSURE, SHARPENING = 4096 * 60, 0.7


class CountLikelihood:
    """`blank` [m] are the expected counts of z = 0."""

    def __init__(self, projector: Projector, blank: Array, photons: float, normal: bool) -> None:
        self.projector, self.normal = projector, normal
        self.blank, self.ramp = projector.device.tensor(blank), projector.ramp(capped=True)
        # No image lets through more than all the photons. Far beyond that, e^{-Az} would overflow.
        self.least = projector.device.tensor(np.log(blank / photons) - 3)
        self.exposure = photons * len(projector.beam.degrees)
        self.ray_power = (projector.gain * projector.beam.pixel_mm) ** 2 * projector.beam.size

    def __call__(self, data: Tensor) -> "CountFit":
        return CountFit(self, data.nan_to_num(), (self.blank * torch.exp(-data)).nan_to_num())


@dataclass(frozen=True, eq=False)
class CountFit(Fit):
    """`weights` [batch, m] are the counts, with `NO_PHOTON` for zero, and zero for a missing ray."""

    model: CountLikelihood
    data: Tensor
    weights: Tensor

    @property
    def sharpness(self) -> float:
        return float(max(self.model.exposure / USUAL_EXPOSURE, 0.25) ** SHARPENING)

    def misfit(self, images: Tensor) -> Tensor:
        sums = self.model.projector(images)
        gap = self.data - sums
        if self.model.normal:
            return (self.weights * gap**2).sum(dim=1)
        gap = self.data - sums.clamp(min=self.model.least)
        return 2 * (self.weights * torch.where(self._dark, gap.exp(), gap.expm1() - gap)).sum(dim=1)

    def nearest(self, centre: Tensor, variance: float, force: Tensor | None = None) -> Tensor:
        """The normal approximation is Newton's step about the data, so Newton's method starts with it."""
        project, back = self.model.projector, self.model.projector.adjoint
        tilt = centre / variance + (0 if force is None else force)

        def step(z: Tensor, weights: Tensor, slope: Tensor, iterations: int) -> Tensor:
            def curvature(direction: Tensor) -> Tensor:
                return back(weights * project(direction)).add_(direction, alpha=1 / variance)

            return z + _conjugate_gradients(
                curvature, back(slope) + tilt - z / variance, iterations
            )

        # Filtered back-projection does at once what takes conjugate gradients the longest.
        z = centre + self.correction(centre, variance)
        z = step(z, self.weights, self.weights * (self.data - project(z)), ITERATIONS)
        for _ in range(0 if self.model.normal else NEWTON_STEPS):
            expected = self.model.blank * torch.exp(-project(z).clamp(min=self.model.least))
            # A missing ray expects nothing.
            expected = expected * self.weights.sign()
            counts = torch.where(self._dark, 0, self.weights)
            # Where more photons came than were expected, the plain Newton step overshoots.
            z = step(z, torch.maximum(expected, counts), expected - counts, ITERATIONS // 2)
        return z

    def correction(self, images: Tensor, variance: float) -> Tensor:
        projector, signal = self.model.projector, self.weights * (self.model.ray_power * variance)
        residual = (self.data - projector(images)) * (signal / (1 + signal))
        return projector.filtered_back(residual, self.model.ramp)

    def jitter(self, streams: Streams) -> Tensor:
        return self.model.projector.adjoint(
            self.weights.sqrt() * streams.normal(self.data.shape[1])
        )

    @property
    def _dark(self) -> Tensor:
        return self.weights < DARK


def _conjugate_gradients(
    matrix: Callable[[Tensor], Tensor], right: Tensor, iterations: int
) -> Tensor:
    """For each row apart, from zero. A fixed count of iterations needs no synchronisation."""
    solution, residual, direction = torch.zeros_like(right), right, right
    power = right.square().sum(dim=1, keepdim=True)
    for _ in range(iterations):
        product = matrix(direction)
        length = power / (direction * product).sum(dim=1, keepdim=True).clamp(min=1e-30)
        solution, residual = solution.addcmul(length, direction), residual.addcmul(-length, product)
        before, power = power, residual.square().sum(dim=1, keepdim=True)
        direction = residual.addcmul(power / before.clamp(min=1e-30), direction)
    return solution
