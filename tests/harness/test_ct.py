"""CT through the commands."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skimage.transform import radon
from support import TINY_RECIPE, ct_study

from zoo.physics.ct.beam import water_attenuation
from zoo.streams import generator

SMALL = {
    "geometry": {"angles": 12},
    "grid": 16,
    "noise": {"photons": 5000},
    "target": "in-distribution",
}


def summary(name):
    return pd.read_csv(f"results/{name}/summary.csv", index_col="method")


def test_the_shipped_models_beat_the_baselines(project):
    methods = ["fbp", "tv", "ucos", "dps"]
    keys = {"geometry": "ct-low-dose", "target": "in-distribution", "noise": None, "grid": None}
    printed = project.run("eval", project.scenario(**keys, method=methods, samples=4))
    assert "Training" not in printed and "fits the data" in printed
    psnr = summary("small").psnr
    assert psnr.ucos > max(psnr.fbp + 6, psnr.tv + 1)
    assert min(psnr.dps, psnr.tv) > psnr.fbp + 2
    maps = np.load("results/small/maps.npz")
    assert maps["mean:ucos"][0, 0, 0, 0] == pytest.approx(-1000, abs=10)
    assert 5 < maps["std:ucos"][0, 0, 24:40, 24:40].mean() < 150
    before = summary("small")
    project.run("report", "results/small")
    pd.testing.assert_frame_equal(summary("small"), before)


def test_simulated_counts_read_as_measured_give_the_same_image(project):
    scenario = project.scenario(**SMALL, method="fbp")
    project.run("eval", scenario)
    project.run("simulate", scenario, "--out", "lab")
    measured = SMALL | {"target": {"kind": "measured", "data": "lab/counts.npy"}, "method": "fbp"}
    project.run("eval", project.scenario("own", **measured))
    ours, theirs = (np.load(f"results/{name}/samples.npz")["fbp"] for name in ("small", "own"))
    np.testing.assert_allclose(theirs, ours, atol=0.01)
    assert "generated bodies" in project.run("eval", "own.yaml", "--set", "method=dps", status=2)
    assert "MISFIT" in project.run("eval", "own.yaml", "--set", "noise.photons=8000")
    assert "need noise.photons" in project.run(
        "eval", project.scenario(**measured | {"noise": None}), status=2
    )


def test_a_scanner_with_an_offset_axis_and_faulty_detectors(project):
    """The sinogram is scikit-image's, less its last detector."""
    body = ct_study(33).prior.sample(1, generator("scanner")).reshape(33, 33)
    attenuation = np.pad(body[::-1] + 0.5, 8) * 2 * water_attenuation(40) * 8
    counts = generator("counts").poisson(
        1e5 * np.exp(-radon(attenuation, 4.0 * np.arange(45))[:-1].T)
    )
    np.save("whole.npy", counts)
    counts = counts.astype(float)
    counts[:, 20:22], counts[3, 30], counts[9] = 0, 1e6, np.nan
    np.save("faulty.npy", counts)
    keys = {"grid": 33, "noise": {"photons": 1e5}, "method": ["fbp", "tv"], "samples": 2}
    keys["target"] = {"kind": "measured", "data": ["whole.npy", "faulty.npy"]}
    scenario = project.scenario(
        **keys,
        geometry={
            "angles": 45,
            "detectors": 48,
            "detector_mm": 8,
            "energy_kev": 40,
            "field_mm": 264,
        },
    )
    advice = re.search(r"axis_mm: ([\d.]+)", project.run("eval", scenario))
    assert float(advice[1]) == pytest.approx(4, abs=0.5)
    printed = project.run("eval", scenario, "--set", "geometry.axis_mm=4")
    assert "left out: 0 to 137 in a case" in printed
    assert not pd.read_csv("results/small/cases.csv").flagged[0]
    for name, most in (("fbp", 200), ("tv", 90)):
        errors = np.load("results/small/samples.npz")[name][:, 0, 0] - 2000 * body
        assert np.sqrt((errors**2).mean(axis=(1, 2))).max() < most
    before = summary("small")
    project.run("report", "results/small")
    pd.testing.assert_frame_equal(summary("small"), before)
    for change, cause in (
        ("geometry={angles: 45, detectors: 48, detector_mm: 8}", "energy_kev: is missing"),
        ("geometry={angles: 45, detectors: 64}", "need geometry.detector_mm"),
        (f"geometry.angles={np.radians(4 * np.arange(45)).tolist()}", "look like radians"),
    ):
        assert cause in project.run("eval", scenario, "--set", change, status=2)


def test_a_folder_trains_a_prior_and_its_patients_stay_out_of_the_tests(project):
    volumes = 2000 * ct_study(16).prior.sample(15, generator("folder")).reshape(5, 3, 16, 16)
    for index, volume in enumerate(volumes):
        Path(folder := "scans" if index else "others").mkdir(exist_ok=True)
        np.savez(f"{folder}/patient {index}", hu=volume)
    method = {
        "name": "dps",
        "steps": 4,
        "rho": 0.1,
        "schedule": "vp",
        "recipe": TINY_RECIPE | {"images": 64, "schedule": "vp"},
    }
    keys = SMALL | {"prior": {"images": "scans"}, "method": method}
    assert "Training" in project.run("eval", project.scenario(**keys))
    others = project.scenario(**keys | {"target": {"kind": "images", "images": "others"}})
    shutil.move("scans", "moved")
    assert "Training" not in project.run("eval", others, "--set", "prior.images=moved")
    np.testing.assert_allclose(
        np.load("results/small/samples.npz")["truth"][:, 0], volumes[0, :, ::-1], atol=0.51
    )
    shutil.copy("moved/patient 1.npz", "others/renamed.npz")
    shutil.copy("moved/patient 2.npz", "others/renamed too.npz")
    printed = project.run("eval", others, "--set", "prior.images=moved", status=2)
    assert "patient renamed" in printed
    leak = ["--set", "prior.images=moved", "--set", "target.images=moved"]
    assert "also among the prior's images" in project.run("eval", others, *leak, status=2)


def test_what_suits_only_dot_is_refused_before_any_work(project):
    assert "SVD" in project.run(
        "eval", project.scenario(**SMALL, method=["ucos", "snips"]), status=2
    )
    assert "sinogram" in project.run("eval", project.scenario(method="fbp"), status=2)
    assert not Path("results/small").exists()
