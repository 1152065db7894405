"""The real command, with real training and a real MLflow store."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import ROOT, TINY_RECIPE

import harness
from harness.tracking.store import Store
from zoo.methods import METHODS

UCOS = {"name": "ucos", "recipe": TINY_RECIPE}
OUT = Path("results/small")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_main_job_trains_then_fetches_then_repeats(project):
    methods = [
        UCOS,
        {"name": "regularized-ucos", "recipe": TINY_RECIPE},
        {"name": "dps", "recipe": TINY_RECIPE, "steps": 4},
        "gaussian",
    ]
    target = {"kind": "in-distribution", "physics": "linear", "cases": 2}
    printed = project.run("eval", project.scenario(method=methods, target=target))
    assert printed.count("Training the") == 2
    assert "spread/error" in printed

    labels = ["ucos", "regularized-ucos", "dps", "gaussian"]
    summary, arrays = pd.read_csv(OUT / "summary.csv"), dict(np.load(OUT / "samples.npz"))
    assert summary.method.tolist() == labels
    assert summary.network_calls.tolist() == [8, 16, 4, 0]
    assert len(pd.read_csv(OUT / "cases.csv")) == 8
    assert arrays["ucos"].shape == (2, 6, 2, 8, 8)
    assert not arrays["ucos"][..., ~arrays["mask"]].any()
    errors = (arrays["gaussian"].mean(axis=1) - arrays["truth"])[..., arrays["mask"]] / [
        [0.02],
        [2],
    ]
    assert summary.rmse[3] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)
    np.testing.assert_allclose(
        np.load(OUT / "maps.npz")["mean:dps"], arrays["dps"].mean(axis=1), atol=1e-6
    )

    parent, *children = project.runs("evaluations")
    assert [run.info.run_name for run in children] == labels
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert children[0].data.metrics["crps"] == pytest.approx(summary.crps[0])
    training = project.runs("models")[0]
    assert len(Store.open().client.get_metric_history(training.info.run_id, "loss")) == 20
    assert "validation_crps" in training.data.metrics

    assert "model: models:/ucos-disc-linear-" in (OUT / "scenario.yaml").read_text()
    assert "Training" not in project.run("eval", OUT / "scenario.yaml", "--out", "again")
    np.testing.assert_equal(dict(np.load("again/samples.npz")), arrays)

    printed = project.run("eval", project.scenario(method=["gaussian", UCOS], target=target))
    assert "Fetched models:/ucos" in printed
    np.testing.assert_array_equal(np.load(OUT / "samples.npz")["ucos"], arrays["ucos"])
    assert not list(OUT.glob("figures/*dps*"))

    printed = project.run("eval", "again/scenario.yaml", "--set", "noise.phase=0.01", status=2)
    assert "was trained for another problem (noise.phase is 0.005 there and 0.01 here)" in printed
    printed = project.run("train", "small.yaml", "--set", "noise.phase=0.01")
    assert "no model fits" in printed
    assert "noise.phase is 0.005 there and 0.01 here" in printed


def test_the_shipped_model_beats_the_gaussian_with_honest_error_bars(project):
    target = {"kind": "in-distribution", "physics": "linear", "cases": 100}
    result = harness.evaluate(
        {"geometry": "limited", "target": target, "method": ["ucos", "gaussian"], "samples": 4}
    )
    ucos, gaussian = result.summary.itertuples()
    assert "Training" not in project.capsys.readouterr().out
    assert ucos.crps < 0.33 * gaussian.crps
    assert 0.85 < ucos.spread_error_ratio < 1.15
    assert result.arrays["ucos"].shape == (100, 4, 2, 32, 32)


def test_the_simulated_phantoms_tubes_are_found(project):
    project.run(
        "eval", ROOT / "scenarios/phantom.yaml", "--set", "method=ucos", "--set", "samples=30"
    )
    assert pd.read_csv("results/phantom/inclusions.csv").localisation_error_mm.max() < 3
    assert "SIMULATED" in Path("results/phantom/report.html").read_text()


def test_bad_input_leaves_earlier_results_whole(project):
    scenario = project.scenario()
    project.run("eval", scenario)
    before = contents(OUT)
    assert "noise.phase" in project.run("eval", scenario, "--set", "noise.phase=-1", status=2)
    assert "absent.yaml" in project.run("eval", scenario, "absent.yaml", status=2)
    assert "over the limit" in project.run(
        "eval", scenario, "--set", "samples=20000", "--set", "target.cases=9000", status=2
    )
    if not torch.cuda.is_available():
        assert "--device cpu" in project.run("eval", scenario, "--device", "cuda", status=2)
    assert contents(OUT) == before
    assert len(project.runs("evaluations")) == 2


def test_a_users_files_in_the_folder_are_never_touched(project):
    for name, text in (("figures", "mine"), ("run.json", '{"files": 3}')):
        (folder := Path(f"with {name}")).mkdir()
        (folder / name).write_text(text)
        assert "is in the way" in project.run("eval", project.scenario(), "--out", folder, status=2)
    Path("out/figures").mkdir(parents=True)
    for name in ("notes.txt", "figures/mine.png", "summary.csv"):
        Path("out", name).write_text("mine")
    assert "summary.csv is in the way" in project.run(
        "eval", project.scenario(), "--out", "out", status=2
    )
    Path("out/summary.csv").rename("out/my summary.csv")
    project.run("eval", "small.yaml", "--out", "out")
    project.run("report", "out")
    assert list(contents(Path("out")).values()).count(b"mine") == 3


def test_a_failed_method_spares_the_others(project):
    wild = {"name": "dps", "recipe": TINY_RECIPE, "steps": 4, "rho": 1e12}
    printed = project.run("eval", project.scenario(method=[wild, "gaussian"]), status=1)
    assert "FAILED: dps: Diverged" in printed
    summary = pd.read_csv(OUT / "summary.csv")
    assert summary.status.tolist() == ["failed", "ok"]
    assert "diverged" in summary.note[0]
    assert "dps" not in np.load(OUT / "samples.npz")
    assert [run.info.status for run in project.runs("evaluations")] == [
        "FAILED",
        "FAILED",
        "FINISHED",
    ]
    before = contents(OUT)
    assert "earlier results stay" in project.run("eval", project.scenario(method=wild), status=1)
    assert contents(OUT) == before
    project.run("eval", "small.yaml", "--out", "new", status=1)
    assert "dps failed" in Path("new/report.html").read_text()


def test_a_result_keeps_its_own_arrays_when_the_folder_is_written_again(project):
    first, second = (harness.evaluate(project.scenario(samples=count)) for count in (3, 5))
    assert first.folder == second.folder
    assert [result.arrays["gaussian"].shape[1] for result in (first, second)] == [3, 5]


def test_an_interrupted_run_keeps_finished_methods(project, monkeypatch):
    scenario = project.scenario(
        method=["gaussian", {"name": "gaussian", "label": "wide", "prior_std": 1}]
    )
    prepare, prepared = METHODS["gaussian"].prepare, []

    def interrupted_once(self, context):
        prepared.append(self.prior_std)
        if prepared == [0.1, 1]:
            raise KeyboardInterrupt
        return prepare(self, context)

    monkeypatch.setattr(METHODS["gaussian"], "prepare", interrupted_once)
    project.run("eval", scenario, status=130)
    assert project.runs("evaluations")[0].info.status == "KILLED"
    project.run("eval", scenario)
    assert prepared == [0.1, 1, 1]
    assert pd.read_csv(OUT / "summary.csv").status.tolist() == ["ok", "ok"]


def test_runs_go_where_the_variable_points(project, monkeypatch):
    shutil.move("mlruns/mlflow.db", "elsewhere.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('elsewhere.db').resolve()}")
    project.run("eval", project.scenario())
    assert len(project.runs("evaluations")) == 2
    assert not Path("mlruns/mlflow.db").exists()


def test_a_plug_in_adds_a_method_and_a_network(project):
    shallow = {"name": "ucos", "recipe": TINY_RECIPE | {"network": "shallow"}}
    scenario = project.scenario(
        method=[{"name": "tikhonov", "prior_std": 0.2}, shallow], samples=200
    )
    assert "'tikhonov' is unknown" in project.run("eval", scenario, status=2)
    project.run("eval", scenario, "--plugin", ROOT / "examples/my_method.py")
    summary = pd.read_csv(OUT / "summary.csv")
    assert summary.status.tolist() == ["ok", "ok"]
    assert summary.misfit[0] == pytest.approx(1, abs=0.25)


def test_listed_shapes_become_the_truth(project):
    disc = {"shape": "disc", "centre_mm": [-9, 9], "radius_mm": 2, "scattering": 0.5}
    project.run(
        "eval", project.scenario(target={"kind": "shapes", "shapes": [disc], "physics": "linear"})
    )
    arrays = np.load(OUT / "samples.npz")
    ((_, channel, row, column),) = np.argwhere(arrays["truth"])
    assert (channel, arrays["truth"].max()) == (1, 0.5)
    assert (arrays["x_mm"][column], arrays["y_mm"][row]) == pytest.approx((-9.375, 9.375))


def test_bench_compares_with_the_papers_network(project):
    project.run(
        "bench", project.scenario(method={"name": "dps", "steps": 3, "recipe": TINY_RECIPE})
    )
    (row,) = pd.read_csv("results/bench/bench.csv").itertuples()
    assert (row.job, row.against) == ("disc: 6 of dps", "the paper's recipe")
    assert row.times_as_fast > 0
    assert row.note.endswith("times its networks' time")


def test_help_imports_nothing_heavy():
    script = "import sys, harness.cli as cli; cli.parser().format_help(); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT, check=True
    )
    assert not {"numpy", "torch", "mlflow", "pandas"} & set(run.stdout.split())
