"""The text files of NIRFAST: mesh sets and `.paa` measurements. They count from 1."""

import re
from pathlib import Path

import numpy as np

from harness.errors import reading
from harness.readers.record import Convention, Reading, indices, logarithm, whole
from harness.readers.text import in_any_case, numbered_lines, read_text, rectangular, words_and_rows
from harness.readers.toast import Probe
from zoo.types import Array, InputError

CONVENTION = Convention("degrees", "positive", 1)
FORM = "a NIRFAST file"


def set_stem(path: Path) -> str | None:
    """The common part of a mesh set's file names, if `path` is that or one of its files."""
    stem = str(path.with_suffix("") if path.suffix.lower() in (".node", ".elem") else path)
    return stem if _member(stem, "elem").is_file() else None


def node_count(stem: str) -> int:
    """Without parsing the nodes."""
    with reading(path := _member(stem, "node"), FORM), path.open("rb") as file:
        return sum(line.lstrip()[:1].isdigit() for line in file)


def read_mesh(stem: str) -> tuple[Array, Array]:
    """Nodes and zero-based elements."""
    with reading(path := _member(stem, "node"), FORM):
        # The first column flags the boundary. A plane mesh may still have a column for z.
        nodes = _table(path)[1][:, 1:]
    with reading(path := _member(stem, "elem"), FORM):
        _, elements, lines = _table(path)
        return nodes, whole(elements, "an element's nodes", lines) - 1


def read_probe(stem: str, dimension: int) -> Probe:
    sources, detectors = (_positions(_member(stem, kind)) for kind in ("source", "meas"))
    pairs = read_links(_member(stem, "link"))
    return Probe(sources[:, :dimension], detectors[:, :dimension], pairs)


def read_links(path: Path) -> Array:
    """Zero-based pairs in the file's order. A pair counts if it is active at any wavelength."""
    with reading(path, FORM):
        header, values, lines = _table(path)
        values = whole(values, "the links", lines)
        if "source" in header:
            active = values[:, 2:].any(axis=1) | (values.shape[1] == 2)
            return indices(values[active, 0], values[active, 1]) - 1
        # In the old layout, line s lists the detectors of source s, with 0 for none.
        return np.column_stack([np.nonzero(values)[0], values[values != 0] - 1])


def read_background(stem: str) -> Array | None:
    """Nodal μa and μs′ [2, N] of a standard mesh. A spectral one has chromophores instead."""
    if not (path := _member(stem, "param")).is_file():
        return None
    with reading(path, FORM):
        header, values, _ = _table(path)
        if header not in ([], ["stnd"]):
            return None
        mua, kappa = values[:, 0], values[:, 1]
        return np.array([mua, 1 / (3 * kappa) - mua])


def read_measurements(path: Path) -> list[Reading]:
    header, values, lines = _table(path)
    wavelengths = [float(word[1:]) for word in header if re.fullmatch(r"w\d+\.?\d*", word)]
    if len(set(wavelengths)) < len(wavelengths):
        raise InputError("names a wavelength twice; remove one")
    if any("flamplitude" in word for word in header):
        raise InputError("holds fluorescence data, which are not modelled")
    if re.search(r"active \w*phase \w*amplitude", " ".join(header)):
        raise InputError("has the phase before the amplitude; swap the two columns")
    pairs, blocks = None, max(len(wavelengths), 1)
    if "source" in header:
        pairs, values = indices(values[:, 0], values[:, 1], lines), values[:, 2:]
    width = 2 if pairs is None else 3
    if values.shape[1] != width * blocks:
        raise InputError(f"has {values.shape[1]} columns of data, not {width} for each wavelength")
    readings = []
    for place, block in enumerate(np.hsplit(values, blocks)):
        amplitude = block[:, -2] * (block[:, 0] != 0)
        wavelength = wavelengths[place] if wavelengths else None
        readings.append(Reading(pairs, logarithm(amplitude), block[:, -1], CONVENTION, wavelength))
    return readings


def _member(stem: str, kind: str) -> Path:
    return in_any_case(Path(f"{stem}.{kind}"))


def _positions(path: Path) -> Array:
    """In the order of the optodes' numbers, with any further columns."""
    with reading(path, FORM):
        header, values, _ = _table(path)
        if "num" not in header:
            return values
        values = values[np.argsort(values[:, 0])]
        if not np.array_equal(values[:, 0], 1 + np.arange(len(values))):
            raise InputError(f"its `num` must have each of 1 to {len(values)} once; renumber them")
        return values[:, 1:]


def _table(path: Path) -> tuple[list[str], Array, Array]:
    """The words of any lines above the numbers, the numbers, and their lines."""
    header, rows = words_and_rows(numbered_lines(read_text(path)))
    return header, rectangular(rows), np.array(list(rows))
