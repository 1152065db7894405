"""A Gaussian posterior for problems that are too large to diagonalise."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from zoo.device import Device
from zoo.diffusion.gaussian import Gaussian
from zoo.priors.base import Prior
from zoo.problems.counts import CountingProblem

ROUNDS = 2
# Behind the spectrum.
PIXELS = 2**20


class StationaryPosterior(Gaussian):
    """x̄ is the prior's mean, corrected twice towards the data, and V is the Fourier basis.

    g is the power spectrum of x̄'s error on simulated cases. Their noise is Gaussian, whose draws,
    unlike Poisson ones, do not hinge on the last digit of their means.
    """

    def __init__(self, prior: Prior, problem: CountingProblem, device: Device) -> None:
        self.likelihood, self.variance = problem.likelihood(device), prior.levels.std**2
        self.start, self.side = device.tensor(prior.moments.mean), problem.beam.size
        rng = np.random.default_rng(0)
        images = prior.sample(max(PIXELS // self.side**2, 16), rng)
        clean = problem.project(images)
        data = clean + rng.standard_normal(clean.shape) / np.sqrt(problem.to_counts(clean) + 1)
        errors = self.mean(device.tensor(data)) - device.tensor(images)
        self.variances = self._spectra(errors).abs().square().mean(dim=0).flatten()
        self.shares = torch.full_like(self.variances, 1 / len(self.variances))

    def mean(self, data: Tensor) -> Tensor:
        fit, images = self.likelihood(data), self.start.expand(len(data), -1)
        for _ in range(ROUNDS):
            images = images + fit.correction(images, self.variance)
        return images

    def filter(self, images: Tensor, response: Callable[[Tensor], Tensor]) -> Tensor:
        spectra = self._spectra(images) * response(self.variances).unflatten(-1, (self.side, -1))
        return torch.fft.irfft2(spectra, (self.side, self.side), norm="ortho").flatten(1)

    def _spectra(self, images: Tensor) -> Tensor:
        return torch.fft.rfft2(images.unflatten(1, (self.side, -1)), norm="ortho")
