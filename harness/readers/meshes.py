"""Meshes and nodal values of every kind, checked."""

import contextlib
import io
import re
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from harness.errors import reading
from harness.readers import nirfast, toast
from harness.readers.text import numbered_lines, read_text, words_and_rows
from zoo.physics.dot.elements import ELEMENTS
from zoo.physics.dot.mesh import Mesh
from zoo.types import Array, InputError

MAX_NODES = {2: 500_000, 3: 100_000}
SIZES_MM = (4, 1000)
# meshio's names, the preferred first: a volume mesh also lists its surface.
CELLS = ("tetra10", "tetra", "triangle10", "triangle6", "triangle")


def read_mesh(path: Path, millimetres: float) -> tuple[Mesh, Array]:
    """The mesh in mm, and which of the file's nodes it has: those that an element uses."""
    with reading(path, "a mesh"):
        if stem := nirfast.set_stem(path):
            _check_count(nirfast.node_count(stem))
            nodes, elements = nirfast.read_mesh(stem)
        elif (declared := toast.node_count(path)) is not None:
            _check_count(declared)
            nodes, elements = toast.read_mesh(path)
        else:
            nodes, elements = _read_with_meshio(path)
        if elements.min() < 0 or elements.max() >= len(nodes) or not np.isfinite(nodes).all():
            raise InputError(
                f"its elements name nodes that are not among its {len(nodes)} valid ones"
            )
        used = np.isin(np.arange(len(nodes)), elements)
        nodes, elements = nodes[used] * millimetres, (np.cumsum(used) - 1)[elements]
        if nodes.shape[1] == 3 and np.ptp(nodes[:, 2]) <= 1e-9 * np.ptp(nodes):
            nodes = nodes[:, :2]
        mesh = Mesh(np.ascontiguousarray(nodes, float), elements)
        _check(mesh)
        return mesh, used


def read_nodal(path: Path, used: Array) -> Array:
    """A value for each node, from a `.nim`, an `.npy` or plain numbers."""
    with reading(path, "nodal values"):
        suffix = path.suffix.lower()
        if suffix == ".npy":
            values = np.load(path).ravel()
        else:
            values = toast.read_nim(path) if suffix == ".nim" else _plain_values(path)
        if len(values) != len(used):
            raise InputError(f"has {len(values)} values, and the mesh has {len(used)} nodes")
        return values[used].astype(float)


def _plain_values(path: Path) -> Array:
    text = read_text(path)
    # No coefficient is in the thousands. Where no line of numbers has a point, commas are decimal.
    if not re.search(r'(?m)^[-+\d \t,;eE"]*\.\d', text):
        text = re.sub(r",(?=\d)", ".", text)
    _, rows = words_and_rows(numbered_lines(text))
    return np.array([value for row in rows.values() for value in row])


def _read_with_meshio(path: Path) -> tuple[Array, Array]:
    import meshio

    # meshio prints each format that it tries, and exits if none fits.
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            read = meshio.read(path)
        except SystemExit:
            raise InputError("is cut short, damaged, or in no mesh format that is known") from None
    cells = read.cells_dict
    other = [block.type for block in read.cells if block.dim >= 2 and block.type not in CELLS]
    kind = next((kind for kind in CELLS if kind in cells), None)
    if other or kind is None:
        raise InputError(f"has {', '.join(other) or 'no'} cells; use triangles or tetrahedra")
    return read.points, cells[kind].astype(int)


def _check_count(nodes: int, dimension: int = 2) -> None:
    """Before a file is parsed its dimension is unknown, and the higher limit of 2-D holds."""
    if nodes > MAX_NODES[dimension]:
        raise InputError(
            f"has {nodes:,} nodes; the limit is {MAX_NODES[2]:,} in 2-D and {MAX_NODES[3]:,} in 3-D"
        )


def _check(mesh: Mesh) -> None:
    dimension, size = mesh.dimension, float(np.ptp(mesh.nodes, axis=0).max())
    if (dimension, mesh.elements.shape[1]) not in ELEMENTS:
        raise InputError("is neither triangles in a plane of constant z, nor tetrahedra")
    _check_count(len(mesh.nodes), dimension)
    if not SIZES_MM[0] <= size <= SIZES_MM[1]:
        raise InputError(
            f"is {size:g} mm across, which is no body for diffuse light; "
            "if it is in metres or centimetres, set geometry.length_unit"
        )
    corners = mesh.nodes[mesh.elements[:, : dimension + 1]]
    edges = corners[:, 1:] - corners[:, :1]
    flat = np.abs(np.linalg.det(edges)) <= 1e-9 * np.abs(edges).max(axis=(1, 2)) ** dimension
    if flat.any():
        raise InputError(
            f"has {flat.sum()} degenerate elements, with no area or volume, "
            f"the first being number {np.argmax(flat) + 1}; repair the mesh"
        )
    if len(np.unique(np.sort(mesh.elements), axis=0)) < len(mesh.elements):
        raise InputError("lists an element twice; repair the mesh")
    links = (np.repeat(mesh.elements[:, 0], mesh.elements.shape[1]), mesh.elements.ravel())
    graph = coo_array((np.ones(mesh.elements.size), links), (len(mesh.nodes),) * 2)
    if (pieces := connected_components(graph, directed=False)[0]) > 1:
        raise InputError(f"falls into {pieces} pieces that share no nodes; merge repeated nodes")
