"""Denoising diffusion restoration models, DDRM (Kawar et al. 2022).

Along each singular direction the data are a noisy image of their own, with noise 1/s. While the
state is noisier than that, it is made from the data. After that, the data only orient its noise.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from zoo.diffusion.schedules import renoising
from zoo.diffusion.solver import Step, solve
from zoo.likelihoods.gaussian import GaussianFit
from zoo.methods.base import NEEDS_SVD
from zoo.methods.guidance import Guided, Task
from zoo.types import option


@dataclass(frozen=True)
class DDRM(Guided):
    name = "ddrm"
    only = NEEDS_SVD
    eta: float = option(0.85, "The share of new noise in a step.", ge=0, le=1)
    eta_b: float = option(0.5, "The data's share where they are the less noisy.", ge=0, le=1)

    def sample(self, task: Task) -> Tensor:
        fit = task.fit
        assert isinstance(fit, GaussianFit)
        values = fit.svd.values

        def correct(step: Step) -> Tensor:
            sigma = step.next_sigma
            clean, noise, proposed = map(fit.coordinates, (step.clean, step.noise, step.proposed))
            residual = fit.data - values * clean
            missing = (sigma**2 - (self.eta_b / values) ** 2).clamp(min=0).sqrt()
            from_data = self.eta_b * residual / values + missing * noise
            oriented = sigma * ((1 - self.eta**2) ** 0.5 * residual + self.eta * noise)
            state = clean + torch.where(sigma * values >= 1, from_data, oriented)
            return step.proposed + fit.images(state - proposed)

        schedule = renoising(task.sigmas, self.eta)
        return solve(task.prior, task.start, schedule, task.streams, correct)
