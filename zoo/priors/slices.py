"""A finite set of CT slices as a prior."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn.functional import affine_grid, grid_sample

from zoo.grid import Grid
from zoo.identity import digest
from zoo.physics.ct.beam import AIR, HOUNSFIELD_SCALE
from zoo.priors.base import Split
from zoo.priors.scans import ScanPrior
from zoo.types import Array

# The most that a training image is scaled, turned (in radians) and shifted (in half-widths).
ZOOM, TURN, SHIFT = 0.15, 0.2, 0.1
HASHED = 256


class Slices(ScanPrior):
    """`splits` holds each split's images [count, y, x], in Hounsfield units.

    Training images are mirrored, turned, scaled and shifted at random, against learning them by heart.
    """

    def __init__(self, grid: Grid, splits: Mapping[Split, Array]) -> None:
        self.grid, self.splits = grid, splits
        self.identity = {name: _contents(splits[name]) for name in ("training", "validation")}

    def sample(self, images: int, rng: np.random.Generator, split: Split = "training") -> Array:
        stored = self.splits[split]
        chosen = (stored[(len(stored) * rng.random(images)).astype(int)] / HOUNSFIELD_SCALE).astype(
            np.float32
        )
        return (_varied(chosen, rng) if split == "training" else chosen).reshape(images, -1)


def _contents(images: Array) -> str:
    parts = [digest(images[start : start + HASHED]) for start in range(0, len(images), HASHED)]
    return f"{len(images)} slices, {digest(np.frombuffer(''.join(parts).encode(), np.uint8))}"


def _varied(images: Array, rng: np.random.Generator) -> Array:
    zoom, turn, right, up, mirror = 2 * rng.random((5, len(images))) - 1
    cos, sin = (np.exp(ZOOM * zoom) * wave(TURN * turn) for wave in (np.cos, np.sin))
    flip = np.where(mirror < 0, -1, 1)
    maps = np.array([[flip * cos, -sin, SHIFT * right], [flip * sin, cos, SHIFT * up]], np.float32)
    planes = torch.from_numpy(images[:, None] - AIR)
    places = affine_grid(torch.from_numpy(maps).permute(2, 0, 1), list(planes.shape), False)
    return grid_sample(planes, places, "bicubic", align_corners=False).clamp(min=0).numpy() + AIR
