"""Projection onto the data (Song et al. 2022): each state is moved towards data of its own noise level.

u ← u + λ A†(y + σ Aε - Au)

A† is damped less while σ is high. That is when large shapes are settled, and they need the data that
have little weight too, such as the rays through the middle of a body.
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from zoo.diffusion.schedules import ancestral
from zoo.diffusion.solver import Denoiser, Step, solve
from zoo.methods.guidance import Guided, Task
from zoo.types import option


@dataclass(frozen=True)
class Projection(Guided):
    name = "projection"
    ct_defaults: ClassVar = {"weight": 0.2, "damping": 0.002}
    steps: int = option(200, "Network calls.", ge=2, le=10_000)
    weight: float = option(0.3, "λ: the share of the way to the data.", ge=0, le=1)
    damping: float = option(
        0.02, "A† leaves alone what the data know less well than this, in rescaled units.", gt=0
    )

    def denoiser(self, task: Task) -> Denoiser:
        return task.prior

    def sample(self, task: Task) -> Tensor:
        def project(step: Step) -> Tensor:
            u, noise = step.proposed, task.streams.normal(step.proposed.shape[1])
            sigma = step.next_sigma
            shift = task.fit.correction(u - sigma * noise, self.damping**2 + sigma**2)
            return u.add(shift, alpha=self.weight)

        return solve(self.denoiser(task), task.start, ancestral(task.sigmas), task.streams, project)
