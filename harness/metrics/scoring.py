"""One pass over a method's stored samples, a case at a time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.metrics import accuracy, calibration
from harness.metrics.inclusions import score_inclusions, strongest_change
from harness.results.stored import MethodRecord, Stored
from zoo.physics.ct.beam import AIR
from zoo.scores import spread_error_ratio
from zoo.streams import generator
from zoo.types import Array

DRAWN = 1000


@dataclass(frozen=True, eq=False)
class Scored:
    """Attributes:
    cases, inclusions: A row for each.
    ranks: [cases, count] for each of `calibration.FAMILIES`; empty without a truth.
    mean, std: Rescaled, [cases, n].
    first: The first case's first samples, for the figures.
    """

    record: MethodRecord
    cases: pd.DataFrame
    inclusions: pd.DataFrame
    ranks: dict[str, Array]
    mean: Array
    std: Array
    first: Array


def suffixes(stored: Stored) -> list[str]:
    """Of the columns for the whole image, and for each channel."""
    return ["", *(f"_{channel.name}" for channel in stored.run.channels)]


def score_method(stored: Stored, record: MethodRecord) -> Scored:
    scene, grid, channels = stored.scene, stored.scene.grid, stored.run.channels
    weights = {
        "regions": calibration.regions(grid, len(channels)),
        "projections": scene.projections,
    }
    background = 0 if stored.run.changes else AIR
    rows, inclusions, ranks, means, stds = [], [], [], [], []
    for index, samples in enumerate(stored.samples(record.label)):
        if index == 0:
            first = samples[:DRAWN].copy()
        means.append(samples.mean(axis=0))
        stds.append(samples.std(axis=0, ddof=1))
        case, data = stored.run.cases[index], scene.data[index]
        key = {"method": record.label, "case": index}
        row = {**key, "name": case.name}
        if scene.truth.size:
            truth = scene.truth[index]
            row |= _errors(samples, truth, stored)
            rng = generator("ranks", index)
            ranks.append(calibration.case_ranks(samples, truth, scene.anchors[index], weights, rng))
            for found in score_inclusions(samples, truth, grid) if stored.run.changes else ():
                channel = int(found["channel"])
                named = {
                    "channel": channels[channel].name,
                    "change": found["change"] * scene.scales[channel],
                }
                inclusions.append(key | found | named)
        row |= {
            **accuracy.sample_scores(samples, data, scene.problem, background),
            "misfit_check": case.misfit_check,
            "flagged": bool(case.flags),
            "missing_channels": case.missing_channels,
        }
        rows.append(
            row
            | (_peaks(means[-1], stored) if stored.run.changes else {})
            | record.diagnostics[index]
        )
    families = {
        name: np.array([case[name] for case in ranks]) for name in (ranks[0] if ranks else ())
    }
    tables = pd.DataFrame(rows), pd.DataFrame(inclusions)
    return Scored(record, *tables, families, np.array(means), np.array(stds), first)


def _peaks(mean: Array, stored: Stored) -> dict[str, float]:
    row: dict[str, float] = {}
    for channel, image in zip(stored.run.channels, stored.scene.physical(mean), strict=True):
        peak, (x, y) = strongest_change(image, stored.scene.grid)
        row |= {
            f"peak_{channel.name}{end}": v for end, v in (("", peak), ("_x_mm", x), ("_y_mm", y))
        }
    return row


def _errors(samples: Array, truth: Array, stored: Stored) -> dict[str, float]:
    """For the whole image, then for each channel."""
    grid = stored.scene.grid
    scores = {
        k: np.append(v.mean(), v) for k, v in accuracy.pixel_errors(samples, truth, grid).items()
    }
    error, variance = scores["squared_error"], scores["variance"]
    columns = {
        "rmse": np.sqrt(error),
        "crps": scores["crps"],
        "spread_error_ratio": spread_error_ratio(variance, error, len(samples)),
        "psnr": accuracy.psnr(error),
        "ssim": scores["ssim"],
        "spread": np.sqrt(variance),
    }
    row = {
        name + suffix: values[place]
        for place, suffix in enumerate(suffixes(stored))
        for name, values in columns.items()
    }
    return row | {"true_total_variation": accuracy.total_variation(truth, grid)}
