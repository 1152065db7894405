"""Annealed Langevin dynamics (Jalal et al. 2021), with the likelihood of the noisy state itself.

They widen the noise by σ² I, for an operator with orthonormal rows. For any other that is
Γ + σ² AAᵀ, whose score is (z* - u)/σ², with z* the mode of the likelihood times N(u, σ² I).
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from zoo.diffusion.schedules import langevin
from zoo.diffusion.solver import solve
from zoo.methods.guidance import Guided, Task
from zoo.types import option


@dataclass(frozen=True)
class Langevin(Guided):
    name = "langevin"
    ct_defaults: ClassVar = {"rate": 0.12}
    steps: int = option(200, "Noise levels, each with one Langevin step.", ge=2, le=10_000)
    rate: float = option(0.4, "Of the Langevin steps.", gt=0, le=1)

    def sample(self, task: Task) -> Tensor:
        def denoise(u: Tensor, sigma: float) -> Tensor:
            clean = task.prior(u, sigma)
            last = sigma == task.sigmas[-1]
            return clean if last else clean + task.fit.nearest(u, sigma**2) - u

        return solve(denoise, task.start, langevin(task.sigmas, self.rate), task.streams)
