"""Cases from a lab's files: each data file, wavelength and frame against its reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from harness.errors import located
from harness.experiment.cases import Cases
from harness.experiment.conventions import doubts, refuse_wrong_units, to_logarithms
from harness.experiment.instrument import MAX_DEPTH_MM, Instrument
from harness.readers.measurements import read_measurements, read_split
from harness.readers.text import ends_mid_line
from harness.scenario.settings import NoiseEstimate
from harness.scenario.target import MAX_CASES, Measured, MeasurementFile
from zoo.physics.dot import noise_estimates
from zoo.physics.dot.background import fit_background
from zoo.physics.dot.noise import InstrumentNoise
from zoo.types import Array, InputError

# With more of the channels missing from every case, a model is trained for the rest.
FEW_MISSING = 0.2


@dataclass(frozen=True, eq=False)
class Frame:
    """Complex log-readings [K], in our conventions and the instrument's order.

    `rows` is how many channels the file lists, live or not.
    """

    path: Path
    wavelength: float | None
    number: int | None
    values: Array
    rows: int

    @property
    def name(self) -> str:
        wavelength = f", {self.wavelength:g} nm" if self.wavelength else ""
        return (
            self.path.name + wavelength + ("" if self.number is None else f", frame {self.number}")
        )


class Measurements:
    """The files of a measured target, read and checked."""

    def __init__(self, target: Measured, instrument: Instrument) -> None:
        self.target, self.instrument = target, instrument
        self.predicted = np.log(instrument.setup.reference()) if instrument.setup else None
        with located("target.reference"):
            self.references = self._read(target.reference)
        with located("target.data"):
            self.frames = [
                frame for file in target.data for frame in self._chosen(self._read(file))
            ]
            if len(self.frames) > MAX_CASES:
                raise InputError(
                    f"has {len(self.frames)} cases, over {MAX_CASES}; set target.frames"
                )
            self.wavelengths = {frame.wavelength for frame in self.frames}
            self._refuse_cut_files()
            self.differences = np.array([self._difference(frame) for frame in self.frames])

    def cases(self) -> tuple[Instrument, Cases]:
        """The cases, and the instrument less its dead channels if those are many."""
        instrument, differences, found = self.instrument, self.differences, set()
        if self.predicted is not None:
            for wavelength in self.wavelengths:
                found |= set(doubts(self._reference(wavelength), self.predicted, instrument))
        live = np.isfinite(differences).any(axis=0)
        if live.mean() < 1 - FEW_MISSING:
            instrument, differences = (
                instrument.with_pairs(instrument.pairs[live]),
                differences[:, live],
            )
        data = self._kinds(differences).reshape(len(differences), -1)
        origin = "measured"
        if dropped := len(self.instrument.pairs) - len(instrument.pairs):
            origin += f"; {dropped} of the geometry's channels are missing from every case"
        names = tuple(frame.name for frame in self.frames)
        return instrument, Cases(names, data, None, origin, tuple(sorted(found)))

    def background(self) -> dict[str, float]:
        """The median fit over the wavelengths, to two digits, so that like references share a model."""
        setup = self.instrument.setup
        assert setup is not None
        mua, mus = np.median(
            [fit_background(setup, self._reference(w)) for w in self.wavelengths], axis=0
        )
        return {"mua": float(f"{mua:.2g}"), "mus": float(f"{mus:.2g}")}

    def noise(self, request: NoiseEstimate) -> InstrumentNoise:
        pairs = self.instrument.pairs
        if request.estimate == "reciprocity":
            kinds = self._kinds(self.differences)
            return InstrumentNoise(
                **noise_estimates.from_reciprocity(kinds, pairs, self._partners())
            )
        repeats = self.references + [frame for file in request.files for frame in self._read(file)]
        steps = []
        for wavelength in self.wavelengths:
            series = [frame.values for frame in repeats if frame.wavelength in (wavelength, None)]
            steps += list(_wrapped(np.diff(series, axis=0)))
        if not steps:
            raise InputError("needs repeats of the reference; list them under noise.files")
        return InstrumentNoise(**noise_estimates.from_repeats(self._kinds(np.array(steps)), pairs))

    def _read(self, file: MeasurementFile) -> list[Frame]:
        setup = self.instrument.setup
        if isinstance(file, Path):
            path, readings = file, read_measurements(file, setup.frequency_mhz if setup else None)
        else:
            path, readings = file.log_amplitude, read_split(file.log_amplitude, file.phase)
        with located(path):
            if (wanted := self.target.wavelengths) and (
                offered := {r.wavelength for r in readings}
            ) != {None}:
                if absent := set(wanted) - offered:
                    listed = ", ".join(f"{w:g}" for w in sorted(filter(None, offered)))
                    raise InputError(f"has no {min(absent):g} nm; it has {listed}")
                readings = [reading for reading in readings if reading.wavelength in wanted]
            frames = [
                Frame(
                    path,
                    r.wavelength,
                    r.frame,
                    to_logarithms(r, self.target, self.instrument),
                    len(r.log_amplitude),
                )
                for r in readings
            ]
            fullest = max(frames, key=lambda frame: np.isfinite(frame.values).sum())
            if not np.isfinite(fullest.values).any():
                raise InputError("has no live channel of the geometry's")
            if self.predicted is not None:
                refuse_wrong_units(fullest.values, self.predicted, self.target)
        return frames

    def _refuse_cut_files(self) -> None:
        """A cut inside a table's last number would read as another number, and missing channels."""
        frames = self.references + self.frames
        most = max(frame.rows for frame in frames)
        for path in {frame.path for frame in frames if frame.rows < most}:
            if ends_mid_line(path):
                raise InputError(
                    f"{path}: stops mid-line and has fewer channels than the other files, so it "
                    "looks cut short; if it is whole, end it with a line break"
                )

    def _chosen(self, frames: list[Frame]) -> list[Frame]:
        if not self.target.frames:
            return frames
        if absent := set(self.target.frames) - {frame.number or 0 for frame in frames}:
            raise InputError(f"{frames[0].path}: has no frame {min(absent)}; see target.frames")
        return [frame for frame in frames if (frame.number or 0) in self.target.frames]

    def _reference(self, wavelength: float | None) -> Array:
        """The mean of the reference's frames at this wavelength."""
        frames = [frame for frame in self.references if frame.wavelength == wavelength]
        offered = {frame.wavelength for frame in self.references}
        single = len(offered) == len(self.wavelengths) == 1
        if single and None in (wavelength, *offered):
            frames = self.references
        if not frames:
            raise InputError(f"the wavelengths of {self.references[0].path} do not match its own")
        values = np.ma.masked_invalid([frame.values for frame in frames])
        phase = np.angle(np.exp(1j * values.imag).sum(axis=0).filled(np.nan))
        return values.real.mean(axis=0).filled(np.nan) + 1j * phase

    def _difference(self, frame: Frame) -> Array:
        with located(frame.path):
            difference = _wrapped(frame.values - self._reference(frame.wavelength))
            if not np.isfinite(difference).any():
                which = (
                    ""
                    if frame.name == frame.path.name
                    else f" (in {frame.name}; see target.frames)"
                )
                raise InputError(
                    f"has no live channel in common with {self.references[0].path}{which}"
                )
            live = np.isfinite(difference)
            flat = not np.ptp(frame.values.imag[live]) and not np.ptp(difference.imag[live])
            if self.instrument.has_phase and flat and np.ptp(difference.real[live]) > 1e-6:
                raise InputError(
                    "has one phase for all channels, as has the reference; "
                    "for steady light, set geometry.frequency_mhz: 0"
                )
        return difference

    def _kinds(self, differences: Array) -> Array:
        """Complex [count, K] → real [count, kinds, K]."""
        return np.stack(
            [differences.real, differences.imag][: 1 + self.instrument.has_phase], axis=1
        )

    def _partners(self) -> Array:
        """The detector at each source's place, or -1."""
        if self.instrument.setup is None:
            raise InputError("needs the optodes' positions, which a Jacobian file does not have")
        optodes = self.instrument.setup.optodes
        distances = cdist(optodes.sources, optodes.detectors)
        second = np.sort(distances, axis=1)[:, min(1, distances.shape[1] - 1)]
        together = distances.min(axis=1) <= np.minimum(MAX_DEPTH_MM, second / 4)
        return np.where(together, distances.argmin(axis=1), -1)


def _wrapped(differences: Array) -> Array:
    """With the phase modulo 2π, in (-π, π]."""
    return differences.real + 1j * np.angle(np.exp(1j * differences.imag))
