"""From a scenario's geometry to the instrument that it describes."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.errors import located
from harness.experiment.instrument import MAX_DEPTH_MM, Instrument
from harness.readers import nirfast, toast
from harness.readers.jacobian import read_jacobian
from harness.readers.measurements import read_channels
from harness.readers.meshes import read_mesh, read_nodal
from harness.scenario.geometry import MAX_OPTODES, PRESETS, Disc, Geometry, JacobianFile, MeshFiles
from zoo.identity import digest
from zoo.physics.dot.body import RINGS, Layer, MeshedBody
from zoo.physics.dot.discs import DiscGeometry
from zoo.physics.dot.imaging import Setup
from zoo.physics.dot.mesh import Mesh
from zoo.physics.dot.optodes import Optodes, all_pairs
from zoo.physics.dot.placement import boundary_distance, onto_boundary
from zoo.physics.dot.toast import ToastSolver, require_toast
from zoo.types import Array, InputError

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
# Where a fit of the background starts.
TYPICAL = {"mua": 0.01, "mus": 1.0}
# Of an optode's profile, in widths.
REACH = 20
LIMITS = {"mua": 1.0, "mus": 50.0}


def build_instrument(geometry: Geometry) -> Instrument:
    with located("geometry.channels"):
        listed = geometry.channels
        pairs = read_channels(listed) if isinstance(listed, Path) else listed
        if pairs is not None and np.abs(np.array(pairs, float)).max(initial=0) > 2**31:
            raise InputError("holds a number that is no optode's")
        pairs = None if pairs is None else np.array(pairs, int).reshape(-1, 2)
    if isinstance(geometry, JacobianFile):
        with located("geometry.jacobian"):
            jacobian = read_jacobian(geometry.jacobian, geometry.pixel_mm, pairs)
            instrument = Instrument(geometry.jacobian.stem, jacobian, jacobian.pairs)
            with located(geometry.jacobian):
                instrument.check_pairs(jacobian.pairs)
    else:
        instrument = _disc(geometry) if isinstance(geometry, Disc) else _meshed(geometry)
        if geometry.backend == "toast" and instrument.setup:
            with located("geometry.backend"):
                require_toast()
            instrument = replace(instrument, model=replace(instrument.setup, backend=ToastSolver))
    if pairs is None:
        return instrument
    with located("geometry.channels"):
        instrument.check_pairs(pairs)
        # A list of all the channels also says in which order files hold them.
        order = pairs if len(pairs) == len(instrument.listed) else instrument.listed
        return replace(instrument.with_pairs(pairs), listed=order)


def _disc(disc: Disc) -> Instrument:
    def degrees(optodes: int | tuple[float, ...], first: float) -> tuple[float, ...]:
        if isinstance(optodes, int):
            return tuple(360 * (index + first) / optodes for index in range(optodes))
        return optodes

    inner = sorted(disc.layers, key=lambda layer: layer.radius_mm)
    layers = (*inner, Layer(disc.radius_mm, disc.mua, disc.mus))
    _check_resolved(disc, layers)
    setup = DiscGeometry(
        layers,
        degrees(disc.sources, 0),
        degrees(disc.detectors, 0.5),
        disc.source_width_mm,
        disc.detector_width_mm,
        disc.frequency_mhz,
        disc.refractive_index,
    ).setup()
    name = next((name for name, preset in PRESETS.items() if preset == disc), "disc")
    return Instrument(name, setup, setup.optodes.pairs)


def _check_resolved(disc: Disc, layers: tuple[Layer, ...]) -> None:
    """A disc's mesh has a fixed number of rings, whatever its size."""
    spacing = disc.radius_mm / RINGS
    decay = min((3 * layer.mua * (layer.mua + layer.mus)) ** -0.5 for layer in layers)
    if spacing > decay:
        raise InputError(
            f"geometry: light fades within {decay:.2g} mm here, and the disc's mesh has steps of "
            f"{spacing:.2g} mm; check that mua and mus are in 1/mm, or give a finer `mesh`"
        )
    if spacing > REACH * min(disc.source_width_mm, disc.detector_width_mm):
        raise InputError(
            f"geometry: the optodes would fall between the mesh's nodes; make source_width_mm and "
            f"detector_width_mm at least {math.ceil(100 / REACH * spacing) / 100:g}"
        )


def _meshed(files: MeshFiles) -> Instrument:
    unit = MILLIMETRES[files.length_unit]
    with located("geometry.mesh"):
        mesh, used = read_mesh(files.mesh, unit)
    coefficients = np.array([_coefficient(files, name, used) for name in ("mua", "mus")])
    with located("geometry.optodes"):
        probe = _probe(files, mesh.dimension)
        # Channels are held source-major, as in a .qm file, however a link list orders them.
        listed = probe.pairs
        probe = replace(probe, pairs=listed[np.argsort(listed[:, 0], kind="stable")])
        sources, detectors = probe.sources * unit, probe.detectors * unit
        with located(files.optodes or files.mesh):
            _check_positions(mesh, "source", sources, files.source_width_mm)
            _check_positions(mesh, "detector", detectors, files.detector_width_mm)
    placed = detectors if probe.fixed else onto_boundary(mesh, detectors)
    optodes = Optodes(sources, placed, probe.pairs, files.source_width_mm, files.detector_width_mm)
    body = {"mesh": digest(mesh.nodes, mesh.elements)} | {
        name: float(values[0]) if np.ptp(values) == 0 else digest(values)
        for name, values in zip(("mua", "mus"), coefficients, strict=True)
    }
    optics = ("refractive_index", "frequency_mhz", "source_width_mm", "detector_width_mm")
    identity = {name: getattr(files, name) for name in optics}
    identity["optodes"] = digest(sources, detectors, probe.pairs, np.array(probe.fixed))
    setup = Setup(
        body,
        identity,
        MeshedBody(mesh, coefficients),
        optodes,
        files.refractive_index,
        files.frequency_mhz,
    )
    instrument = Instrument(
        files.mesh.stem, setup, listed, replace(probe, sources=sources, detectors=detectors)
    )
    with located(f"geometry.optodes: {files.optodes or files.mesh}"):
        instrument.check_pairs(probe.pairs)
    return instrument


def _coefficient(files: MeshFiles, name: str, used: Array) -> Array:
    given, stem = getattr(files, name), nirfast.set_stem(files.mesh)
    with located(f"geometry.{name}"):
        if isinstance(given, Path):
            values = read_nodal(given, used)
        elif given is not None or files.fit_background:
            values = np.full(used.sum(), TYPICAL[name] if given is None else float(given))
        elif stem and (own := nirfast.read_background(stem)) is not None:
            if own.shape[1] != len(used):
                raise InputError(
                    f"{stem}.param has {own.shape[1]} nodes, but the mesh has {len(used)}; "
                    "mend it, or give the background in 1/mm"
                )
            values = own[list(TYPICAL).index(name), used]
        else:
            raise InputError("is missing; give the background in 1/mm, or set fit_background: true")
        if not (values.min() > 0 and values.max() <= LIMITS[name]):
            raise InputError(f"must be above 0 and at most {LIMITS[name]:g}, in 1/mm")
        return values


def _probe(files: MeshFiles, dimension: int) -> toast.Probe:
    if files.optodes:
        return toast.read_probe(files.optodes)
    if files.sources and files.detectors:
        if {len(position) for position in files.sources + files.detectors} != {dimension}:
            raise InputError(f"the mesh is {dimension}-D; give each optode {dimension} coordinates")
        pairs = all_pairs(len(files.sources), len(files.detectors))
        return toast.Probe(np.array(files.sources), np.array(files.detectors), pairs)
    if stem := nirfast.set_stem(files.mesh):
        return nirfast.read_probe(stem, dimension)
    raise InputError("is missing; give a .qm file, or positions as `sources` and `detectors`")


def _check_positions(mesh: Mesh, kind: str, positions: Array, width: float) -> None:
    if positions.shape[1:] != (mesh.dimension,) or not 1 <= len(positions) <= MAX_OPTODES:
        raise InputError(f"needs 1 to {MAX_OPTODES} {kind}s, in {mesh.dimension}-D like the mesh")
    distances, sides = boundary_distance(mesh, positions)
    for index, (distance, side) in enumerate(zip(distances, sides, strict=True)):
        if not distance <= MAX_DEPTH_MM + side / 2:
            raise InputError(
                f"{kind} {index} is {distance:.3g} mm from the mesh's boundary; "
                "the optodes and the mesh need the same length unit and origin"
            )
        if distance > REACH * width:
            raise InputError(f"{kind} {index} reaches no boundary node; raise {kind}_width_mm")
