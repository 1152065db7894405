"""Figures made of images: the paper's panel, each method's maps, the cases, and probabilities."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from harness.metrics.scoring import Scored
from harness.report.drawing import SPREAD, Sheet, mark_optodes, shortened, show, unit
from harness.results.stored import Stored
from zoo.types import Array

SHOWN_SAMPLES, SHOWN_CASES = 5, 12


def caption(stored: Stored, what: str) -> str:
    """Every figure says where its data come from, and whether the model fits them."""
    case = stored.run.cases[0]
    flag = " [MISFIT: the model does not fit these data]" if case.flags else ""
    return f"{what}: {shortened(case.name, 50)}{flag}\nData: {stored.run.origin}"


def _changes(stored: Stored, method: Scored, samples: int) -> dict[str, Array]:
    """The first case's images [channel, y, x] that share a colour scale, by heading."""
    scene, mean = stored.scene, method.mean[0]
    vectors = {f"sample {i + 1}": sample for i, sample in enumerate(method.first[:samples])}
    vectors["mean"] = mean
    if scene.truth.size:
        vectors = {"truth": scene.truth[0], **vectors, "bias": mean - scene.truth[0]}
    return {heading: scene.physical(vector) for heading, vector in vectors.items()}


def _limits(images: Sequence[Array]) -> Array:
    return np.abs(images).max(axis=(0, 2, 3))


def _typical_limit(images: Sequence[Array]) -> Array:
    """That of the middle one of the methods' images, so that a failed method washes out no other."""
    each = np.quantile(np.abs(images), 0.995, axis=(1, 2, 3))
    return np.array([np.median(each[each > 0]) if each.any() else 0])


def panel(stored: Stored, scored: Sequence[Scored]) -> Figure:
    """As the paper's Figures 2 to 4: a row for each channel and method."""
    return _rows(stored, scored, SHOWN_SAMPLES, caption(stored, f"{stored.run.samples} samples"))


def method_maps(stored: Stored, method: Scored) -> Figure:
    """The truth, mean, bias and standard deviation, large, with the optodes' numbers."""
    return _rows(stored, [method], 0, caption(stored, shortened(method.record.label, 40)))


def _rows(stored: Stored, scored: Sequence[Scored], samples: int, title: str) -> Figure:
    scene, channels, large = stored.scene, stored.run.channels, samples == 0
    changes = [_changes(stored, method, samples) for method in scored]
    spreads = [scene.physical(method.std[0]) for method in scored]
    # The truth and the means set the scale. One wild sample would otherwise wash them all out.
    limits = 1.2 * _limits(
        [images[k] for images in changes for k in ("truth", "mean") if k in images]
    )
    tops, margin = _limits(spreads), (1.26 if large else 1.06) if stored.run.changes else 1.0
    # Images in a window leave their bias a scale of its own.
    biases = (
        [] if stored.run.changes else [images["bias"] for images in changes if "bias" in images]
    )
    if biases:
        limits = _typical_limit(biases)
    if not stored.run.changes:
        tops = _typical_limit(spreads)
    bars = 2 + bool(biases)
    sheet = Sheet(
        len(channels) * len(scored), len(changes[0]) + 1, bars, title, 2.5 if large else 1.3
    )
    for c, channel in enumerate(channels):
        rows = range(c * len(scored), (c + 1) * len(scored))
        drawn = {}
        for row, method, images, spread in zip(rows, scored, changes, spreads, strict=True):
            label = f"{shortened(method.record.label, 19)}\n{channel.name if channels[1:] else ''}"
            for column, (heading, image) in enumerate(images.items()):
                axes = sheet.axes(row, column, heading, label)
                window = None if heading == "bias" else channel.window
                drawn[heading] = show(axes, scene, image[c], window or limits[c], margin=margin)
                if column == 0 or heading == "mean":
                    mark_optodes(axes, scene.sources, scene.detectors, numbers=large)
            axes = sheet.axes(row, len(images), "standard deviation")
            deviation = show(axes, scene, spread[c], tops[c], SPREAD, margin)
        sheet.bar(drawn["mean"], rows, 0, unit(channel))
        if biases:
            sheet.bar(drawn["bias"], rows, 1, f"bias ({channel.unit})")
        sheet.bar(deviation, rows, bars - 1, f"std. dev. ({channel.unit})")
    return sheet.figure


def overview(stored: Stored, scored: Sequence[Scored]) -> Figure:
    """The first cases' posterior means, side by side."""
    scene, channels, cases = stored.scene, stored.run.channels, stored.run.cases[:SHOWN_CASES]
    series = [("truth", scene.truth)] * bool(scene.truth.size) + [
        (m.record.label, m.mean) for m in scored
    ]
    images = np.array([scene.physical(vectors[: len(cases)]) for _, vectors in series])
    limits = _limits(list(np.concatenate(images)))
    title = f"Posterior means of {len(cases)} cases; ! marks a misfit\nData: {stored.run.origin}"
    sheet = Sheet(len(channels) * len(series), len(cases), 1, title)
    for c, channel in enumerate(channels):
        rows = range(c * len(series), (c + 1) * len(series))
        for row, (label, _), row_images in zip(rows, series, images, strict=True):
            for column, (case, image) in enumerate(zip(cases, row_images, strict=True)):
                heading = "! " * bool(case.flags) + case.name[-18:]
                axes = sheet.axes(
                    row,
                    column,
                    heading,
                    f"{shortened(label, 19)}\n{channel.name if channels[1:] else ''}",
                )
                drawn = show(axes, scene, image[c], channel.window or limits[c])
        sheet.bar(drawn, rows, 0, unit(channel))
    return sheet.figure


def exceedance(stored: Stored, scored: Sequence[Scored]) -> Figure:
    """The share of samples in which a pixel changes by more than the threshold, either way."""
    scene, channels, threshold = stored.scene, stored.run.channels, stored.run.threshold
    title = caption(stored, "Probability that the change exceeds a threshold")
    sheet = Sheet(len(channels), len(scored), 1, title, 2.0)
    for column, method in enumerate(scored):
        shares = scene.grid.to_images((np.abs(method.first) > threshold).mean(axis=0))
        for row, channel in enumerate(channels):
            label = f"|{channel.symbol}| > {threshold * scene.scales[row]:g} {channel.unit}"
            axes = sheet.axes(row, column, shortened(method.record.label), label)
            drawn = show(axes, scene, shares[row], 1, SPREAD)
            if scene.truth.size:
                above = np.abs(scene.grid.to_images(scene.truth[0])[row]) > threshold
                axes.contour(scene.x_mm, scene.y_mm, above, [0.5], colors="#ff5c8a", linewidths=0.8)
    sheet.bar(drawn, range(len(channels)), 0, "probability")
    return sheet.figure
