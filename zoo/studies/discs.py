"""Changes of a background, under the disc prior, seen through a Jacobian."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zoo.grid import Grid
from zoo.noise import Noise
from zoo.physics.base import Channel, Physics
from zoo.priors.discs import DiscPrior
from zoo.problems.matrix import MatrixProblem
from zoo.studies.base import Study
from zoo.types import Array


@dataclass(frozen=True)
class DiscRanges:
    """The disc prior in physical units. `contrast` has one range of changes for each channel."""

    count: tuple[int, int] = (1, 3)
    radius_mm: tuple[float, float] = (0.0, 10.0)
    contrast: tuple[tuple[float, float], ...] = ((-0.01, 0.01), (-1.0, 1.0))


@dataclass(frozen=True, eq=False)
class DiscStudy(Study):
    """`noise_identity` holds the values that `noise` was made from."""

    physics: Physics
    noise: Noise
    noise_identity: Mapping[str, Any]
    ranges: DiscRanges = DiscRanges()

    @property
    def grid(self) -> Grid:
        return self.physics.grid

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self.physics.channels

    @property
    def nonlinear(self) -> bool:
        return self.physics.nonlinear

    def linearisation_error(self, images: Array) -> Array:
        return self.physics.linearisation_error(images * self.scale)

    @cached_property
    def scales(self) -> Array:
        """The prior's values lie within ±½."""
        return 2 * np.abs(self.ranges.contrast).max(axis=1)

    @cached_property
    def problem(self) -> MatrixProblem:
        return MatrixProblem(self.physics.jacobian * self.scale, self.noise, self.physics.grid)

    @cached_property
    def prior(self) -> DiscPrior:
        physics, ranges = self.physics, self.ranges
        values = np.array(ranges.contrast) / self.scales[:, None]
        floor = (physics.floor / self.scale).reshape(len(values), -1)
        return DiscPrior(
            physics.domain, physics.grid, ranges.count, ranges.radius_mm, values, floor
        )

    @property
    def identity(self) -> dict[str, Any]:
        return {"geometry": self.physics.identity, "noise": self.noise_identity, **self._images}

    @property
    def prior_identity(self) -> dict[str, Any]:
        return {"geometry": self.physics.body_identity, **self._images}

    @property
    def _images(self) -> dict[str, Any]:
        return {"grid": self.physics.grid.mask.shape, "prior": asdict(self.ranges)}
