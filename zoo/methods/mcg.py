"""Manifold-constrained gradients (Chung et al. 2022): projection, after a step down ‖A†(y - AD(u))‖.

Projection alone throws the state off the prior's images. This gradient, taken through the denoiser,
runs along them.
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from zoo.diffusion.solver import Denoiser
from zoo.methods.guidance import Task, descending
from zoo.methods.projection import Projection
from zoo.types import option


@dataclass(frozen=True)
class MCG(Projection):
    name = "mcg"
    ct_defaults: ClassVar = {"weight": 0.003, "damping": 0.3}
    steps: int = option(100, "Network calls, each with a backward pass.", ge=2, le=10_000)
    weight: float = option(0.1, "λ, as in `projection`.", ge=0, le=1)
    damping: float = option(0.05, "Of A†, as in `projection`.", gt=0)
    rho: float = option(30.0, "The strength of the gradient.", ge=0)

    def denoiser(self, task: Task) -> Denoiser:
        def square(clean: Tensor) -> Tensor:
            return task.fit.correction(clean, self.damping**2).square().sum(dim=1)

        return descending(task.prior, square, self.rho)
