"""What the priors of CT images have in common."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from zoo.grid import Grid
from zoo.physics.ct.beam import AIR
from zoo.priors.base import Levels, Prior
from zoo.priors.gaussian import GaussianPrior, moments, smooth_basis

MODES, BATCHES, BATCH = 256, 32, 32


class ScanPrior(Prior):
    """Square images, in which air is -½ and water is 0. `identity` holds the values that define it."""

    levels = Levels(1 / 4, (-2.2, 1.5), (4.0, 0.008), (0.125, 0.005), background=AIR, openness=4)

    grid: Grid
    identity: Mapping[str, Any]

    @cached_property
    def moments(self) -> GaussianPrior:
        rng = np.random.default_rng(0)
        batches = (self.sample(BATCH, rng) for _ in range(BATCHES))
        return moments([batches], smooth_basis(self.grid, MODES))
