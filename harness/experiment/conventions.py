"""Bringing a reading into our conventions, and holding it against what the geometry predicts.

Our conventions are Toast++'s: natural log-amplitude, radians, a delay negative, indices from 0.
Every test here ignores gains and phase offsets, and stays silent unless the evidence is plain.
"""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from harness.experiment.instrument import Instrument
from harness.readers.record import Reading
from harness.scenario.target import Measured
from zoo.physics.dot.background import steepness
from zoo.types import Array, InputError

# Wrapped phases span 2π. Unwrapped ones with offsets may span more, but not this much.
WIDEST_RADIANS = 6 * np.pi
# A background that is off by this much makes the contrasts wrong by about as much.
STEEPER = 1.25
# From the median log-amplitude. No detector spans this.
WIDEST_LOGARITHM = 100
CHOICES = {"phase_unit": "radians or degrees", "phase_delay": "negative or positive"}


def to_logarithms(reading: Reading, target: Measured, instrument: Instrument) -> Array:
    """Complex log-readings [K], in the instrument's order, with NaN for missing channels."""
    pairs = _pairs(reading, target, instrument)
    values = reading.log_amplitude.astype(complex)
    if instrument.has_phase:
        if reading.phase is None:
            raise InputError("has no phase; for steady light, set geometry.frequency_mhz: 0")
        if len(reading.phase) != len(values):
            raise InputError(f"has {len(values)} amplitudes but {len(reading.phase)} phases")
        degrees = _convention("phase_unit", reading, target) == "degrees"
        sign = 1 if _convention("phase_delay", reading, target) == "negative" else -1
        values.imag = sign * (np.radians(reading.phase) if degrees else reading.phase)
    rows, ordered = (
        instrument.rows_of(pairs),
        np.full(len(instrument.pairs), complex(np.nan, np.nan)),
    )
    kept = (rows >= 0) & np.isfinite(values)
    ordered[rows[kept]] = values[kept]
    if kept.any():
        distances = np.abs(values.real - np.median(values.real[kept])) * kept
        if np.nanmax(distances) > WIDEST_LOGARITHM:
            worst = np.nanargmax(distances)
            raise InputError(
                f"has the log-amplitude {values.real[worst]:g} for source {pairs[worst, 0]}, detector "
                f"{pairs[worst, 1]} (from 0); write NaN for a dead channel, or call plain amplitudes "
                "`amplitude`"
            )
    if kept.any() and np.ptp(values[kept].imag) > WIDEST_RADIANS:
        raise InputError(
            f"its phases span {np.ptp(values[kept].imag):.0f} radians, so they look like degrees; "
            "set target.phase_unit: degrees"
        )
    return ordered


def _convention(key: str, reading: Reading, target: Measured) -> object:
    fixed, stated = asdict(reading.fixed)[key], getattr(target, key)
    # The scenario's word is for the files that need it. Others may stand beside them.
    for value in (fixed, stated, asdict(reading.usual)[key]):
        if value is not None:
            return value
    raise InputError(f"does not fix this convention; set target.{key}: {CHOICES[key]}")


def _pairs(reading: Reading, target: Measured, instrument: Instrument) -> Array:
    if reading.pairs is not None:
        base = int(_convention("index_base", reading, target) == 1)
        cure = "is it for this geometry?"
        if reading.fixed.index_base is None:
            cure = f"if the file counts from {1 - base}, set target.index_base: {1 - base}"
        instrument.check_pairs(reading.pairs, base, cure)
        return reading.pairs - base
    for pairs in (instrument.listed, instrument.pairs):
        if len(pairs) == len(reading.log_amplitude):
            return pairs
    raise InputError(
        f"has {len(reading.log_amplitude)} values, and the geometry has {len(instrument.pairs)} "
        "channels; is it cut short, or for other optodes?"
    )


def refuse_wrong_units(measured: Array, predicted: Array, target: Measured) -> None:
    """Both are complex log-readings [K]; `predicted` is the background's."""
    live = np.isfinite(measured)
    measured, predicted = measured[live], predicted[live]
    wrapped = 0 < np.ptp(measured.imag) <= np.radians(2 * np.pi) < np.ptp(predicted.imag) / 3
    if target.phase_unit == "degrees" and wrapped:
        raise InputError(
            "its phases span under 2π, so they look like radians; correct target.phase_unit"
        )
    if _correlation(measured.imag, predicted.imag) ** 2 > 0.8:
        ratio = np.std(measured.imag) / np.std(predicted.imag)
        if not 1 / 15 < ratio < 15:
            raise InputError(
                f"its phases vary {ratio:.2g} times as much as this geometry's, so they look like "
                f"{'degrees' if ratio > 1 else 'radians'}; correct target.phase_unit, "
                "or else the geometry's frequency_mhz or length_unit"
            )
    if (measured.real > 0).all():
        as_given, as_linear = (
            _correlation(x, predicted.real) for x in (measured.real, np.log(measured.real))
        )
        steep = np.ptp(np.log(measured.real)) > np.ptp(predicted.real) / 2
        if steep and as_linear > max(0.9, as_given + 0.05):
            raise InputError(
                "its `log_amplitude` looks like a plain amplitude; call it `amplitude`"
            )


def doubts(measured: Array, predicted: Array, instrument: Instrument) -> Iterator[str]:
    """Misreadings that the reference points to. They flag the cases, and do not stop the run."""
    live = np.isfinite(measured)
    as_read, flipped = (
        abs(np.exp(1j * (sign * measured.imag - predicted.imag))[live].mean()) for sign in (1, -1)
    )
    if flipped > 0.9 and 1 - as_read > max(4 * (1 - flipped), 1e-3):
        yield "the phase grows with distance, so its sign looks flipped: see target.phase_delay"
    rates = steepness(instrument.pairs, measured, predicted)[: 1 + instrument.has_phase]
    for rate, what in zip(rates, ("amplitude falls", "delay grows"), strict=False):
        if abs(np.log(rate)) > np.log(STEEPER):
            yield (
                f"the reference's {what} {rate:.2g} times as fast with distance as this background's: "
                "see the geometry's size, frequency_mhz, and mua and mus or fit_background"
            )
    # Any start, and either direction, of the detectors' numbers round a ring.
    count, (sources, detectors) = instrument.counts[1], instrument.pairs.T
    fits = {}
    for step, shift in np.ndindex(2, count):
        rows = instrument.rows_of(
            np.column_stack([sources, (shift + (-1) ** step * detectors) % count])
        )
        both = live & (rows >= 0)
        if both.sum() > live.sum() / 2:
            fits[step, shift] = _correlation(measured.real[both], predicted.real[rows[both]])
    best = max(fits, key=fits.__getitem__)
    if fits[best] > 0.97 and 1 - fits[0, 0] > max(5 * (1 - fits[best]), 0.02):
        how = "the other way round" if best[0] else f"from another start, {best[1]} places on"
        yield f"the amplitudes fit far better with the detectors numbered {how}"


def _correlation(a: Array, b: Array) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 5 and np.ptp(a) and np.ptp(b) else 0.0
