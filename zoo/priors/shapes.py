"""Targets made of ellipses and triangles: the paper's test cases, and a random family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.grid import Domain
from zoo.priors.discs import DiscPrior
from zoo.types import Array

Point = tuple[float, float]


@dataclass(frozen=True)
class Ellipse:
    """`radii` lie along x and y before it is turned anticlockwise by `degrees`."""

    centre: Point
    radii: Point
    degrees: float = 0.0

    def contains(self, points: Array) -> Array:
        local = (points - self.centre) @ [1, 1j] * np.exp(-1j * np.radians(self.degrees))
        return np.hypot(local.real / self.radii[0], local.imag / self.radii[1]) <= 1


@dataclass(frozen=True)
class Triangle:
    corners: tuple[Point, ...]

    @property
    def area(self) -> float:
        a, b, c = np.array(self.corners) @ [1, 1j]
        return float(abs(((b - a) * (c - a).conjugate()).imag) / 2)

    def contains(self, points: Array) -> Array:
        corners = np.array(self.corners) @ [1, 1j]
        edges = np.roll(corners, -1) - corners
        sides = (((points @ [1, 1j])[:, None] - corners) * edges.conj()).imag
        return (sides >= 0).all(axis=1) | (sides <= 0).all(axis=1)


@dataclass(frozen=True)
class Inclusion:
    shape: Ellipse | Triangle
    channel: int
    value: float


def paint(inclusions: Sequence[Inclusion], points: Array, channels: int) -> Array:
    """Values at points [P, 2], as [channels · P]. A later inclusion covers an earlier one."""
    image = np.zeros((channels, len(points)))
    for inclusion in inclusions:
        if inclusion.channel < channels:
            image[inclusion.channel, inclusion.shape.contains(points)] = inclusion.value
    return image.ravel()


# For Figures 2, 3 and 4, in rescaled units on a disc of radius 25 mm. The paper's text gives no
# positions, so these are our own. The limited view's optodes cover the upper half.
PAPER_TARGETS = {
    "one-inclusion": (
        Inclusion(Ellipse((-8, 10), (6, 6)), 0, 0.4),
        Inclusion(Ellipse((9, 9), (5, 5)), 1, 0.35),
    ),
    "two-inclusions": (
        Inclusion(Ellipse((-10, 11), (6, 6)), 0, 0.4),
        Inclusion(Ellipse((11, 2), (5, 5)), 0, -0.3),
        Inclusion(Ellipse((7, 14), (5, 5)), 1, 0.35),
        Inclusion(Ellipse((-12, -1), (6, 6)), 1, -0.25),
    ),
    "ood": (
        Inclusion(Ellipse((-9, 10), (9, 4.5), 40), 0, 0.4),
        Inclusion(Triangle(((6, 1), (18, 3), (11, 13))), 0, 0.35),
        Inclusion(Ellipse((5, 13), (10, 4), -20), 1, 0.35),
        Inclusion(Triangle(((-19, 2), (-8, -5), (-8, 7))), 1, -0.3),
    ),
}


def paper_target(name: str, prior: DiscPrior) -> Array:
    """The image z [n], scaled to the prior's domain and kept above its floor."""
    points = (prior.grid.points - prior.domain.centre) * 25 / prior.domain.half_width
    return np.maximum(paint(PAPER_TARGETS[name], points, len(prior.values)), prior.floor.ravel())


def random_shapes(prior: DiscPrior, rng: np.random.Generator) -> Array:
    """An image z [n] that the disc prior cannot draw: in each channel an ellipse and a triangle.

    Each reaches 6 to 12 mm from its centre (on a disc of radius 25 mm, else in proportion), and its
    value is drawn from the prior's range.
    """
    inclusions = [
        Inclusion(_random_shape(kind, prior.domain, rng), channel, rng.uniform(*values))
        for channel, values in enumerate(prior.values)
        for kind in rng.permutation(["ellipse", "triangle"])
    ]
    return np.maximum(paint(inclusions, prior.grid.points, len(prior.values)), prior.floor.ravel())


def _random_shape(kind: str, domain: Domain, rng: np.random.Generator) -> Ellipse | Triangle:
    reach = rng.uniform(6, 12) * domain.inradius / 25
    (x, y), degrees = domain.place(np.array([reach]), rng)[0], rng.uniform(0, 360)
    if kind == "ellipse":
        return Ellipse((x, y), (reach, reach * rng.uniform(0.3, 0.6)), degrees)
    angles = np.radians(degrees + np.array([0, 120, 240]) + rng.uniform(-20, 20, 3))
    return Triangle(tuple((x + reach * np.cos(a), y + reach * np.sin(a)) for a in angles))
