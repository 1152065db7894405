"""Diffusion posterior sampling (Chung et al. 2023; the paper's Eq. 26): a prior's denoiser, guided.

As in Chung et al., the gradient is that of the misfit's norm, not of its square. With eigenvalues
of H up to 10⁵, the square diverges unless ρ is too small to do anything. The norm is each sample's own.
The pull is scaled by σ, which scored better on validation cases than a constant or σ² did.
For photon counts the norm is the root of the Poisson deviance, so the pull is along ∇ log p(n | D).
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from torch import Tensor

from zoo.diffusion.schedules import exponential
from zoo.diffusion.solver import solve
from zoo.methods.guidance import Guided, Task, descending
from zoo.types import option


@dataclass(frozen=True)
class DPS(Guided):
    name = "dps"
    ct_defaults: ClassVar = {"rho": 2.5}
    steps: int = option(200, "Network calls, each with a backward pass.", ge=2, le=10_000)
    rho: float = option(0.3, "The strength of the guidance.", ge=0)
    likelihood: Literal["exact", "normal"] = option(
        "exact", "Of photon counts: Poisson, or its normal approximation."
    )

    @property
    def normal(self) -> bool:
        return self.likelihood == "normal"

    def sample(self, task: Task) -> Tensor:
        denoiser = descending(task.prior, task.fit.misfit, self.rho / task.fit.sharpness)
        return solve(denoiser, task.start, exponential(task.sigmas), task.streams)
