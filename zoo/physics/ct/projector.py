"""The Radon transform by Joseph's method (1982), and filtered back-projection."""

from typing import Literal

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from zoo.device import Device
from zoo.physics.ct.beam import Beam, centred
from zoo.physics.ct.line_sum import LineSum
from zoo.types import Array

Window = Literal["ramp", "shepp-logan", "hann"]


class Projector:
    """Images [batch, size²] → `gain` times their integrals over mm, [batch, angles · detectors].

    A ray takes one interpolated value from each row of the image or, if it is nearer to level, from
    each column.
    """

    def __init__(self, beam: Beam, device: Device, gain: float = 1.0) -> None:
        self.beam, self.device, self.gain = beam, device, gain
        normals, offsets = beam.normals, beam.offsets_mm / beam.pixel_mm
        level = np.abs(normals[:, 0]) < np.abs(normals[:, 1])
        lines = np.column_stack([np.ones(beam.size), centred(beam.size)])

        def crossing(major: Array, minor: Array) -> LineSum:
            points = np.broadcast_arrays(offsets / major[:, None], -(minor / major)[:, None])
            return LineSum(lines, np.stack(points, -1).reshape(-1, 2), beam.size, device.where)

        self._rows, self._columns = crossing(*normals[~level].T), crossing(*normals[level].T[::-1])
        order = np.argsort(level, kind="stable")
        self._order, self._places = (
            torch.tensor(x, device=device.where) for x in (order, np.argsort(order))
        )
        self._lengths = device.tensor(gain * beam.pixel_mm / np.abs(normals).max(axis=1)[:, None])
        views = np.pad(normals, [(0, 0), (0, 1)], constant_values=1)
        pixels = np.pad(beam.grid.points, [(0, 0), (0, 1)], constant_values=beam.axis_mm)
        self._back = LineSum(views, pixels / beam.detector_mm, beam.detectors, device.where)

    def __call__(self, images: Tensor) -> Tensor:
        sums = torch.cat([self._rows(images), self._columns(self._transposed(images))], dim=1)
        return (sums.unflatten(1, self.beam.shape)[:, self._places] * self._lengths).flatten(1)

    def adjoint(self, sinograms: Tensor) -> Tensor:
        sums = (sinograms.unflatten(1, self.beam.shape) * self._lengths)[:, self._order].flatten(1)
        rows, columns = sums.tensor_split([len(self._rows.points)], dim=1)
        return self._rows.adjoint(rows) + self._transposed(self._columns.adjoint(columns))

    def ramp(self, window: Window = "ramp", cutoff: float = 1.0, *, capped: bool = False) -> Tensor:
        """The filter for `filtered_back`, [angles, frequencies].

        Args:
            cutoff: Where the window ends, as a share of the detectors' highest frequency.
            capped: Stop it rising where the views no longer overlap. Back-projection is then near
                the pseudo-inverse also with few views, where the whole ramp overshoots.
        """
        beam, count = self.beam, 2 * next_fast_len(self.beam.detectors, real=True)
        # Sampled in space, the ramp keeps its mean (Kak and Slaney 1988, Section 3.3).
        lags = np.minimum(np.arange(count), count - np.arange(count))
        kernel = np.where(lags == 0, 0.25, -(lags % 2) / (np.pi * lags.clip(1)) ** 2)
        share = 2 * np.fft.rfftfreq(count) / cutoff
        windows = {
            "ramp": share**0,
            "shepp-logan": np.sinc(share / 2),
            "hann": np.cos(np.pi * share / 2) ** 2,
        }
        response = np.fft.rfft(kernel).real / beam.detector_mm * windows[window] * (share <= 1)
        most = 1 / (beam.size * beam.pixel_mm) if capped else np.inf
        return self.device.tensor(np.minimum(beam.arcs[:, None] * response, most) / self.gain)

    def filtered_back(self, sinograms: Tensor, ramp: Tensor) -> Tensor:
        """Filtered back-projection. Each pixel reads its own place, which leaves no moiré."""
        count = 2 * (ramp.shape[1] - 1)
        spectra = torch.fft.rfft(sinograms.float().unflatten(1, self.beam.shape), count)
        return self._back(torch.fft.irfft(spectra * ramp)[..., : self.beam.detectors].flatten(1))

    def _transposed(self, images: Tensor) -> Tensor:
        return images.unflatten(1, (self.beam.size, -1)).transpose(1, 2).flatten(1)
