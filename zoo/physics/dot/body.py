"""The object that is imaged: its shape, its meshes and its background."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree

from zoo.grid import Domain
from zoo.physics.dot.mesh import Mesh, disc_mesh
from zoo.types import Array

RINGS, SIMULATION_RINGS = 61, 65


class Body(Protocol):
    @property
    def mesh(self) -> Mesh:
        """The mesh of the inversion."""

    @property
    def simulation_mesh(self) -> Mesh:
        """Another, finer mesh, so that simulated data commit no inverse crime."""

    @property
    def domain(self) -> Domain:
        """The region of a plane body."""

    def background(self, points: Array) -> Array:
        """μa and μs′ at points [N, d], as [2, N], in 1/mm."""


@dataclass(frozen=True)
class Layer:
    """The background out to `radius_mm` inclusive."""

    radius_mm: float
    mua: float
    mus: float


@dataclass(frozen=True)
class LayeredDisc:
    """A disc about the origin, with layers from the centre outwards.

    The meshes have 11,347 and 12,871 nodes; the paper's have 11,329 and 12,853.
    """

    layers: tuple[Layer, ...]

    @property
    def radius(self) -> float:
        return self.layers[-1].radius_mm

    @cached_property
    def mesh(self) -> Mesh:
        return disc_mesh(self.radius, RINGS)

    @cached_property
    def simulation_mesh(self) -> Mesh:
        return disc_mesh(self.radius, SIMULATION_RINGS)

    @cached_property
    def domain(self) -> Domain:
        return Domain.disc(self.radius)

    def background(self, points: Array) -> Array:
        radii = [layer.radius_mm + 1e-9 for layer in self.layers[:-1]]
        values = np.array([[layer.mua, layer.mus] for layer in self.layers])
        return values[np.searchsorted(radii, np.linalg.norm(points, axis=1))].T


@dataclass(frozen=True, eq=False)
class MeshedBody:
    """A user's mesh, with nodal μa and μs′ as `coefficients` [2, N]."""

    mesh: Mesh
    coefficients: Array

    @cached_property
    def simulation_mesh(self) -> Mesh:
        return self.mesh.refined()

    @cached_property
    def domain(self) -> Domain:
        return Domain.polygon(self.mesh.boundary)

    def background(self, points: Array) -> Array:
        if points is self.mesh.nodes:
            return self.coefficients
        values = LinearNDInterpolator(self.mesh.nodes, self.coefficients.T)(points).T
        outside = np.isnan(values[0])
        values[:, outside] = self.coefficients[:, KDTree(self.mesh.nodes).query(points[outside])[1]]
        return values
