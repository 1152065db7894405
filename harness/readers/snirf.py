"""SNIRF: steady light, the frequency domain, and time gates."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from harness.readers.record import Convention, Reading, logarithm, phase_unit
from zoo.types import Array, InputError

STEADY, AMPLITUDE, PHASE, GATED = 1, 101, 102, 201
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "ps": 1e-12}
MEGAHERTZ = {"Hz": 1e-6, "kHz": 1e-3, "MHz": 1.0, "GHz": 1e3}
FIELDS = ("sourceIndex", "detectorIndex", "wavelengthIndex", "dataType")


def read_measurements(path: Path, frequency_mhz: float | None) -> list[Reading]:
    """A reading for each wavelength and time point, at the geometry's frequency if it has one."""
    with h5py.File(path) as file:
        nirs = _only(file, "nirs")
        data = _only(nirs, "data")
        series = np.asarray(data["dataTimeSeries"], float)
        columns, units = _columns(data)
        if series.ndim != 2 or series.shape[1] != len(columns):
            raise InputError(f"its dataTimeSeries is not time × {len(columns)} channels")
        series += np.ravel(data.get("dataOffset", 0.0))
        wavelengths = np.ravel(nirs["probe/wavelengths"])
        _check_index(columns[:, 2], "wavelengthIndex", len(wavelengths))
        kinds = set(columns[:, 3])
        if AMPLITUDE in kinds and not (frequency_mhz == 0 and STEADY in kinds):
            channels, fixed = _modulated(nirs, series, columns, units, frequency_mhz)
        elif GATED in kinds:
            channels, fixed = _gated(nirs, series, columns, frequency_mhz)
        elif STEADY in kinds:
            channels = {
                key: (logarithm(x), None) for key, x in _by_channel(series, columns, STEADY).items()
            }
            fixed = Convention(index_base=1)
        else:
            raise InputError("has none of the data types 1, 101 with 102, or 201")

    readings = []
    for index in sorted({key[2] for key in channels}):
        keys = [key for key in channels if key[2] == index]
        pairs = np.array(keys)[:, :2]
        levels, phases = (np.array([channels[key][part] for key in keys]).T for part in (0, 1))
        for frame in range(len(series)):
            phase = phases[frame] if phases.ndim == 2 else None
            number = frame if len(series) > 1 else None
            wavelength = float(wavelengths[index - 1])
            readings.append(
                Reading(pairs, levels[frame], phase, fixed, wavelength, number, Convention())
            )
    return readings


def _only(parent: h5py.Group, name: str) -> h5py.Group:
    found = [key for key in parent if key.rstrip("0123456789") == name]
    if len(found) != 1:
        raise InputError(f"has {len(found)} `{name}` groups; export one to a file")
    return parent[found[0]]


def _first(group: h5py.Group, name: str, default: Any) -> Any:
    """Writers store a single value as a scalar or a vector, and an unused one as empty or not at all."""
    return np.ravel(group[name][()])[0] if name in group and group[name].size else default


def _text(value: Any) -> str:
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def _columns(data: h5py.Group) -> tuple[Array, list[str]]:
    """`FIELDS` and the dataTypeIndex of each column [columns, 5], and its unit."""
    if "measurementLists" in data:
        lists = data["measurementLists"]
        fields = [np.ravel(lists[field]) for field in FIELDS]
        count = len(fields[0])
        table = np.column_stack([*fields, np.ravel(lists.get("dataTypeIndex", [1] * count))])
        units = list(np.ravel(lists.get("dataUnit", [""] * count)))
    else:
        count = sum(key.startswith("measurementList") for key in data)
        groups = [data[f"measurementList{number + 1}"] for number in range(count)]
        fields = [np.array([np.ravel(group[field])[0] for group in groups]) for field in FIELDS]
        table = np.column_stack([*fields, [_first(group, "dataTypeIndex", 1) for group in groups]])
        units = [_first(group, "dataUnit", "") for group in groups]
    return table.astype(int), [_text(unit) for unit in units]


def _check_index(values: Array, name: str, count: int) -> None:
    if len(wrong := values[(values < 1) | (values > count)]):
        raise InputError(f"has the {name} {wrong[0]}, outside 1 to {count}; SNIRF counts from 1")


def _by_channel(series: Array, columns: Array, kind: int) -> dict[tuple[int, ...], Array]:
    """The series of one data type, by (source, detector, wavelength)."""
    chosen = columns[:, 3] == kind
    found = dict(zip(map(tuple, columns[chosen, :3].tolist()), series.T[chosen], strict=True))
    if len(found) < chosen.sum():
        raise InputError("lists a channel twice; remove one")
    return found


def _unit(nirs: h5py.Group, tag: str, known: dict[str, float]) -> float:
    word = _text(_first(nirs, f"metaDataTags/{tag}", ""))
    if word not in known:
        raise InputError(f"its {tag} is {word!r}; use one of {', '.join(known)}")
    return known[word]


def _modulated(
    nirs: h5py.Group, series: Array, columns: Array, units: list[str], frequency_mhz: float | None
) -> tuple[dict, Convention]:
    offered = np.ravel(nirs["probe/frequencies"]) * _unit(nirs, "FrequencyUnit", MEGAHERTZ)
    matches = np.flatnonzero(np.isclose(offered, frequency_mhz or offered, rtol=1e-3))
    if len(matches) != 1:
        listed = ", ".join(f"{value:g}" for value in offered)
        raise InputError(f"was measured at {listed} MHz; set geometry.frequency_mhz to match")
    _check_index(columns[columns[:, 3] == AMPLITUDE, 4], "dataTypeIndex", len(offered))
    chosen = columns[:, 4] == matches[0] + 1
    amplitudes, phases = (
        _by_channel(series[:, chosen], columns[chosen], k) for k in (AMPLITUDE, PHASE)
    )
    if not amplitudes:
        raise InputError(f"has no amplitudes at {offered[matches[0]]:g} MHz")
    named = {
        phase_unit(unit) for unit, kind in zip(units, columns[:, 3], strict=True) if kind == PHASE
    }
    if len(named) > 1:
        raise InputError("its phases are in different units; use one")
    channels = {
        key: (logarithm(amplitude), phases.get(key, amplitude * np.nan) if phases else None)
        for key, amplitude in amplitudes.items()
    }
    return channels, Convention(named.pop() if named else None, None, 1)


def _gated(
    nirs: h5py.Group, series: Array, columns: Array, frequency_mhz: float | None
) -> tuple[dict, Convention]:
    """Γ = Σ counts · exp(-iωt) over the gates (the paper's Section 4.1), at each gate's middle."""
    if frequency_mhz is None:
        raise InputError("has time gates, and a Jacobian file names no frequency to transform at")
    widths = np.ravel(nirs["probe"].get("timeDelayWidths", 0.0))
    times = (np.ravel(nirs["probe/timeDelays"]) + widths / 2) * _unit(nirs, "TimeUnit", SECONDS)
    if np.ptp(times) > 1e-5:
        raise InputError(f"its gates span {np.ptp(times):g} s, not nanoseconds; check its TimeUnit")
    gates = columns[columns[:, 3] == GATED]
    _check_index(gates[:, 4], "dataTypeIndex", len(times))
    if len(np.unique(gates, axis=0)) < len(gates):
        raise InputError("lists a gate of a channel twice; remove one")
    turns = np.exp(-2j * np.pi * frequency_mhz * 1e6 * times)
    sums: dict[tuple[int, ...], Any] = defaultdict(complex)
    for (*key, kind, gate), counts in zip(columns.tolist(), series.T, strict=True):
        if kind == GATED:
            sums[tuple(key)] += counts * turns[gate - 1]
    channels = {key: (logarithm(np.abs(value)), np.angle(value)) for key, value in sums.items()}
    return channels, Convention("radians", "negative", 1)
