"""Moment-matching posterior sampling, MMPS (Rozet et al. 2024): p(z | u) is taken for N(D, V).

V = σ² ∂D/∂u is the true covariance, and D + V Aᵀ(Γ + AVAᵀ)⁻¹(y - AD) is the denoiser. Each product
with V is a backward pass, so the system is solved in a few iterations, in the SVD's coordinates. They
suffice because it is preconditioned by its exact inverse for the Gaussian with the prior's moments.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from zoo.diffusion.gaussian import GaussianPosterior
from zoo.diffusion.preconditioned import Preconditioned
from zoo.diffusion.schedules import ancestral
from zoo.diffusion.solver import solve
from zoo.likelihoods.gaussian import GaussianFit
from zoo.methods.base import NEEDS_SVD
from zoo.methods.guidance import Guided, Task, linearised
from zoo.types import option


@dataclass(frozen=True)
class MMPS(Guided):
    name = "mmps"
    only = NEEDS_SVD
    steps: int = option(50, "Network calls.", ge=2, le=10_000)
    iterations: int = option(3, "Backward passes for each call.", ge=1, le=100)
    floor: float = option(
        0.003, "The share of the Gaussian's covariance added to V, which may be singular.", ge=0
    )

    def sample(self, task: Task) -> Tensor:
        fit, model = task.fit, task.model
        assert isinstance(fit, GaussianFit) and isinstance(model, Preconditioned)
        forward = fit.svd.values[:, None] * fit.svd.directions
        gaussian = model.gaussian
        assert isinstance(gaussian, GaussianPosterior)
        seen = gaussian.seen_through(forward)
        identity = torch.eye(len(forward), device=forward.device)

        def denoise(u: Tensor, sigma: float) -> Tensor:
            def left(variances: Tensor) -> Tensor:
                return variances * sigma**2 / (variances + sigma**2)

            root = torch.linalg.cholesky_ex(identity + seen(left)).L
            white = torch.linalg.solve_triangular(root, identity, upper=False)
            clean, covariance = linearised(task.prior, u, sigma)
            residual = fit.residual(clean) @ white.T
            tried: list[tuple[Tensor, Tensor]] = []
            # Minimal residuals: a network's V need be neither symmetric nor positive.
            for _ in range(self.iterations):
                guess = residual @ white
                pull = guess @ forward
                move = covariance(pull) + self.floor * gaussian.filter(pull, left)
                effect = (guess + move @ forward.T) @ white.T
                for earlier_move, earlier in tried:
                    overlap = (effect * earlier).sum(dim=1, keepdim=True)
                    move, effect = move - overlap * earlier_move, effect - overlap * earlier
                size = effect.norm(dim=1, keepdim=True) + 1e-6
                tried.append((move := move / size, effect := effect / size))
                length = (residual * effect).sum(dim=1, keepdim=True)
                clean, residual = clean + length * move, residual - length * effect
            return clean

        return solve(denoise, task.start, ancestral(task.sigmas), task.streams)
