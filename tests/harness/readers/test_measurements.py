from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formats import (
    PAIRS,
    S,
    csv,
    fem,
    gated,
    labelled_matrix,
    lagging_tsv,
    mat,
    mat73,
    npz,
    paa,
    saved_by_numpy,
    snirf,
    split_fem,
    spreadsheet,
    table,
)
from support import DATA, TINY_RECIPE, needs_data, small_setup, small_study

from harness.experiment.build import build_experiment
from harness.readers import nirfast
from harness.readers.measurements import read_measurements
from harness.scenario.load import load_scenario
from zoo.streams import generator
from zoo.types import InputError

STUDY = small_study()
IMAGE = STUDY.prior.sample(1, generator("image", 1))
CHANGE = (IMAGE @ STUDY.problem.matrix.T + STUDY.noise.sample(1, generator("noise")))[0]
BEFORE = small_setup().reference()
AFTER = BEFORE * np.exp(CHANGE[:64] + 1j * CHANGE[64:])


def experiment(project, write=csv, before=BEFORE, after=AFTER, scenario=None, **keys):
    target = {
        "kind": "measured",
        "reference": write("before", before),
        "data": [write("after", after)],
    }
    return build_experiment(
        load_scenario(project.scenario(target=target | keys, **(scenario or {})))
    )


FORMATS = [
    (write, {}) for write in (csv, spreadsheet, npz, mat, mat73, fem, split_fem, paa, gated)
] + [
    (lagging_tsv, {"phase_unit": "degrees", "phase_delay": "positive", "index_base": 1}),
    (snirf, {"phase_unit": "radians", "phase_delay": "negative"}),
]


@pytest.mark.parametrize(("write", "keys"), FORMATS, ids=lambda item: getattr(item, "__name__", ""))
@pytest.mark.parametrize("gain", [1, 3e4 * np.exp(-2.6j)], ids=["plain", "offset"])
def test_one_measurement_in_every_format_gives_the_same_data(project, write, keys, gain):
    cases = experiment(project, write, gain * BEFORE, gain * AFTER, **keys).cases
    np.testing.assert_allclose(cases.data, [CHANGE], atol=1e-9)
    assert cases.doubts == ()


def test_each_channel_may_have_its_own_gain(project):
    gains = np.exp(np.random.default_rng(0).uniform(-3, 3, (64, 2)) @ [1, 1j])
    cases = experiment(project, csv, gains * BEFORE, gains * AFTER).cases
    np.testing.assert_allclose(cases.data, [CHANGE], atol=1e-9)
    assert cases.doubts == ()


@pytest.mark.parametrize(
    ("setup", "doubt"),
    [
        ({"mua": 0.03}, "amplitude falls 1."),
        ({"mus": 2}, "delay grows 1."),
        ({"frequency": 50}, "delay grows 0.5 times"),
        ({"mua": 0.012, "mus": 0.9}, ""),
    ],
)
def test_a_reference_from_another_background_is_doubted_whatever_the_couplings(
    project, setup, doubt
):
    sources, detectors = np.exp(np.random.default_rng(0).uniform(-3, 3, (2, 8, 2)) @ [1, 1j])
    before = small_setup(**setup).reference() * np.outer(sources, detectors).ravel()
    doubts = experiment(project, csv, before, before * AFTER / BEFORE).cases.doubts
    assert doubt in " ".join(doubts) and bool(doubts) == bool(doubt)


def test_a_reference_of_ones_makes_the_data_the_change(project):
    cases = experiment(project, csv, np.ones(64, complex), AFTER / BEFORE).cases
    np.testing.assert_allclose(cases.data, [CHANGE], atol=1e-9)
    assert cases.doubts == ()


def test_placeholders_are_not_taken_for_readings(project):
    with pytest.raises(InputError, match="one phase for all channels"):
        experiment(project, csv, abs(BEFORE) + 0j, abs(AFTER) + 0j)
    with pytest.raises(InputError, match="for source 1, detector 2"):
        experiment(project, csv, after=np.where(np.arange(64) == 10, 1e-300, AFTER))


def test_files_to_images_with_dead_channels_and_no_retraining(project):
    dead = np.where(S == 2, np.nan, AFTER)
    table(dead)[:-3].to_csv("holes.csv", index=False)
    target = {
        "kind": "measured",
        "reference": csv("before", BEFORE),
        "data": [csv("after", AFTER), "holes.csv"],
    }
    method = {"name": "ucos", "recipe": TINY_RECIPE, "trained_on": "linear"}
    project.run("train", project.scenario(method=method))
    printed = project.run("eval", project.scenario(target=target, method=method))
    assert "Training" not in printed
    assert "left out: 0 to 11" in Path("results/small/report.html").read_text()
    cases = pd.read_csv("results/small/cases.csv")
    assert cases[["name", "missing_channels"]].values.tolist() == [
        ["after.csv", 0],
        ["holes.csv", 11],
    ]
    assert "truth" not in np.load("results/small/samples.npz")


def test_many_missing_channels_change_the_set_up(project):
    built = experiment(project, after=np.where(S < 3, np.nan, AFTER))
    assert len(built.instrument.pairs) == 40
    np.testing.assert_allclose(built.cases.data[0], CHANGE[np.tile(S >= 3, 2)], atol=1e-9)


def test_wavelengths_and_frames_are_cases(project):
    def write(name, z):
        frames = range(2) if name == "after" else [0]
        parts = [
            table(z * w * (1 + f)).assign(wavelength=w, frame=f) for w in (690, 830) for f in frames
        ]
        pd.concat(parts).to_csv(f"{name}.csv", index=False)
        return f"{name}.csv"

    cases = experiment(project, write).cases
    assert cases.names[-1] == "after.csv, 830 nm, frame 1"
    np.testing.assert_allclose(cases.data[:, 0] - CHANGE[0], np.log([1, 2, 1, 2]), atol=1e-9)
    assert experiment(project, write, wavelengths=690, frames=[1]).cases.names == (
        "after.csv, 690 nm, frame 1",
    )


def edited(edit):
    def write(name, z):
        edit(table(z)).to_csv(f"{name}.csv", index=False)
        return f"{name}.csv"

    return write


def truncated(write):
    def cut(name, z):
        path = Path(write(name, z))
        content = path.read_bytes()
        path.write_bytes(content[: content.rfind(b",") if write is csv else len(content) - 60])
        return str(path)

    return cut


@pytest.mark.parametrize(
    ("write", "keys", "message"),
    [
        (edited(lambda t: t.assign(phase=np.degrees(t.phase))), {}, "look like degrees"),
        (csv, {"phase_unit": "degrees"}, "look like radians"),
        (edited(lambda t: t.assign(source=t.source + 1)), {}, "source index 8.*index_base: 1"),
        (csv, {"index_base": 1}, "source index 0"),
        (edited(lambda t: t.assign(source=t.source + 0.5)), {}, "line 2.*whole numbers"),
        (edited(lambda t: t.assign(log_amplitude=np.exp(t.log_amplitude))), {}, "plain amplitude"),
        (edited(lambda t: pd.concat([t, t[9:10]])), {}, "source 1, detector 1 more than once"),
        (edited(lambda t: t.drop(columns="detector")), {}, "no header line"),
        (edited(lambda t: t.assign(phase="late")), {}, "line 2: 'late' is not a number"),
        (snirf, {}, "set target.phase_unit"),
        *(
            (truncated(write), {}, "cut short|cannot be read")
            for write in (csv, npz, mat, fem, paa, snirf)
        ),
    ],
)
def test_contradictions_are_refused_with_the_cause(project, write, keys, message):
    with pytest.raises(InputError, match=f"before.*({message})"):
        experiment(project, write, **keys)


def test_files_with_no_channel_in_common(project):
    with pytest.raises(
        InputError, match=r"after\.csv: has no live channel in common with .*before\.csv"
    ):
        experiment(project, csv, np.where(S < 4, BEFORE, np.nan), np.where(S < 4, np.nan, AFTER))


@pytest.mark.parametrize("noise", [None, {"phase": 0.01}])
def test_the_papers_noise_is_never_assumed(project, noise):
    with pytest.raises(InputError, match="noise: measured data need"):
        experiment(project, scenario={"noise": noise})


def test_noise_from_repeats_and_the_background_from_the_reference(project):
    noises = STUDY.noise.sample(3, generator("repeats")) * 0.5
    files = [csv(f"again{i}", BEFORE * np.exp(e[:64] + 1j * e[64:])) for i, e in enumerate(noises)]
    geometry = project.geometry | {"mua": 0.03, "mus": 2, "fit_background": True}
    keys = {"noise": {"estimate": "repeats", "files": files}, "geometry": geometry}
    scenario = experiment(project, scenario=keys).scenario
    assert scenario.noise.identity == {"log_amplitude": 0.05, "phase": 0.005}
    assert (scenario.geometry.mua, scenario.geometry.mus) == (0.01, 1)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.conj, "sign looks flipped"),
        (lambda z: z.reshape(8, 8)[:, ::-1].ravel(), "the other way round"),
    ],
)
def test_a_misread_set_up_is_flagged_first_and_the_run_succeeds(project, spoil, cause):
    target = {
        "kind": "measured",
        "reference": csv("before", spoil(BEFORE)),
        "data": csv("after", spoil(AFTER)),
    }
    printed = project.run(
        "eval", project.scenario(target=target, method={"name": "gaussian", "trained_on": "linear"})
    )
    assert printed.startswith("MISFIT")
    assert cause in printed
    page = Path("results/small/report.html").read_text()
    assert page.index(cause) < page.index("<h2>")


@needs_data
def test_public_samples():
    formats = DATA / "formats"
    old, new = (
        read_measurements(p, 100)
        for p in (formats / "nirfast/homog_2010.paa", DATA / "nirfast_ring/homog.paa")
    )
    np.testing.assert_allclose([r.log_amplitude for r in old], [r.log_amplitude for r in new])
    np.testing.assert_array_equal(
        nirfast.read_links(formats / "nirfast/circle_spec_2010.link"), new[0].pairs - 1
    )
    assert read_measurements(formats / "nirfast/forward_data.paa", 100)[1].wavelength == 735
    assert len(read_measurements(formats / "toast/fmod_ellips_sparse.fem", 100)[0].phase) == 112
    steady = read_measurements(formats / "snirf/Simple_Probe.snirf", 0)
    assert (len(steady), steady[0].phase, steady[0].pairs.shape) == (2400, None, (4, 2))
    for name, message in (
        ("nirfast/Mouse_head_data.paa", "fluorescence"),
        ("csv/measure-1.csv", "no header"),
    ):
        with pytest.raises(InputError, match=message):
            read_measurements(formats / name, 100)


@pytest.mark.parametrize(
    "write", [saved_by_numpy, labelled_matrix, edited(lambda t: t.assign(active=True))]
)
def test_further_habits_of_saving(project, write):
    np.testing.assert_allclose(experiment(project, write).cases.data, [CHANGE], atol=1e-9)


def test_arrays_take_the_columns_that_tables_do(project):
    def write(name, z):
        np.savez(
            name,
            **pd.concat(table(z).assign(wavelength=w, active=w + S != 690) for w in (690, 830)),
        )
        return f"{name}.npz"

    assert np.isnan(experiment(project, write).cases.data).sum(axis=1).tolist() == [16, 0]


def test_bare_vectors_follow_the_listed_channels(project):
    def write(name, z):
        np.savez(name, data=z[::-1])
        return f"{name}.npz"

    geometry = project.geometry | {"channels": PAIRS[::-1].tolist()}
    data = experiment(project, write, scenario={"geometry": geometry}).cases.data
    np.testing.assert_allclose(data.reshape(2, 64)[:, ::-1].ravel(), CHANGE, atol=1e-9)


def test_a_dead_frame_can_be_left_out(project):
    def write(name, z):
        np.savez(name, data=np.array([z, np.nan * z, z]).reshape(3, 8, 8))
        return f"{name}.npz"

    np.testing.assert_allclose(
        experiment(project, write, frames=[0, 2]).cases.data, [CHANGE] * 2, atol=1e-9
    )
    with pytest.raises(InputError, match="frame 1"):
        experiment(project, write)


def test_a_cut_inside_a_number_is_noticed(project):
    def write(name, z):
        text = table(z).to_csv(index=False).strip()
        Path(f"{name}.csv").write_text(text.rsplit("\n", 6)[0][:-12] if name == "after" else text)
        return f"{name}.csv"

    with pytest.raises(InputError, match=r"after\.csv.*cut short"):
        experiment(project, write)


def test_units_that_would_be_misread_are_refused(project):
    for old, new in (("log_amplitude", "log_amplitude (log10)"), ("phase", "phase [mrad]")):
        with pytest.raises(InputError, match=r"in (log10|mrad)"):
            experiment(project, edited(lambda t, old=old, new=new: t.rename(columns={old: new})))
    with pytest.raises(InputError, match="look like radians"):
        experiment(
            project, csv, BEFORE * np.exp(-2.8j), AFTER * np.exp(-2.8j), phase_unit="degrees"
        )


def test_one_reference_does_not_serve_two_wavelengths(project):
    pd.concat(table(AFTER).assign(wavelength=w) for w in (690, 830)).to_csv("both.csv")
    with pytest.raises(InputError, match="wavelengths"):
        experiment(project, data="both.csv")


def test_simulate_spares_files_that_a_lab_has_filled(project):
    project.run("simulate", project.scenario(), "--out", "lab")
    project.run("simulate", project.scenario(), "--out", "lab")
    Path("lab/data_0.csv").write_text("mine")
    assert "in the way" in project.run(
        "simulate", project.scenario(target=None), "--out", "lab", status=2
    )
    assert Path("lab/data_0.csv").read_text() == "mine"
