"""What training and the methods ask of a study."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from zoo.grid import Grid
from zoo.physics.base import Channel
from zoo.priors.base import Prior
from zoo.problems.base import Problem
from zoo.types import Array


class Study(ABC):
    """Joins the physics, in physical units, to the methods, which work in rescaled ones."""

    @property
    @abstractmethod
    def grid(self) -> Grid: ...

    @property
    @abstractmethod
    def channels(self) -> tuple[Channel, ...]: ...

    @property
    @abstractmethod
    def scales(self) -> Array:
        """Physical units per rescaled unit, [channels]."""

    @property
    @abstractmethod
    def problem(self) -> Problem: ...

    @property
    @abstractmethod
    def prior(self) -> Prior: ...

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """The values that define the inverse problem."""

    @property
    @abstractmethod
    def prior_identity(self) -> Mapping[str, Any]:
        """The values that define the prior's images, which many problems have in common."""

    @property
    def nonlinear(self) -> bool:
        """Whether there is more to the physics than the problem's operator."""
        return False

    def linearisation_error(self, images: Array) -> Array:
        """Nonlinear minus linear data [cases, m] of images z [cases, n]."""
        return np.zeros((len(images), self.problem.size))

    @cached_property
    def scale(self) -> Array:
        """`scales` for each unknown, [n]."""
        return np.repeat(self.scales, self.grid.pixels)
