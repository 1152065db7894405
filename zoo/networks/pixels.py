"""Networks on image vectors."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from zoo.device import Device
from zoo.networks import CANVAS_MULTIPLE, NETWORKS
from zoo.networks.unrolled import Unrolled
from zoo.types import Array


class Canvas:
    """Lays image vectors on planes of a size that networks can halve, and reads them off again."""

    def __init__(self, mask: Array, device: Device) -> None:
        mask = np.pad(mask, [(0, -side % CANVAS_MULTIPLE) for side in mask.shape])
        self.shape = (mask.shape[0], mask.shape[1])
        self.pixels, self.whole = int(mask.sum()), bool(mask.all())
        self.places = torch.tensor(np.flatnonzero(mask), device=device.where)

    def lay(self, vectors: Tensor) -> Tensor:
        """[batch, planes · pixels] → [batch, planes, y, x]."""
        values = vectors.unflatten(1, (-1, self.pixels))
        if not self.whole:
            planes = values.new_zeros(*values.shape[:2], self.shape[0] * self.shape[1])
            values = planes.index_copy_(2, self.places, values)
        return values.unflatten(2, self.shape)

    def read(self, planes: Tensor) -> Tensor:
        """The inverse of `lay`, in single precision."""
        values = planes.to(torch.float32, memory_format=torch.contiguous_format).flatten(2)
        if not self.whole:
            values = values.flatten(0, 1).index_select(1, self.places)
        return values.reshape(len(planes), -1)


class Cells(Canvas):
    """Lays them as [batch · channels, y/2, x/2, 4 · planes], in one pass over memory."""

    def __init__(self, mask: Array, channels: int, device: Device) -> None:
        super().__init__(mask, device)
        self.channels = channels
        self._places = cache(self._places_of)

    def lay(self, vectors: Tensor) -> Tensor:
        planes = vectors.shape[1] // (self.channels * self.pixels)
        cells = vectors.new_zeros(len(vectors), planes * self.channels * math.prod(self.shape))
        cells.scatter_(1, self._places(planes).expand(len(vectors), -1), vectors)
        return cells.view(-1, self.shape[0] // 2, self.shape[1] // 2, 4 * planes)

    def read(self, planes: Tensor) -> Tensor:
        cells = planes.reshape(len(planes) // self.channels, -1)
        return cells.gather(1, self._places(planes.shape[3] // 4).expand(len(cells), -1)).float()

    def _places_of(self, planes: int) -> Tensor:
        height, width = self.shape
        order = torch.arange(planes * self.channels * height * width, device=self.places.device)
        order = order.view(self.channels, height // 2, width // 2, planes, 2, 2)
        return order.permute(3, 0, 1, 4, 2, 5).flatten(2)[..., self.places].flatten()


class PixelNetwork(torch.nn.Module):
    """The network `name`, with `planes` in and out. `calls` counts the images that it has seen."""

    def __init__(
        self, name: str, width: int, mask: Array, planes: tuple[int, int], device: Device
    ) -> None:
        super().__init__()
        self.canvas = Canvas(mask, device)
        self.inputs, self.device = planes[0], device
        self.core = NETWORKS[name](*planes, self.canvas.shape, width).to(device.where)
        if NETWORKS[name] is Unrolled:
            self.canvas = Cells(mask, planes[1] // 2, device)
        self.calls = 0

    def forward(
        self, vectors: Tensor, level: Tensor, feedback: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        """[batch, inputs · pixels] and [batch, 1] → [batch, outputs · pixels].

        `feedback` maps a provisional answer to an image, for a network that takes one.
        """
        self.calls += len(vectors)
        lay, read, dtype = self.canvas.lay, self.canvas.read, self.device.dtype
        more = [lambda answer: lay(feedback(read(answer)).to(dtype))] if feedback else []
        with self.device.autocast():
            return read(self.core(lay(vectors.to(dtype)), level[:, 0], *more))
