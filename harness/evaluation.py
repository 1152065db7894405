"""An evaluation, end to end: scenario → cases → models → samples → tables and report → MLflow."""

import errno
import platform
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.experiment.build import Experiment, build_experiment
from harness.models import Models
from harness.plugins import load_plugins
from harness.report import terminal
from harness.report.build import REPORT_FILES, write_report
from harness.results.archive import write_archive
from harness.results.folder import OutputFolder
from harness.results.stored import SAMPLES, SCENARIO, SCENE, MethodRecord, RunRecord, Scene, Stored
from harness.sampling import Prepare, prepare_here, sample_method
from harness.scenario.load import load_scenario
from harness.scenario.methods import Row
from harness.scenario.parsing import plain
from harness.scenario.text import write_yaml
from harness.scene import set_scene
from harness.tracking.evaluations import log_evaluation
from harness.tracking.runs import EVALUATIONS, create_run, ending
from harness.tracking.store import FAULTS, Store
from zoo.device import Device, DeviceName
from zoo.identity import digest, fingerprint
from zoo.model import ModelSpec
from zoo.types import Array

FILES = (SAMPLES, SCENE, SCENARIO, *REPORT_FILES)
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True, eq=False)
class Result:
    """`summary` and `cases` are the folder's tables of those names. `failures` are by label.

    `arrays` are those of `samples.npz`, each read when it is asked for. The file is held open, so
    they stay this run's when a later one replaces the folder's.
    """

    folder: Path
    summary: pd.DataFrame
    cases: pd.DataFrame
    failures: dict[str, str]
    arrays: Mapping[str, Array]


def evaluate(
    scenario: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    device: DeviceName = "auto",
) -> Result:
    """Do what `harness eval` does. Bad input raises `InputError`; a failed method does not raise.

    Args:
        scenario: A YAML file, or its keys as a mapping.
        out: The results folder; by default `results/<the scenario's name>`.
        overrides: Values by dotted key, as with `--set`.
    """
    load_plugins()
    loaded = load_scenario(scenario, overrides)
    chosen = Device.choose(device, loaded.settings.precision)
    folder = OutputFolder(Path(out or Path("results", loaded.name)), FILES)
    return run_evaluation(build_experiment(loaded), folder, chosen)


def run_evaluation(
    experiment: Experiment, folder: OutputFolder, device: Device, prepare: Prepare = prepare_here
) -> Result:
    scenario, cases, store = experiment.scenario, experiment.cases, Store.open()
    assert cases is not None
    models = Models(experiment, store, device)
    models.check_pins()
    with ending(create_run(store, EVALUATIONS, scenario.name)) as parent:
        with folder.working():
            error = None
            if any(
                row.method.trained_on == "nonlinear" and row.method.needs() for row in scenario.rows
            ):
                error = models.get(ModelSpec("error")).model.error_factor
            scene, checked = set_scene(experiment, cases, error, store.cache)
            print(terminal.fit_check(cases.origin, checked))

            outcomes = [
                _run_method(row, models, scene, folder.work, prepare) for row in scenario.rows
            ]
            resolved = replace(scenario, rows=tuple(row for row, _, _ in outcomes)).to_plain()
            record = RunRecord(
                scenario.name,
                cases.origin,
                _cases_id(experiment, resolved),
                scenario.settings.samples,
                scenario.settings.threshold,
                experiment.study.channels,
                checked,
                tuple(method for _, method, _ in outcomes),
                _provenance(device, parent.id),
                cases.linear,
            )
            files = {method.label: file for _, method, file in outcomes if file}
            _store(folder.draft, record, scene, resolved, files)
            stored = Stored(folder.draft, record, scene)
            tables = write_report(stored, folder.draft)
            if files or not folder.holds_results:
                folder.publish()
                stored = Stored.open(folder.path)
                print(terminal.results(stored, tables.summary))
            else:
                print(
                    *terminal.failures(record),
                    f"The earlier results stay in {folder.path}",
                    sep="\n",
                )
            arrays = np.load(stored.folder / SAMPLES)
            log_evaluation(parent, stored, resolved, tables.summary)
        folder.tidy()
    failures = {method.label: method.failure for method in record.methods if method.failure}
    return Result(folder.path, tables.summary, tables.cases, failures, arrays)


def _run_method(
    row: Row, models: Models, scene: Scene, work: Path, prepare: Prepare
) -> tuple[Row, MethodRecord, Path | None]:
    """The row with its models pinned, its record, and its samples unless it failed."""
    experiment = models.experiment
    try:
        context, row = models.context_for(row)
        print(f"Sampling with {row.label}")
        return row, *sample_method(row, context, scene, experiment.scenario.settings, work, prepare)
    except Exception as error:
        # These are no fault of the method's, and must not replace earlier results with a failure.
        if isinstance(error, FAULTS) or getattr(error, "errno", None) in DISK_FULL:
            raise
        reason = f"{type(error).__name__}: {error}"
        return row, MethodRecord(row.label, row.method.name, failure=reason), None


def _store(
    draft: Path, record: RunRecord, scene: Scene, scenario: dict[str, Any], samples: dict[str, Path]
) -> None:
    arrays: dict[str, Array | Path] = {"x_mm": scene.x_mm, "y_mm": scene.y_mm, "mask": scene.mask}
    if scene.truth.size:
        arrays["truth"] = scene.physical(scene.truth)
    write_archive(draft / SAMPLES, arrays | samples)
    (draft / SCENARIO).write_text(write_yaml(scenario), encoding="utf-8")
    scene.save(draft)
    record.save(draft)


def _cases_id(experiment: Experiment, scenario: dict[str, Any]) -> str:
    cases = experiment.cases
    assert cases is not None
    # Simulated data differ in their last digits between machines, so they go by what made them.
    source = digest(cases.data) if cases.truth is None else [scenario["target"], scenario["seed"]]
    if cases.truth is not None and (
        "images" in scenario["target"] or scenario["prior"].get("images")
    ):
        source = [digest(cases.truth), scenario["seed"]]
    return fingerprint({**plain(experiment.study.identity), "cases": source})


def _provenance(device: Device, run_id: str) -> dict[str, str]:
    return {
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "device": device.description,
        "MLflow run": run_id,
        "Python": platform.python_version(),
        **{name: version(name) for name in ("posterior-zoo", "torch", "neuraloperator", "numpy")},
    }
