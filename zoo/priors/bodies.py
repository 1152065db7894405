"""Generated cross-sections of a chest or an abdomen: ellipses of fat, muscle, organs and bone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zoo.grid import Grid
from zoo.physics.ct.beam import AIR, HOUNSFIELD_SCALE
from zoo.priors.base import Split
from zoo.priors.scans import ScanPrior
from zoo.types import Array

# Part of the fingerprints. Raise it when the images change.
VERSION = 1
RIBS, SPOTS = 8, 6


class Part(NamedTuple):
    """An ellipse in a body whose outline is the unit circle. Each value is a number or one an image."""

    x: Any
    y: Any
    width: Any
    height: Any
    turn: Any
    hounsfield: Any
    present: Any = True


class Bodies(ScanPrior):
    """A later part covers an earlier one, and a pixel on an edge has a share of both."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.identity = grid, {"images": "bodies", "version": VERSION}
        x, y = grid.points.T / (grid.pixel_mm * len(grid.x_mm) / 2)
        self._monomials = np.array([x * x, x * y, y * y, x, y, x**0], np.float32)

    def sample(self, images: int, rng: np.random.Generator, split: Split = "training") -> Array:
        def uniform(low: float, high: float) -> Array:
            return low + (high - low) * rng.random(images)

        radii = np.stack([uniform(0.7, 0.9), uniform(0.5, 0.72)], axis=1)
        pose = _turned(uniform(-0.15, 0.15)) * radii[:, None]
        shift = np.stack([uniform(-0.05, 0.05), uniform(-0.08, 0.08)], axis=1)
        result = np.full((images, self.grid.pixels), AIR, np.float32)
        for part in _anatomy(uniform):
            x, y, width, height, turn, value, present = np.broadcast_arrays(*part)
            frame = pose @ _turned(turn) * np.stack([width, height], axis=1)[:, None]
            centre = shift + np.einsum("kij,kj->ki", pose, np.stack([x, y], axis=1))
            cover = self._cover(frame, centre, present)
            result += cover * ((value / HOUNSFIELD_SCALE).astype(np.float32)[:, None] - result)
        return result

    def _cover(self, frame: Array, centre: Array, present: Array) -> Array:
        """The share of each pixel within centre + frame · (the unit disc), [images, pixels]."""
        form = np.linalg.inv(frame @ frame.transpose(0, 2, 1))
        slope = np.einsum("kij,kj->ki", form, centre)
        quadratic = [form[:, 0, 0], 2 * form[:, 0, 1], form[:, 1, 1], *(-2 * slope.T)]
        terms = np.column_stack([*quadratic, (slope * centre).sum(axis=1) - 1])
        radius_in_pixels = np.sqrt(np.linalg.det(frame)) * len(self.grid.x_mm) / 2
        terms = (np.eye(6)[5] - terms * radius_in_pixels[:, None]) / 2 * present[:, None]
        return (terms.astype(np.float32) @ self._monomials).clip(0, 1)


def _turned(radians: Array) -> Array:
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)


def _anatomy(u: Any) -> Iterator[Part]:
    """`u(low, high)` draws a number for each image. The front is up, and the patient's left is right."""
    chest, inner = u(0, 1) < 0.5, u(0.84, 0.95)
    yield Part(0, 0, 1, 1, 0, u(-120, -80))
    yield Part(0, u(-0.03, 0.02), inner, inner, 0, u(25, 60))
    lung = u(-880, -720)
    for side in (-1, 1):
        place = side * u(0.33, 0.39), u(-0.05, 0.05)
        yield Part(*place, u(0.22, 0.3), u(0.42, 0.58), side * u(0, 0.25), lung, chest)
    yield Part(u(0, 0.2), u(0.12, 0.3), u(0.16, 0.28), u(0.2, 0.32), u(-1, 1), u(30, 200), chest)
    yield Part(
        u(-0.4, -0.25), u(0, 0.2), u(0.22, 0.36), u(0.3, 0.46), u(-0.6, 0), u(60, 130), ~chest
    )
    yield Part(u(0.2, 0.45), u(0.1, 0.35), u(0.1, 0.2), u(0.1, 0.22), u(-1, 1), u(-100, 20), ~chest)
    kidney = u(40, 220)
    for side in (-1, 1):
        place = side * u(0.3, 0.42), u(-0.45, -0.3)
        yield Part(*place, u(0.09, 0.14), u(0.13, 0.19), side * u(-0.8, 0), kidney, ~chest)
    # Nodules and vessels in a chest; gas and lesions in an abdomen.
    for _ in range(SPOTS):
        gas = ~chest & (u(0, 1) < 0.4)
        value = np.where(gas, u(-1000, -700), u(-60, 160))
        place = np.sign(u(-1, 1)) * u(0.15, 0.55), u(-0.35, 0.4)
        yield Part(*place, u(0.03, 0.08), u(0.04, 0.1), u(0, 3), value, u(0, 1) < 0.6)
    yield Part(u(0.03, 0.14), u(-0.22, -0.14), 0.065, 0.085, 0, u(40, 300))
    spine, size, bone = u(-0.52, -0.44), u(0.9, 1.2), u(500, 950)
    yield Part(0, spine - 0.17, 0.07 * size, 0.13 * size, 0, bone)
    yield Part(0, spine, 0.12 * size, 0.15 * size, 0, bone)
    yield Part(0, spine + 0.01, 0.08 * size, 0.1 * size, 0, u(150, 350))
    for rib in range(RIBS):
        angle = 2 * np.pi * (rib + u(0.25, 0.75)) / RIBS
        place = 0.88 * inner * np.sin(angle), -0.88 * inner * np.cos(angle)
        present = u(0, 1) < np.where(chest, 0.9, 0.4)
        yield Part(*place, u(0.05, 0.11), u(0.035, 0.05), angle, bone * u(0.8, 1.1), present)
