"""Total variation: the image, no darker than air, that minimises ½ Σ n (y - Az)² + weight Σ |∇z|.

It has no spread. The solver is the primal-dual method with diagonal steps (Pock and Chambolle 2011).
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from zoo.likelihoods.counts import CountFit
from zoo.methods.base import NEEDS_BEAM, Context, Method, Sampler
from zoo.methods.batching import repeated
from zoo.physics.ct.beam import AIR
from zoo.types import option

# The size of the image's errors over that of the dual variables.
BALANCE = 0.05


@dataclass(frozen=True)
class TotalVariation(Method):
    name = "tv"
    only = NEEDS_BEAM
    weight: float = option(
        0.33,
        "Of the total variation, over the noise of a pixel's own weighted back-projection.",
        gt=0,
    )
    iterations: int = option(500, "Of the solver.", ge=1, le=100_000)

    def prepare(self, context: Context) -> Sampler:
        likelihood = context.problem.likelihood(context.device)
        return repeated(context, lambda data: self.minimise(likelihood(data)))  # type: ignore[arg-type]

    def strength(self, fit: CountFit) -> Tensor:
        """The weight itself, [batch, 1]. It follows the dose, the views and the body's size."""
        beam = fit.model.projector.beam
        logarithms = torch.where(fit.weights > 0, fit.weights.log(), torch.nan)
        typical = logarithms.nanmean(dim=1, keepdim=True).exp()
        return self.weight * (typical * len(beam.degrees) * fit.model.ray_power / beam.size).sqrt()

    def minimise(self, fit: CountFit) -> Tensor:
        project, root, weight = fit.model.projector, fit.weights.sqrt(), self.strength(fit)
        side = project.beam.size
        z = ahead = fit.data.new_zeros(len(fit.data), side**2)
        step = BALANCE / (project.adjoint(root) + 4 * weight)
        dual_step = 1 / (BALANCE * root * project(z + 1)).clamp(min=1e-6)
        rays, edges = torch.zeros_like(root), z.new_zeros(2, len(z), side, side)
        for _ in range(self.iterations):
            rays = (rays + dual_step * root * (project(ahead) - fit.data)) / (1 + dual_step)
            edges = edges + _gradient(ahead.unflatten(1, (side, side))) / (2 * BALANCE)
            edges = edges / torch.hypot(*edges).clamp(min=1)
            force = project.adjoint(root * rays) - weight * _divergence(edges).flatten(1)
            before, z = z, (z - step * force).clamp(min=AIR)
            ahead = 2 * z - before
        return z


def _gradient(images: Tensor) -> Tensor:
    return torch.stack([pad(images.diff(dim=1), (0, 0, 0, 1)), pad(images.diff(dim=2), (0, 1))])


def _divergence(edges: Tensor) -> Tensor:
    """Minus the adjoint of `_gradient`."""
    return pad(edges[0], (0, 0, 1, 0)).diff(dim=1) + pad(edges[1], (1, 0)).diff(dim=2)
