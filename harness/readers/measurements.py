"""Measurement files of every kind, by their suffix."""

import re
from pathlib import Path

import numpy as np

from harness.errors import reading
from harness.readers import nirfast, toast
from harness.readers.arrays import numeric, read_variables
from harness.readers.record import TOAST, Convention, Reading, indices, logarithm, phase_unit
from harness.readers.tables import read_table
from harness.readers.text import TABLES, in_any_case
from zoo.physics.dot.optodes import all_pairs
from zoo.types import Array, InputError

HEADERS = {
    header: column
    for column, headers in {
        "source": "source src sourceindex",
        "detector": "detector det detectorindex",
        "log_amplitude": "logamplitude lnamplitude logamp lnamp",
        "amplitude": "amplitude amp",
        "phase": "phase",
        "radians": "phaserad phaseradians",
        "degrees": "phasedeg phasedegrees",
        "wavelength": "wavelength wavelengthnm",
        "frame": "frame",
        "active": "active",
    }.items()
    for header in headers.split()
}


def read_measurements(path: Path, frequency_mhz: float | None) -> list[Reading]:
    suffix = path.suffix.lower()
    if suffix == ".fem":
        partner = in_any_case(path.with_name(re.sub("(?i)fmod", "farg", path.name)))
        return read_split(path, partner if partner != path and partner.is_file() else None)
    with reading(path, f"a {suffix} file of measurements"):
        if suffix == ".paa":
            return nirfast.read_measurements(path)
        if suffix == ".snirf":
            from harness.readers import snirf

            return snirf.read_measurements(path, frequency_mhz)
        if suffix in (".npz", ".mat"):
            return _from_arrays(numeric(read_variables(path)))
        if suffix in TABLES:
            return _from_table(path)
        raise InputError("is of no known kind; use .csv, .tsv, .npz, .mat, .fem, .paa or .snirf")


def read_split(log_amplitude: Path, phase: Path | None) -> list[Reading]:
    """Toast++'s `fmod` and `farg` vectors."""
    phases = toast.read_vector(phase) if phase else None
    return [Reading(None, toast.read_vector(log_amplitude), phases, TOAST)]


def read_channels(path: Path) -> Array:
    """Zero-based pairs [K, 2] from a table, a NIRFAST `.link` or a Toast++ `.qm`."""
    if path.suffix.lower() == ".link":
        return nirfast.read_links(path)
    if path.suffix.lower() == ".qm":
        return toast.read_probe(path).pairs
    with reading(path, "a table of channels"):
        columns, _, lines = read_table(path, HEADERS, ("source", "detector"))
        pairs = indices(columns["source"], columns["detector"], lines)
        return pairs[_active(columns, np.ones(len(pairs), bool))]


def _active(values: dict[str, Array], live: Array) -> Array:
    """Which of the `live` channels the file's `active` leaves on."""
    active = values.get("active", np.ones(1))
    active = active.reshape(live.shape) if active.size == live.size else active
    # A blank beside zeros alone is on. Beside ones, it could be either.
    if (np.isnan(active) & live).any() and (active > 0).any():
        raise InputError("its `active` is empty for some channels; fill in 1 or 0")
    return live & (active != 0)


def _log_amplitude(values: dict[str, Array]) -> Array:
    """NaN where a channel is dead or not `active`."""
    if "log_amplitude" in values:
        levels = values["log_amplitude"].astype(float)
    elif "amplitude" not in values:
        raise InputError("has neither `log_amplitude` nor `amplitude`; add one")
    elif np.mean(values["amplitude"] < 0) > 0.5:
        raise InputError("its `amplitude` is mostly negative; call a logarithm `log_amplitude`")
    else:
        levels = logarithm(values["amplitude"].astype(float))
    return np.where(_active(values, ~np.isnan(levels)), levels, np.nan)


def _from_table(path: Path) -> list[Reading]:
    columns, units, lines = read_table(path, HEADERS, ("source", "detector"))
    logarithmic = "log_amplitude" in columns
    unit = units.get("log_amplitude" if logarithmic else "amplitude", "")
    if re.search(r"db|log.?(10|2)|^od$" if logarithmic else r"db|log|\bln\b|^od$", unit):
        raise InputError(
            f"has amplitudes in {unit}; give a plain `amplitude`, or its natural logarithm as "
            "`log_amplitude`"
        )
    if "phase" in units and not phase_unit(units["phase"]):
        raise InputError(f"has phases in {units['phase']}; give them as phase (rad) or phase (deg)")
    name = next((name for name in ("radians", "degrees") if name in columns), "phase")
    fixed = Convention(phase_unit(name) or phase_unit(units.get("phase")))
    pairs = indices(columns["source"], columns["detector"], lines)
    return _grouped(pairs, _log_amplitude(columns), columns.get(name), columns, fixed)


def _from_arrays(arrays: dict[str, Array]) -> list[Reading]:
    """Vectors [K] or [frames, K] beside `source` and `detector`; else a vector in the geometry's
    order, [sources, detectors] or [frames, sources, detectors]."""
    fixed = Convention()
    if "data" in arrays and np.iscomplexobj(arrays["data"]):
        arrays |= {"amplitude": np.abs(arrays["data"]), "phase": np.angle(arrays["data"])}
        fixed = Convention("radians")
    if np.iscomplexobj(arrays.get("amplitude", 0)):
        raise InputError("its `amplitude` is complex; call complex readings `data`")
    levels, phases = _log_amplitude(arrays), arrays.get("phase")
    if phases is not None and phases.shape != levels.shape:
        raise InputError(f"its amplitudes have the shape {levels.shape}, its phases {phases.shape}")
    pairs, matrix = None, max(levels.shape) < levels.size
    if "source" in arrays and "detector" in arrays:
        pairs = _named_pairs(arrays["source"], arrays["detector"], levels.shape)
    elif matrix:
        pairs, fixed = all_pairs(*levels.shape[-2:]), Convention(fixed.phase_unit, None, 0)
    count = levels.size if pairs is None else len(pairs)
    frames = levels.size // count
    keys = {"frame": np.repeat(np.arange(frames), count)} if frames > 1 else {}
    for key in {"wavelength", "frame"} & arrays.keys():
        # One value for each channel, or else for each frame or for the whole file.
        shape = (1, count) if arrays[key].size == count else (-1, 1)
        keys[key] = np.broadcast_to(arrays[key].reshape(shape), (frames, count)).ravel()
    pairs = None if pairs is None else np.tile(pairs, (frames, 1))
    return _grouped(pairs, levels.ravel(), None if phases is None else phases.ravel(), keys, fixed)


def _named_pairs(source: Array, detector: Array, shape: tuple[int, ...]) -> Array:
    """The channels of values of that shape, in the order in which one frame of them flattens."""
    matrix, sizes = max(shape) < np.prod(shape), (source.size, detector.size)
    # Vectors that repeat no number label a matrix's axes.
    if matrix and shape[-2:] == sizes == (len(np.unique(source)), len(np.unique(detector))):
        return indices(*np.meshgrid(source, detector, indexing="ij"))
    if source.size != (shape[-1] if matrix else max(shape)) and source.shape != shape[-2:]:
        raise InputError(f"has values of shape {shape}; use [frames, {source.size} channels]")
    return indices(source, detector)


def _grouped(
    pairs: Array | None,
    levels: Array,
    phases: Array | None,
    keys: dict[str, Array],
    fixed: Convention,
) -> list[Reading]:
    """A reading for each `wavelength` and `frame` among `keys`. All arrays have a row for each value."""
    absent = np.full(len(levels), -1.0)
    groups = np.column_stack([keys.get(key, absent) for key in ("wavelength", "frame")])
    if np.isnan(groups).any():
        raise InputError("has a row with no wavelength or no frame; fill it in")
    if "frame" in keys and ((keys["frame"] < 0) | (keys["frame"] % 1 != 0)).any():
        raise InputError("its `frame` must count in whole numbers from 0; give times another name")
    distinct, group_of, sizes = np.unique(groups, axis=0, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(group_of.ravel(), kind="stable"), np.cumsum(sizes)[:-1])
    return [
        Reading(
            None if pairs is None else pairs[rows],
            levels[rows],
            None if phases is None else phases[rows].astype(float),
            fixed,
            wavelength if wavelength >= 0 else None,
            int(frame) if frame >= 0 else None,
        )
        for (wavelength, frame), rows in zip(distinct.tolist(), members, strict=True)
    ]
