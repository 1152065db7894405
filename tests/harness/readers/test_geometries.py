from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from support import (
    DATA,
    DETECTORS,
    MESH,
    SOURCES,
    needs_data,
    small_setup,
    small_study,
    write_toast_files,
)

from harness.experiment.build import build_experiment
from harness.experiment.geometries import build_instrument
from harness.readers.toast import read_vector
from harness.scenario.load import load_scenario
from zoo.physics.dot.mesh import Mesh
from zoo.types import InputError

FILES = DATA / "toast" / "files"
ELLIPSES = ("tgt_mua_ellips_tri10.nim", "tgt_mus_ellips_tri10.nim")
TOAST_OUTPUTS = {
    "circle_32x32_100MHz": ("circle25_32", "circle25_32x32", 0.025, 2),
    "circle_32x32_cw": ("circle25_32", "circle25_32x32", 0.025, 2),
    "circle_1x32_100MHz": ("circle25_32", "circle25_1x32", 0.025, 2),
    "circle_nfan_100MHz": ("circle25_32", "circle25_nfan", 0.025, 2),
    "ellips_32x32_100MHz": ("ellips_tri10", "circle25_32x32", *ELLIPSES),
    "ellips_32x32_cw": ("ellips_tri10", "circle25_32x32", *ELLIPSES),
    "cyl2_5ring_100MHz": ("cyl2", "cyl_5ring", 0.01, 1),
    "cyl2_3ring_100MHz": ("cyl2", "cyl_3ring", "mua_tgt_cyl2.nim", "mus_tgt_cyl2.nim"),
}


def instrument(geometry):
    return build_instrument(load_scenario({"geometry": geometry}, required=()).geometry)


@needs_data
@pytest.mark.parametrize("name", TOAST_OUTPUTS)
def test_toasts_own_outputs_are_reproduced(project, name):
    mesh, probe, *coefficients = TOAST_OUTPUTS[name]
    mua, mus = (str(FILES / value) if isinstance(value, str) else value for value in coefficients)
    files = {"mesh": str(FILES / f"{mesh}.msh"), "optodes": str(FILES / f"{probe}.qm")}
    frequency = 0 if name.endswith("cw") else 100
    geometry = project.geometry | files | {"mua": mua, "mus": mus, "frequency_mhz": frequency}
    project.run(
        "simulate", project.scenario(geometry=geometry, target=None, method=None), "--out", "out"
    )
    table = pd.read_csv("out/reference.csv")
    np.testing.assert_allclose(
        table.log_amplitude, read_vector(FILES / f"fmod_{name}.fem"), 0, 1e-6
    )
    phases = read_vector(FILES / f"farg_{name}.fem") if frequency else 0
    np.testing.assert_allclose(table.phase, phases, 0, 1e-6)
    assert Path("out/setup.png").stat().st_size > 10_000


def write_nirfast():
    np.savetxt("set.node", np.c_[np.zeros(len(MESH.nodes)), MESH.nodes, np.zeros(len(MESH.nodes))])
    np.savetxt("set.elem", MESH.elements + 1, "%d")
    np.savetxt("set.param", [[0.01, 1 / 3.03, 1.4]] * len(MESH.nodes), header="stnd", comments="")
    np.savetxt("set.source", np.c_[1:9, SOURCES, np.zeros(8)], header="num x y fwhm", comments="")
    np.savetxt("set.meas", DETECTORS, header="fixed", comments="")
    links = [(s, d, 1) for s in range(1, 9) for d in range(1, 9)]
    np.savetxt("set.link", links, "%d", header="source detector active", comments="")


def test_one_geometry_in_every_form_gives_the_same_data(project):
    write_nirfast()
    spare = np.vstack([[99, 99], MESH.nodes])
    meshio.write(
        "disc.vtu",
        meshio.Mesh(np.c_[spare, np.ones(len(spare))], [("triangle", MESH.elements + 1)]),
    )
    meshio.write(
        "gmsh.msh", meshio.Mesh(MESH.nodes, [("triangle", MESH.elements[:, ::-1])]), "gmsh22"
    )
    np.savetxt("mua.txt", np.full(len(spare), 0.01))
    Path("metres").mkdir()
    write_toast_files(Path("metres"), scale=1e-3)
    widths = {"source_width_mm": 2, "detector_width_mm": 2}
    listed = {"optodes": None, "sources": SOURCES.tolist(), "detectors": DETECTORS.tolist()}
    for geometry, tolerance in (
        (project.geometry, 1e-9),
        (project.geometry | {"mesh": "disc.vtu", "mua": "mua.txt"}, 1e-9),
        (project.geometry | {"mesh": "gmsh.msh"}, 1e-9),
        (
            project.geometry
            | {"mesh": "metres\\disc.msh", "optodes": "metres/probe.qm", "length_unit": "m"},
            1e-9,
        ),
        # These detectors are not `fixed`, so they move onto the polygon.
        (project.geometry | listed, 0.02),
        ({"mesh": "set", **widths}, 0.02),
        ({"mesh": "set.node", **widths}, 0.02),
    ):
        ratios = instrument(geometry).setup.reference() / small_setup().reference()
        assert np.abs(np.log(ratios)).max() < tolerance, geometry
    disc = instrument({"radius_mm": 25, "sources": 8, "detectors": 8, **widths}).setup
    np.testing.assert_allclose(disc.reference(), small_setup(disc.body.mesh).reference())


def test_a_models_identity_follows_the_files_values_not_their_bytes(project):
    before = instrument(project.geometry).physics(8).identity
    Path("disc.msh").write_bytes(Path("disc.msh").read_bytes().replace(b"\n", b" \r\n"))
    assert instrument(project.geometry).physics(8).identity == before
    write_toast_files(project.folder, scale=1.001)
    assert instrument(project.geometry).physics(8).identity != before


def test_a_channel_list_picks_the_pairs(project):
    Path("pairs.csv").write_text("Source;Detector\n3;1\n0;2\n")
    for channels in ("pairs.csv", [[3, 1], [0, 2]]):
        picked = instrument(project.geometry | {"channels": channels}).setup.reference()
        np.testing.assert_allclose(picked, small_setup().reference()[[25, 2]])


def test_a_jacobian_alone_gives_the_meshs_image(project):
    project.run("simulate", project.scenario(), "--out", "lab")
    target = {"kind": "measured", "reference": "lab/reference.csv", "data": "lab/data_0.csv"}
    method, physics = {"name": "gaussian", "trained_on": "linear"}, small_study().physics
    grid, pairs = physics.grid, physics.setup.optodes.pairs
    images = grid.to_images(physics.jacobian)
    np.savez("flat.npz", J=images.reshape(128, -1), sources=8, detectors=8)
    arrays = {"jacobian": images, "x_mm": grid.x_mm, "y_mm": grid.y_mm, "mask": grid.mask}
    savemat("full.mat", arrays | {"source": pairs[:, 0], "detector": pairs[:, 1]})
    found = []
    for geometry in (
        project.geometry,
        {"jacobian": "flat.npz", "pixel_mm": 6.25},
        {"jacobian": "full.mat"},
    ):
        project.run("eval", project.scenario(geometry=geometry, target=target, method=method))
        found.append(np.load("results/small/samples.npz")["gaussian"])
    np.testing.assert_allclose(found[1:], [found[0]] * 2, atol=1e-5)


def test_steady_light_has_amplitudes_only(project):
    geometry = project.geometry | {"frequency_mhz": 0}
    project.run("simulate", project.scenario(geometry=geometry), "--out", "lab")
    for name in ("reference", "data_0"):
        pd.read_csv(f"lab/{name}.csv").drop(columns="phase").to_csv(f"{name}.csv")
    target = {"kind": "measured", "reference": "reference.csv", "data": "data_0.csv"}
    method = {"name": "gaussian", "trained_on": "linear"}
    project.run(
        "eval",
        project.scenario(
            geometry=geometry, target=target, method=method, noise={"log_amplitude": 0.05}
        ),
    )
    assert np.load("results/small/problem.npz")["data"].shape == (1, 64)
    assert "set geometry.frequency_mhz: 0" in project.run(
        "eval", project.scenario(target=target), status=2
    )


def cut(name, share):
    text = Path(name).read_text()
    Path(name).write_text(text[: int(share * len(text))])


def flatten():
    nodes = MESH.nodes.copy()
    nodes[MESH.elements[4, 0]] = nodes[MESH.elements[4, 1:]].mean(axis=0)
    write_toast_files(Path(), Mesh(nodes, MESH.elements))


@pytest.mark.parametrize(
    ("spoil", "file", "message"),
    [
        (lambda: cut("disc.msh", 0.3), "disc.msh", "cut short"),
        (lambda: cut("disc.msh", 0.9), "disc.msh", "cut short"),
        (lambda: cut("probe.qm", 0.99), "probe.qm", "cut short"),
        (lambda: Path("disc.msh").write_text("hello"), "disc.msh", "damaged"),
        (flatten, "disc.msh", "degenerate"),
        (lambda: write_toast_files(Path(), scale=1e-3), "disc.msh", "metres"),
        (
            lambda: write_toast_files(Path(), Mesh(2 * MESH.nodes, MESH.elements)),
            "probe.qm",
            "25 mm from",
        ),
    ],
)
def test_bad_geometry_files_are_named_with_the_cause(project, spoil, file, message):
    spoil()
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        build_experiment(load_scenario(project.scenario()))
