"""Decoupled annealing posterior sampling, DAPS (Zhang et al. 2025).

Each step draws a clean image given the state and the data, and noises it afresh, so successive states
may differ widely. The draw is from N(ẑ, r² I) times the likelihood, where ẑ ends a short run of the
probability-flow ODE. They reach it by Langevin steps. With a linear operator it is one solve.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import Tensor

from zoo.diffusion.schedules import renoising
from zoo.diffusion.solver import solve
from zoo.methods.guidance import Guided, Task, uncertainty
from zoo.types import option


@dataclass(frozen=True)
class DAPS(Guided):
    name = "daps"
    ct_defaults: ClassVar = {"prior_std": 0.2}
    steps: int = option(50, "Noise levels.", ge=2, le=10_000)
    ode_steps: int = option(4, "Network calls at each level.", ge=1, le=100)
    prior_std: float = option(0.1, "Of the white prior behind r², in rescaled units.", gt=0)

    def sample(self, task: Task) -> Tensor:
        def draw(u: Tensor, sigma: float) -> Tensor:
            flow = renoising(np.geomspace(sigma, task.sigmas[-1], self.ode_steps), 0)
            clean, variance = (
                solve(task.prior, u, flow, task.streams),
                uncertainty(sigma, self.prior_std),
            )
            if sigma == task.sigmas[-1]:
                return task.fit.nearest(clean, variance)
            return task.fit.draw(clean, variance, task.streams)

        return solve(draw, task.start, renoising(task.sigmas, 1), task.streams)
