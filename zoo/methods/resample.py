"""ReSample (Song et al. 2024): latent DPS, with a code that fits the data blended in now and then.

As there, the first third of the steps has no such code, the second fits in pixels and encodes the
result, and the last optimises the code itself. That misfit is preconditioned by A†.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from zoo.diffusion.latent import LatentDenoiser
from zoo.diffusion.solver import Correction, Step
from zoo.methods.guidance import Task
from zoo.methods.latent_dps import LatentDPS
from zoo.types import option

EVERY, ITERATIONS, RATE = 10, 20, 0.02


def resampled(fitted: Tensor, u: Tensor, sigma: float, trust: float, noise: Tensor) -> Tensor:
    """A draw from N(fitted, σ²) times N(u, trust · σ²), as a density of the state."""
    share = trust / (1 + trust)
    return u.lerp(fitted, share) + sigma * share**0.5 * noise


@dataclass(frozen=True)
class ReSample(LatentDPS):
    name = "resample"
    rho: float = option(0.28, "The strength of the guidance.", ge=0)
    gamma: float = option(15.0, "How far the fitted code is trusted over the state.", ge=0)
    damping: float = option(0.05, "Of A†, in rescaled units.", gt=0)

    def correction(self, task: Task, model: LatentDenoiser) -> Correction:
        def correct(step: Step) -> Tensor:
            stage = 3 * step.number // self.steps
            if step.next_sigma and (stage == 0 or step.number % EVERY):
                return step.proposed
            if stage == 1:
                fitted = model.encode(task.fit.nearest(model.decode(step.clean), self.damping**2))
            else:
                fitted = self._optimised(step.clean, task, model)
            if not step.next_sigma:
                return fitted
            # As in their code: γ (1 - ᾱ_t/ᾱ_{t-1}) / (1 - ᾱ_t).
            trust = self.gamma * (1 - (step.next_sigma / step.sigma) ** 2)
            noise = task.streams.normal(fitted.shape[1])
            return resampled(fitted, step.proposed, step.next_sigma, trust, noise)

        return correct

    @torch.enable_grad()
    def _optimised(self, codes: Tensor, task: Task, model: LatentDenoiser) -> Tensor:
        codes = codes.clone().requires_grad_()
        optimiser = torch.optim.Adam([codes], RATE, eps=1e-3)
        for _ in range(ITERATIONS):
            optimiser.zero_grad()
            task.fit.correction(model.decode(codes), self.damping**2).square().sum().backward()
            optimiser.step()
        return codes.detach()
