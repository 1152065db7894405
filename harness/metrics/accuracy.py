"""One case's errors, its fit to the data, and how like the prior's images its samples are."""

import numpy as np
from skimage.metrics import structural_similarity

from zoo.grid import Grid
from zoo.problems.base import Problem
from zoo.scores import BLOCK, fair_crps
from zoo.types import Array

# The prior's values span this much, whatever the image at hand does.
RANGE = 1.0
# A pixel this near the background counts as that.
BACKGROUND = 0.01


def pixel_errors(samples: Array, truth: Array, grid: Grid) -> dict[str, Array]:
    """Means over each channel's pixels, [channels], for samples [count, n] and the truth [n]."""
    mean = samples.mean(axis=0, dtype=float)
    pixelwise = {
        "squared_error": (mean - truth) ** 2,
        "variance": samples.var(axis=0, ddof=1),
        "crps": fair_crps(samples, truth),
        "ssim": _similarity(grid.to_images(mean), grid.to_images(truth.astype(float)), grid),
    }
    return {
        k: values.reshape(-1, grid.pixels).mean(axis=1, dtype=float)
        for k, values in pixelwise.items()
    }


def psnr(squared_error: Array) -> Array:
    return 10 * np.log10(RANGE**2 / np.maximum(squared_error, 1e-20))


def _similarity(images: Array, truth: Array, grid: Grid) -> Array:
    """scikit-image's SSIM map [n], of the paper's rescaled images x = z + ½."""
    window = min(7, (min(grid.mask.shape) - 1) | 1)
    _, local = structural_similarity(
        images + 0.5, truth + 0.5, win_size=window, data_range=RANGE, channel_axis=0, full=True
    )
    return grid.to_vectors(local)


def sample_scores(
    samples: Array, data: Array, problem: Problem, background: float = 0
) -> dict[str, float]:
    """Those that need no truth. Many samples are taken in parts, to bound the memory."""
    parts = np.array_split(
        samples, min(1 + len(samples) * max(problem.shape) // BLOCK, len(samples))
    )
    rows = [
        (
            problem.misfit(x, data) ** 2,
            total_variation(x, problem.grid),
            np.mean(abs(x - background) < BACKGROUND),
        )
        for x in parts
    ]
    square, variation, share = np.average(np.array(rows), axis=0, weights=[len(x) for x in parts])
    return {"misfit": square**0.5, "total_variation": variation, "background_share": share}


def total_variation(vectors: Array, grid: Grid) -> float:
    """The sum of the steps between neighbouring pixels inside the domain, per pixel."""
    images, mask = grid.to_images(vectors), grid.mask
    across = np.abs(np.diff(images, axis=-1))[..., mask[:, 1:] & mask[:, :-1]].sum(dtype=float)
    along = np.abs(np.diff(images, axis=-2))[..., mask[1:] & mask[:-1]].sum(dtype=float)
    return float((across + along) / vectors.size)
