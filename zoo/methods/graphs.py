"""A sampler's whole run as one CUDA graph. Launching its small kernels takes longer than they do."""

from collections.abc import Callable

import torch
from torch import Tensor

from zoo.networks.pixels import PixelNetwork
from zoo.streams import Streams

# Data [batch, m], with nothing missing, and the batch's random streams → samples z [batch, n].
Draw = Callable[[Tensor, Streams], Tensor]


def recorded(work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Does `work` again, on whatever its tensors then hold."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()

    def replay() -> Tensor:
        graph.replay()
        return result.clone()

    return replay


class Replayed:
    """`draw`, which must never look at a value. A batch's size is recorded when it comes up again.

    The first run warms up the libraries, and shows how many random numbers and calls of `network`
    a batch takes.
    """

    def __init__(self, draw: Draw, network: PixelNetwork) -> None:
        self.draw, self.network = draw, network
        self.costs: dict[int, tuple[int, int]] = {}
        self.graphs: dict[int, tuple[Tensor, Tensor, Callable[[], Tensor]]] = {}

    def __call__(self, data: Tensor, streams: Streams) -> Tensor:
        size, before = len(data), self.network.calls
        if size not in self.costs:
            samples = self.draw(data, streams)
            self.costs[size] = streams.used, self.network.calls - before
            return samples
        numbers, calls = self.costs[size]
        normal = streams.normal(numbers)
        if size not in self.graphs:
            inputs, stock = data.clone(), normal.clone()
            replay = recorded(lambda: self.draw(inputs, Streams.of(stock)))
            self.graphs[size] = inputs, stock, replay
        inputs, stock, replay = self.graphs[size]
        inputs.copy_(data)
        stock.copy_(normal)
        samples = replay()
        self.network.calls = before + calls
        return samples
