"""One measurement, as a file has it."""

from dataclasses import dataclass

import numpy as np

from zoo.types import Array, InputError


@dataclass(frozen=True)
class Convention:
    """What a file fixes about its numbers. None is for the scenario to state."""

    phase_unit: str | None = None
    phase_delay: str | None = None
    index_base: int | None = None


TOAST = Convention("radians", "negative", 0)


@dataclass(frozen=True, eq=False)
class Reading:
    """Attributes:
    pairs: (source, detector) [K, 2], or None for values in the geometry's own order.
    log_amplitude, phase: [K], with NaN for a dead channel. Steady light has no phase.
    fixed: The conventions that the file fixes.
    usual: Those that hold if neither the file nor the scenario says.
    """

    pairs: Array | None
    log_amplitude: Array
    phase: Array | None
    fixed: Convention = Convention()
    wavelength: float | None = None
    frame: int | None = None
    usual: Convention = TOAST


def logarithm(amplitude: Array) -> Array:
    """NaN for a dead channel, which reads zero or less."""
    return np.log(np.where(amplitude > 0, amplitude, np.nan))


def phase_unit(word: str | None) -> str | None:
    """The unit that a header or a tag names, if it names one."""
    word = (word or "").strip().lower()
    if word.startswith(("deg", "°")):
        return "degrees"
    return "radians" if word.startswith("rad") else None


def whole(values: Array, what: str, lines: Array | None = None) -> Array:
    """`values` [rows, columns] as integers. `lines` are the rows' places in a text file."""
    bad = ~((values == np.round(values)) & (np.abs(values) < 2.0**53)).all(axis=1)
    if bad.any():
        where = f"line {lines[bad][0]}" if lines is not None else f"entry {np.argmax(bad)}"
        raise InputError(f"{where}: {what} must be whole numbers")
    return values.astype(int)


def indices(source: Array, detector: Array, lines: Array | None = None) -> Array:
    """Two columns, as pairs [K, 2]."""
    if source.size != detector.size:
        raise InputError(f"has {source.size} values in `source`, and {detector.size} in `detector`")
    pairs = np.column_stack([source.ravel(), detector.ravel()])
    return whole(pairs, "the source and the detector", lines)
