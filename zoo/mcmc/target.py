"""The disc prior and the likelihood, as tables for the compiled moves."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy.ndimage import zoom

from zoo.priors.discs import DiscPrior
from zoo.problems.matrix import MatrixProblem
from zoo.types import Array

# A row of pixels is the bits of one signed 64-bit integer.
MAX_COLUMNS = 62
AREA_STEPS = 512
# A direction of the data is dropped if the prior's images move it by less than this many noise
# levels, as a root mean square.
NEGLIGIBLE = 0.1


class Target(NamedTuple):
    """A channel has `slots` places for discs, each in use or not. Lengths are in pixels.

    Attributes:
        sums: [channel, row, column + 1, direction]. Running sums along each row of the reduced,
            whitened operator, so that a run of pixels costs two look-ups.
        inside: The mask's rows, as bits.
        distance: The domain's raster, which starts at `raster_origin` [2] in steps of `raster_step`.
        log_area: Of the centres that a radius admits, on even steps from 0 to the largest radius.
        log_count: The prior of one set of slots in use, by its size.
        values, floor: As in `DiscPrior`, with the floor as [channel, row, column].
    """

    sums: Array
    inside: Array
    distance: Array
    raster_origin: Array
    raster_step: float
    radius: Array
    log_area: Array
    log_count: Array
    values: Array
    floor: Array
    highest_floor: float
    slots: int


def tabulate(prior: DiscPrior, problem: MatrixProblem) -> tuple[Target, Array]:
    """The tables, and the map [direction, m] from data to the directions that were kept."""
    grid, domain, forward = prior.grid, prior.domain, problem.svd.forward
    moved = forward @ prior.moments.mean
    power, directions = np.linalg.eigh(
        prior.moments.times(forward) @ forward.T + np.outer(moved, moved)
    )
    kept = directions[:, power >= min(NEGLIGIBLE**2, power[-1])].T
    columns = np.moveaxis(grid.to_images(kept @ forward), 0, -1)
    sums = np.pad(columns.cumsum(axis=2), [(0, 0), (0, 0), (1, 0), (0, 0)])

    pixel, (fewest, most) = grid.pixel_mm, prior.count
    radius = np.array(prior.radius_mm) / pixel
    fine = np.sort(zoom(domain.distance, 3, order=1), axis=None) / pixel
    admitted = len(fine) - np.searchsorted(fine, np.linspace(0, radius[1], AREA_STEPS + 1))
    log_count = [-np.log(comb(most, k)) if k >= fewest else -1e300 for k in range(most + 1)]
    target = Target(
        np.ascontiguousarray(sums, np.float32),
        grid.mask @ (1 << np.arange(grid.mask.shape[1], dtype=np.int64)),
        domain.distance / pixel,
        (domain.centre - domain.half_width - [grid.x_mm[0], grid.y_mm[0]]) / pixel,
        2 * domain.half_width / (len(domain.distance) - 1) / pixel,
        radius,
        np.log(admitted),
        np.array(log_count),
        prior.values.astype(float),
        grid.to_images(prior.floor.ravel()),
        float(prior.floor.max()),
        most,
    )
    return target, kept @ problem.svd.reduce
