"""What the samplers with a prior's denoiser have in common. Each brings in the data its own way."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from zoo.diffusion.learned import LearnedDenoiser
from zoo.diffusion.schedules import Spacing, noise_levels
from zoo.diffusion.solver import Denoiser
from zoo.likelihoods.base import Fit
from zoo.methods.base import Context, Method, Sampler
from zoo.methods.batching import batched
from zoo.model import Kind, ModelSpec
from zoo.recipe import Recipe
from zoo.streams import Streams
from zoo.types import Array, option


@dataclass(frozen=True, eq=False)
class Task:
    """One batch to sample: `start` [batch, n] is a draw from the prior, noised to `sigmas[0]`."""

    prior: Denoiser
    fit: Fit
    start: Tensor
    sigmas: Array
    streams: Streams
    model: LearnedDenoiser


@dataclass(frozen=True)
class Guided(Method):
    kind: ClassVar[Kind] = "prior"
    recipe: Recipe = option(Recipe(), "Of the prior's model: a name, or a mapping.")
    steps: int = option(100, "Noise levels.", ge=2, le=10_000)
    schedule: Spacing = option("ve", "Whose even steps of time place the levels.")

    def __post_init__(self) -> None:
        self.recipe.refuse_paper()

    @property
    def normal(self) -> bool:
        """Whether photon counts get their normal approximation."""
        return False

    def needs(self) -> tuple[ModelSpec, ...]:
        return (ModelSpec(self.kind, self.recipe), *super().needs())

    @abstractmethod
    def sample(self, task: Task) -> Tensor:
        """Images z, [batch, n]."""

    def prepare(self, context: Context) -> Sampler:
        model = context.denoiser(self.needs()[0])
        likelihood = context.problem.likelihood(context.device, normal=self.normal)
        sigmas = noise_levels(self.steps, *model.levels.guided, self.schedule)

        def draw(data: Tensor, streams: Streams) -> Tensor:
            summary = model.summarise(data[:, :0])
            start = model.start(summary, streams.normal(summary.image.shape[1]), sigmas[0])
            return self.sample(
                Task(model.given(summary), likelihood(data), start, sigmas, streams, model)
            )

        return batched(context, draw, model.network)


def linearised(
    prior: Denoiser, u: Tensor, sigma: float
) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """D(u), and v ↦ σ² vᵀ ∂D/∂u. That matrix is the covariance of z given u, by Tweedie's formula."""
    with torch.enable_grad():
        u = u.detach().requires_grad_()
        clean = prior(u, sigma)
    return clean.detach(), lambda v: sigma**2 * torch.autograd.grad(clean, u, v, True)[0]


def descending(prior: Denoiser, square: Callable[[Tensor], Tensor], rho: float) -> Denoiser:
    """D - ρ σ ∇ᵤ √square(D), where `square` has a value for each sample."""

    def denoise(u: Tensor, sigma: float) -> Tensor:
        with torch.enable_grad():
            u = u.detach().requires_grad_()
            clean = prior(u, sigma)
            (gradient,) = torch.autograd.grad((square(clean) + 1e-12).sqrt().sum(), u)
        return clean.detach() - rho * sigma * gradient

    return denoise


def uncertainty(sigma: float, std: float) -> float:
    """r², the variance of z given u, if the prior were white with this standard deviation."""
    return (sigma * std) ** 2 / (sigma**2 + std**2)
