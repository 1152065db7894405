"""From a function on batches of data to a sampler of cases."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from zoo.methods.base import Context, Draws, Sampler
from zoo.methods.graphs import Draw
from zoo.networks.pixels import PixelNetwork
from zoo.predictive import Predictive
from zoo.priors.gaussian import GaussianPrior
from zoo.problems.matrix import MatrixProblem
from zoo.streams import Streams, generator
from zoo.types import Array


def batched(
    context: Context,
    draw: Draw,
    network: PixelNetwork | None = None,
    prior: GaussianPrior | None = None,
) -> Sampler:
    """Run `draw` on batches that fill the device, whichever cases their rows belong to.

    Each sample gets its own draw of the missing channels, given the others, under the Gaussian
    `prior` (by default the training prior's moments). So no model is retrained for a dead channel,
    and the error bars widen by what the channel would have told. In CT a missing ray stays NaN, and
    the likelihood gives it no weight.

    Args:
        network: The one whose calls are counted.
    """
    device, problem, predictive = context.device, context.problem, None
    if isinstance(problem, MatrixProblem):
        predictive = Predictive(problem, lambda: prior or context.study.prior.moments)
    size = problem.shape[1]
    most = device.batch(max(size, problem.size // 2))

    def run(data: Array, keys: list[tuple[int | str, ...]]) -> tuple[Array, float]:
        if predictive and np.isnan(data).any():
            data = np.array([predictive.complete(*pair) for pair in zip(data, keys, strict=True)])
        streams = Streams([generator(*k) for k in keys], device.where)
        if network:
            network.calls = 0
        with torch.no_grad():
            drawn = draw(device.tensor(data), streams).float().cpu().numpy()
        if drawn.shape != (len(data), size):
            raise ValueError(
                f"the method drew an array of shape {drawn.shape}, not {len(data), size}"
            )
        return drawn, network.calls / len(data) if network else 0

    def sampler(
        data: Array, samples: int, key: tuple[int | str, ...], first: int = 0
    ) -> Iterator[Draws]:
        total = len(data) * samples
        # Equal batches: a last small one would take nearly as long as a full one.
        batch, case = -(-total // -(-total // most)), np.empty((samples, size), np.float32)
        for start in range(0, total, batch):
            rows = [divmod(row, samples) for row in range(start, min(start + batch, total))]
            keys = [(*key, first + place, index) for place, index in rows]
            drawn, cost = run(data[[place for place, _ in rows]], keys)
            for (_, index), sample in zip(rows, drawn, strict=True):
                case[index] = sample
                if index == samples - 1:
                    yield Draws(case, cost)
                    case = np.empty_like(case)

    return sampler


def repeated(context: Context, estimate: Callable[[Tensor], Tensor]) -> Sampler:
    """The sampler of a method that gives one image for each row of data."""
    once = batched(context, lambda data, streams: estimate(data))

    def sampler(
        data: Array, samples: int, key: tuple[int | str, ...], first: int = 0
    ) -> Iterator[Draws]:
        return (Draws(case.samples.repeat(samples, axis=0)) for case in once(data, 1, key, first))

    return sampler
