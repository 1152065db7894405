"""An FNO that, between its stages, is told how well its estimate so far fits the data."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, silu

from zoo.networks.spectral import Spectral
from zoo.networks.u_shaped import EMBEDDING, level_embedding

# A provisional answer → a correction of the image, both as cells.
Feedback = Callable[[Tensor], Tensor]
STAGES = 3


class Block(nn.Module):
    """A residual block without normalisation, whose passes over memory cost as much as a convolution."""

    def __init__(self, width: int, modes: tuple[int, int] | None = None) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.spectral = Spectral(width // 4, modes) if modes else None
        self.modulation = nn.Linear(EMBEDDING, 2 * width)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        nn.init.kaiming_normal_(self.first.weight)
        for parameter in (self.second.weight, *self.modulation.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        mixed = self.first(x)
        if self.spectral is not None:
            share = x.shape[1] // 4
            mixed[:, :share] += self.spectral(x[:, :share])
        scale, shift = self.modulation(embedding)[..., None, None].chunk(2, dim=1)
        return self.second(silu(torch.addcmul(shift, mixed, 1 + scale), inplace=True)).add_(x)


class Unrolled(nn.Module):
    """Works on cells of 2 × 2 pixels. The image's channels share the weights there, each on its own.

    They meet at a quarter of the resolution, and through the data. Inputs and outputs are
    [batch · channels, y/2, x/2, 4 · planes], and two planes come out.
    """

    def __init__(self, inputs: int, outputs: int, canvas: tuple[int, int], width: int) -> None:
        super().__init__()
        self.channels = channels = outputs // 2
        modes, wide = (min(8, canvas[0] // 4), min(8, canvas[1] // 4)), 2 * width
        self.embed = level_embedding()
        self.lift = nn.Conv2d(4 * inputs // channels, width, 3, padding=1, bias=False)
        self.position = nn.Parameter(torch.zeros(channels, canvas[0] // 2, canvas[1] // 2, width))
        self.blocks = nn.ModuleList(Block(width) for _ in range(STAGES))
        self.down = nn.Conv2d(width, wide // channels, 2, stride=2)
        self.middle = nn.ModuleList([Block(wide, modes), Block(wide)])
        self.up = nn.Conv2d(wide // channels, width, 1)
        self.reads = nn.ModuleList(nn.Linear(width, 8) for _ in range(STAGES))
        self.writes = nn.ModuleList(nn.Linear(4, width, bias=False) for _ in range(STAGES))
        self.project = nn.Conv2d(width, 8, 3, padding=1)
        for parameter in (*self.project.parameters(), *self.reads.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, cells: Tensor, level: Tensor, feedback: Feedback | None = None) -> Tensor:
        def told(x: Tensor, stage: int) -> Tensor:
            if feedback is None:
                return x
            features = x.permute(0, 2, 3, 1)
            correction = feedback(self.reads[stage](features))
            return (features + self.writes[stage](correction)).permute(0, 3, 1, 2)

        joint = self.embed(4 * level[:, None])
        own = joint[:, None].expand(-1, self.channels, -1).flatten(0, 1)
        cells = self.lift(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        cells = cells.unflatten(0, (-1, self.channels)) + self.position.to(cells.dtype)
        x = told(self.blocks[0](cells.flatten(0, 1).permute(0, 3, 1, 2), own), 0)
        x = self._coarse(x, joint).add_(x)
        for stage in range(1, STAGES):
            x = self.blocks[stage](told(x, stage), own)
        return self.project(x).permute(0, 2, 3, 1)

    def _coarse(self, x: Tensor, embedding: Tensor) -> Tensor:
        apart = self.down(x).unflatten(0, (-1, self.channels))
        x = apart.permute(0, 3, 4, 1, 2).flatten(3).permute(0, 3, 1, 2)
        for block in self.middle:
            x = block(x, embedding)
        apart = x.unflatten(1, (self.channels, -1)).permute(0, 1, 3, 4, 2).flatten(0, 1)
        return interpolate(self.up(apart.permute(0, 3, 1, 2)), scale_factor=2.0)
