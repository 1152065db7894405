"""A DOT instrument: its channels, and the physics that images them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from harness.readers import toast
from harness.readers.jacobian import Jacobian
from zoo.identity import digest
from zoo.physics.base import Physics
from zoo.physics.dot.imaging import DifferenceImaging, Setup
from zoo.physics.matrix import MatrixPhysics
from zoo.types import Array, InputError

MAX_CHANNELS = 4096
# Channels times the pixels of the square. The Jacobian takes up to 32 bytes for each.
MAX_JACOBIAN = 2**25
# Sources are often put one mean free path inside.
MAX_DEPTH_MM = 3.0


@dataclass(frozen=True, eq=False)
class Instrument:
    """A set-up or a Jacobian. `listed` are the pairs in the order of files that do not name them."""

    name: str
    model: Setup | Jacobian
    listed: Array
    # Of a mesh: its optodes in mm, as they were given.
    probe: toast.Probe | None = None

    @property
    def setup(self) -> Setup | None:
        return self.model if isinstance(self.model, Setup) else None

    @property
    def pairs(self) -> Array:
        return self.model.optodes.pairs if isinstance(self.model, Setup) else self.model.pairs

    @property
    def counts(self) -> Array:
        """Of the sources and the detectors."""
        if self.setup:
            return np.array([len(self.setup.optodes.sources), len(self.setup.optodes.detectors)])
        return self.listed.max(axis=0) + 1

    @property
    def has_phase(self) -> bool:
        model = self.model
        return model.frequency_mhz > 0 if isinstance(model, Setup) else len(model.matrix) == 2

    def rows_of(self, pairs: Array) -> Array:
        """The place of each pair among this instrument's, or -1."""
        places = np.full(self.counts, -1)
        places[tuple(self.pairs.T)] = np.arange(len(self.pairs))
        return places[tuple(pairs.T)]

    def check_pairs(self, pairs: Array, base: int = 0, cure: str = "they count from 0") -> None:
        """`pairs` count from `base`."""
        for name, numbers, count in zip(("source", "detector"), pairs.T, self.counts, strict=True):
            wrong = numbers[(numbers < base) | (numbers >= base + count)]
            if len(wrong):
                raise InputError(
                    f"has {name} index {wrong[0]}, but the geometry's {count} {name}s are "
                    f"{base} to {base + count - 1}; {cure}"
                )
        unique, uses = np.unique(pairs, axis=0, return_counts=True)
        if not len(pairs):
            raise InputError("lists no channel")
        if uses.max() > 1:
            source, detector = unique[uses.argmax()]
            raise InputError(f"has source {source}, detector {detector} more than once; remove one")

    def with_pairs(self, pairs: Array) -> "Instrument":
        model = self.model
        if np.array_equal(pairs, self.pairs):
            return self
        if isinstance(model, Setup):
            identity = {**model.instrument_identity, "channels": digest(pairs)}
            optodes = replace(model.optodes, pairs=pairs)
            return replace(
                self, model=replace(model, instrument_identity=identity, optodes=optodes)
            )
        if ((rows := self.rows_of(pairs)) < 0).any():
            raise InputError("lists a pair that the Jacobian has no row for")
        return replace(self, model=Jacobian(model.matrix[:, rows], model.grid, pairs))

    def physics(self, size: int) -> Physics:
        model = self.model
        if isinstance(model, Setup) and model.body.mesh.dimension == 3:
            raise InputError(
                "images are 2-D, so they need a mesh of triangles. On tetrahedra, "
                "`harness simulate` gives the background's data, for a scenario without a target"
            )
        if len(self.pairs) > MAX_CHANNELS:
            raise InputError(
                f"has {len(self.pairs)} channels; the limit for images is {MAX_CHANNELS}"
            )
        if isinstance(model, Setup):
            if len(self.pairs) * size**2 > MAX_JACOBIAN:
                largest = math.isqrt(MAX_JACOBIAN // len(self.pairs))
                raise InputError(
                    f"with {len(self.pairs)} channels, the limit for `grid` is {largest}"
                )
            return DifferenceImaging(model, size)
        grid, matrix = model.grid, np.concatenate(model.matrix)
        identity = {
            "jacobian": digest(matrix, self.pairs, grid.mask),
            "pixel_mm": round(grid.pixel_mm, 6),
        }
        channels = DifferenceImaging.channels[: matrix.shape[1] // grid.pixels]
        return MatrixPhysics(matrix, grid, channels, identity)
