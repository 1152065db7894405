"""A user's own Jacobian, with its grid and its channels."""

from dataclasses import dataclass
from math import isqrt
from pathlib import Path

import numpy as np

from harness.errors import reading
from harness.readers.arrays import numeric, read_variables
from harness.readers.record import indices
from zoo.grid import Grid
from zoo.physics.dot.optodes import all_pairs
from zoo.types import Array, InputError

MAX_SIDE = 64


@dataclass(frozen=True, eq=False)
class Jacobian:
    """`matrix` is [kinds, K, n]: log-amplitude and any phase, for each of the `pairs` [K, 2]."""

    matrix: Array
    grid: Grid
    pairs: Array


def read_jacobian(path: Path, pixel_mm: float | None, listed: Array | None) -> Jacobian:
    """`listed` are the scenario's pairs, which name the rows if the file does not."""
    with reading(path, "a Jacobian in .npz or .mat"):
        arrays = numeric(read_variables(path))
        matrix = arrays.get("jacobian", arrays.get("j"))
        if matrix is None or matrix.ndim < 2:
            raise InputError("needs a matrix called `jacobian` or `J`")
        if np.iscomplexobj(matrix):
            matrix = np.concatenate([matrix.real, matrix.imag])
        pairs = _pairs(arrays, listed)
        if len(matrix) not in (len(pairs), 2 * len(pairs)):
            raise InputError(
                f"has {len(matrix)} rows, not one or two for each of {len(pairs)} channels"
            )
        grid = _grid(arrays, matrix, pixel_mm)
        columns, cells = matrix[0].size, grid.mask.size
        if matrix.ndim > 2 and matrix.shape[-2:] != grid.mask.shape:
            raise InputError(f"has the shape {matrix.shape}; use [rows, channel, y, x]")
        flat_half = matrix.ndim == 2 and columns == cells == 2 * grid.pixels
        if flat_half and np.nan_to_num(matrix[:, ~grid.mask.ravel()]).any():
            raise InputError(
                f"its {columns} columns may be one for each pixel, or two for each in its `mask`; "
                "use [rows, channel, y, x]"
            )
        if columns in (cells, 2 * cells):
            matrix = grid.to_vectors(matrix.reshape(len(matrix), -1, *grid.mask.shape))
        elif columns not in (grid.pixels, 2 * grid.pixels):
            raise InputError(
                f"has {columns} columns, not one or two for each of {grid.pixels} pixels"
            )
        if not np.isfinite(matrix).all():
            raise InputError("has NaN or infinity inside its mask; leave those pixels out")
        return Jacobian(matrix.astype(float).reshape(-1, len(pairs), matrix.shape[1]), grid, pairs)


def _pairs(arrays: dict[str, Array], listed: Array | None) -> Array:
    if "source" in arrays and "detector" in arrays:
        pairs = indices(arrays["source"], arrays["detector"])
        if pairs.min() > 0:
            raise InputError(
                "its `source` and `detector` have no 0; subtract 1, as they count from 0"
            )
        return pairs
    # Arrays of these names that are not counts are the optodes' positions.
    counts = [arrays[name] for name in ("sources", "detectors") if name in arrays]
    if [count.size for count in counts] == [1, 1]:
        return all_pairs(*(int(count.item()) for count in counts))
    if listed is None:
        raise InputError("needs `source` and `detector` of each row, from 0, or geometry.channels")
    return listed


def _grid(arrays: dict[str, Array], matrix: Array, pixel_mm: float | None) -> Grid:
    mask = arrays.get("mask")
    if "x_mm" in arrays and "y_mm" in arrays:
        x, y = (arrays[axis].ravel().astype(float) for axis in ("x_mm", "y_mm"))
    elif pixel_mm is None:
        raise InputError("needs the pixels' centres `x_mm` and `y_mm`, or geometry.pixel_mm")
    else:
        columns = matrix.shape[1]
        side = isqrt(columns if isqrt(columns) ** 2 == columns else columns // 2)
        shape = (
            matrix.shape[-2:] if matrix.ndim > 2 else (side, side) if mask is None else mask.shape
        )
        y, x = ((np.arange(count) - (count - 1) / 2) * pixel_mm for count in shape)
    steps = np.concatenate([np.diff(x), np.diff(y)])
    if not 4 <= min(len(x), len(y)) <= max(len(x), len(y)) <= MAX_SIDE:
        raise InputError(f"has {len(x)} × {len(y)} pixels; a side must have 4 to {MAX_SIDE}")
    if steps[0] <= 0 or not np.allclose(steps, steps[0], rtol=1e-3):
        raise InputError("its `x_mm` and `y_mm` must ascend in one equal step")
    if mask is None:
        mask = np.ones((len(y), len(x)), bool)
        if matrix[0].size in (mask.size, 2 * mask.size):
            mask = np.count_nonzero(np.nan_to_num(matrix).reshape(-1, *mask.shape), axis=0) > 0
    if mask.shape != (len(y), len(x)) or not mask.any():
        raise InputError(f"its `mask` must have the shape [y, x] = {(len(y), len(x))}, and pixels")
    return Grid(x, y, mask.astype(bool))
