"""Pseudo-inverse-guided diffusion, ΠGDM (Song et al. 2023), which takes p(z | u) for N(D, r² I).

The likelihood's score is then (z* - D)ᵀ/r² · ∂D/∂u, where z* is the mode of that Gaussian times the
likelihood. For Gaussian noise this is their Aᵀ(r² AAᵀ + Γ)⁻¹(y - AD). For counts, Newton's method finds
z* with no normal approximation. The pseudo-inverse form takes z* - D = A†(y - AD) at every level.

Where r² is far below the prior's largest variances, a step of finite length overshoots and diverges.
So no step moves the state further than z* - D. With enough steps that limit never acts.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from torch import Tensor

from zoo.diffusion.schedules import ancestral
from zoo.diffusion.solver import Denoiser, solve
from zoo.methods.guidance import Guided, Task, linearised, uncertainty
from zoo.types import option


@dataclass(frozen=True)
class PiGDM(Guided):
    name = "pigdm"
    ct_defaults: ClassVar = {"prior_std": 0.04}
    form: Literal["counts", "noisy", "pseudo-inverse"] = option(
        "counts", "`noisy` takes the noise for Gaussian. Where it is, `counts` is the same."
    )
    prior_std: float = option(0.06, "Of the white prior behind r², in rescaled units.", gt=0)

    @property
    def normal(self) -> bool:
        return self.form == "noisy"

    def denoiser(self, task: Task) -> Denoiser:
        share = 1 - float(min(task.sigmas[1:] / task.sigmas[:-1], default=1)) ** 2

        def denoise(u: Tensor, sigma: float) -> Tensor:
            clean, covariance = linearised(task.prior, u, sigma)
            variance = uncertainty(sigma, self.prior_std)
            if self.form == "pseudo-inverse":
                shift = task.fit.correction(clean, self.prior_std**2)
            else:
                shift = task.fit.nearest(clean, variance) - clean
            move = covariance(shift / variance)
            overshoot = share * (move * shift).sum(1) / (shift.square().sum(1) + 1e-30)
            return clean + move / overshoot.clamp(min=1)[:, None]

        return denoise

    def sample(self, task: Task) -> Tensor:
        return solve(self.denoiser(task), task.start, ancestral(task.sigmas), task.streams)
