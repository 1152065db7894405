"""The text files of Toast++: `.msh`, `.qm`, `.nim` and `.fem`."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from harness.errors import reading
from harness.readers.text import COMMENTS, numbered_lines, numbers, read_text, rectangular
from zoo.physics.dot.mesh import Mesh
from zoo.physics.dot.optodes import all_pairs
from zoo.types import Array, InputError

# The nodes of each straight-sided triangle and tetrahedron. Digits may stand for a to i.
ELEMENT_NODES = {"o": 3, "a": 3, "f": 6, "i": 10, "c": 4, "g": 10}

Lines = list[tuple[int, str]]


@dataclass(frozen=True, eq=False)
class Probe:
    """Positions [count, d] and the measured `pairs` [K, 2]. `fixed` detectors are not to be moved."""

    sources: Array
    detectors: Array
    pairs: Array
    fixed: bool = False


def node_count(path: Path) -> int | None:
    """What the head of a mesh file declares, if the file is Toast++'s."""
    with path.open("rb") as file:
        head = file.read(4096)
    if b"MeshData" not in head[:100]:
        return None
    declared = re.search(rb"NodeList\s+(\d+)", head)
    return int(declared[1]) if declared else 0


def read_mesh(path: Path) -> tuple[Array, Array]:
    """Nodes and zero-based elements. Like Toast++, it ignores the file's parameter list."""
    lines = numbered_lines(read_text(path))
    nodes = {
        place: numbers(line.partition("[")[2].partition("]")[0], place)
        for place, line in _section(lines, "NodeList")
    }
    rows = [line for _, line in _section(lines, "ElementList")]
    letters = {row[0] if row[0].isalpha() else "abcdefghi"[int(row[0]) - 1] for row in rows}
    sizes = {ELEMENT_NODES.get(letter) for letter in letters}
    if None in sizes or len(sizes) > 1:
        raise InputError(
            f"has elements of type {', '.join(sorted(letters))}; use straight-sided triangles "
            "(o, a, f, i) or tetrahedra (c, g) of one order"
        )
    elements = np.array([row[1:].partition("R")[0].split() for row in rows], int)
    return rectangular(nodes), elements - 1


def read_probe(path: Path) -> Probe:
    with reading(path, "a Toast++ .qm file"):
        lines = numbered_lines(read_text(path).lower())
        dimension = int(_heading(lines, "Dimension")[1][1])
        if "external" in (flags := _heading(lines, "MeasurementList")[1]):
            raise InputError("has non-contact (`external`) detectors, which are not modelled")
        sources, detectors = (
            _positions(lines, name, dimension) for name in ("SourceList", "MeasurementList")
        )
        pairs = all_pairs(len(sources), len(detectors))
        if any(line.startswith("linklist") for _, line in lines):
            pairs = _links(lines[_heading(lines, "LinkList")[0] + 1 :], len(sources))
        return Probe(sources, detectors, pairs, "fixed" in flags)


def _positions(lines: Lines, name: str, dimension: int) -> Array:
    start, words = _heading(lines, name)
    rows = list(takewhile(lambda row: not row[1][0].isalpha(), lines[start + 1 :]))
    rows = [(place, line) for place, line in rows if not line.startswith(COMMENTS)]
    if len(rows) != int(words[1]):
        raise InputError(
            f"its {name} has {len(rows)} lines, not {words[1]}; correct the count, or is it cut short?"
        )
    return rectangular({n: numbers(re.sub(r"[\[\]]", " ", row), n)[:dimension] for n, row in rows})


def _links(lines: Lines, sources: int) -> Array:
    text = " ".join(line.replace(",", " ") for _, line in lines if not line.startswith(COMMENTS))
    rows = re.findall(r"(\d+)\s*:((?:\s*\d+\b(?!\s*:))*)", text)
    if len(rows) != sources or any(int(count) != len(listed.split()) for count, listed in rows):
        raise InputError(
            f"its LinkList is not a full line for each of {sources} sources; cut short?"
        )
    return np.array([(s, int(d)) for s, (_, row) in enumerate(rows) for d in row.split()]).reshape(
        -1, 2
    )


def read_nim(path: Path) -> Array:
    """The last image, as in Toast++."""
    text = read_text(path)
    size = re.search(r"ImageSize\s*=\s*(\d+)", text)
    values = np.array(re.split(r"EndHeader|Image\s+\d+", text)[-1].split(), float)
    if not size or len(values) != int(size[1]):
        raise InputError(f"has {len(values)} values, not its ImageSize; is it cut short?")
    return values


def read_vector(path: Path) -> Array:
    with reading(path, "a Toast++ .fem file"):
        inside = re.fullmatch(r"\s*\[([^\]]*)\]\s*", read_text(path))
        if not inside:
            raise InputError("is not one vector between [ and ]; is it cut short?")
        return np.array(inside[1].split(), float)


def mesh_text(mesh: Mesh) -> str:
    """A plane mesh as a `.msh` file that `read_mesh` reads back exactly."""
    letter = next(key for key, size in ELEMENT_NODES.items() if size == mesh.elements.shape[1])
    nodes = [f"N[{_words(node)}]" for node in mesh.nodes]
    elements = [f"{letter} {_words(element + 1)}" for element in mesh.elements]
    lines = [
        "MeshData 5.0",
        f"NodeList {len(nodes)} 1",
        *nodes,
        f"ElementList {len(elements)}",
        *elements,
    ]
    return "\n".join(lines) + "\n"


def probe_text(probe: Probe) -> str:
    """A `.qm` file that `read_probe` reads back exactly, if the pairs are source-major."""
    links = [probe.pairs[probe.pairs[:, 0] == source, 1] for source in range(len(probe.sources))]
    lines = ["QM file", f"Dimension {probe.sources.shape[1]}"]
    lines += [f"SourceList {len(probe.sources)}", *map(_words, probe.sources)]
    lines += [
        f"MeasurementList {len(probe.detectors)}{' fixed' * probe.fixed}",
        *map(_words, probe.detectors),
    ]
    return "\n".join([*lines, "LinkList", *(f"{len(row)}: {_words(row)}" for row in links)]) + "\n"


def _words(values: Array) -> str:
    return " ".join(map(repr, values.tolist()))


def _heading(lines: Lines, name: str) -> tuple[int, list[str]]:
    """The index and the words of the line that starts a section."""
    for index, (_, line) in enumerate(lines):
        if line.startswith((name, name.lower())):
            return index, line.split()
    raise InputError(f"has no {name}; is it cut short?")


def _section(lines: Lines, name: str) -> Lines:
    start, words = _heading(lines, name)
    rows = lines[start + 1 : start + 1 + (count := int(words[1]))]
    if len(rows) < count:
        raise InputError(f"its {name} has {len(rows)} of {count} lines; the file is cut short")
    return rows
