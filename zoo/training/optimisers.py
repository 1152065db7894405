"""Optimisers and learning-rate curves."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from zoo.networks.pixels import PixelNetwork
from zoo.recipe import Recipe


class Muon(torch.optim.Optimizer):
    """Momentum whose singular values are all set near one (Jordan et al. 2024).

    torch.optim.Muon takes no convolution kernels, and always works in bfloat16, which most
    processors only emulate. Steps have the root mean square of Adam's, so one rate serves both.
    """

    def __init__(self, kernels: Iterable[Tensor], dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": 0.0})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.05), 0.95).flatten(1)
            direction = _orthogonalise(ahead.to(self.dtype)).view(kernel.shape)
            kernel.mul_(1 - 0.02 * group["lr"])
            kernel.add_(direction, alpha=-group["lr"] * 0.2 * max(ahead.shape) ** 0.5)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz iterations, with the quintic of the Muon paper."""
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def optimisers(network: PixelNetwork, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for the hidden convolutions and AdamW for the rest; the paper has AdamW alone."""
    kernels: list[Tensor] = []
    if recipe.formulation == "preconditioned":
        layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)]
        kernels = [layer.weight for layer in layers[1:-1]]
    rest = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    adam = torch.optim.AdamW(rest, foreach=True)
    return [adam, Muon(kernels, network.device.dtype)] if kernels else [adam]


def learning_rate(recipe: Recipe, step: int) -> float:
    """A short rise and a linear fall to zero; the paper's only falls, to a quarter."""
    done = step / recipe.steps
    if recipe.formulation == "paper":
        return recipe.learning_rate * (1 - 0.75 * done)
    return recipe.learning_rate * min((step + 1) / (1 + 0.02 * recipe.steps), 1 - done)
