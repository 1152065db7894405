"""A scenario's data, as the files that a lab would have."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import located
from harness.experiment.build import Experiment, build_experiment
from harness.experiment.geometries import build_instrument
from harness.experiment.instrument import Instrument
from harness.report.drawing import save, setup_figure, style
from harness.results.archive import write_archive
from harness.results.folder import OutputFolder
from harness.results.tables import write_csv
from harness.scenario.ct import ParallelBeam, Sinograms
from harness.scenario.load import Scenario
from harness.scenario.target import Measured
from zoo.problems.counts import CountingProblem
from zoo.types import Array, InputError

FILES = ("reference.csv", "data_*.csv", "counts.npy", "truth.npz", "setup.png")


def simulate(scenario: Scenario, out: Path) -> list[str]:
    """Write the background's data without noise and, for each case, those plus its noisy change."""
    folder = OutputFolder(out, FILES, "simulate")
    with located(scenario.source):
        if isinstance(scenario.target, Measured | Sinograms):
            raise InputError("target: measured data cannot be simulated; remove the target")
        if isinstance(scenario.geometry, ParallelBeam) and not scenario.target:
            raise InputError("target: is missing; a sinogram needs one")
    experiment = build_experiment(scenario) if scenario.target else None
    instrument = experiment.instrument if experiment else None
    if not (experiment or isinstance(scenario.geometry, ParallelBeam)):
        with located(scenario.source):
            instrument = build_instrument(scenario.geometry)
    with folder.working():
        data = _write_cases(experiment, folder.draft) if experiment else np.zeros(0)
        if instrument:
            _write_readings(instrument, data, scenario.name, folder.draft)
        names = sorted(file.name for file in folder.draft.iterdir())
        folder.publish()
    folder.tidy()
    return names


def _write_cases(experiment: Experiment, folder: Path) -> Array:
    """The truth and, in CT, the counts. Returns the data."""
    cases, study, grid = experiment.cases, experiment.study, experiment.study.grid
    assert cases and cases.truth is not None
    arrays = {"x_mm": grid.x_mm, "y_mm": grid.y_mm, "mask": grid.mask}
    write_archive(
        folder / "truth.npz", arrays | {"truth": grid.to_images(cases.truth * study.scale)}
    )
    if isinstance(problem := study.problem, CountingProblem):
        counts = problem.to_counts(cases.data).round().astype(np.int64)
        np.save(folder / "counts.npy", counts.reshape(-1, *problem.beam.shape))
    return cases.data


def _write_readings(instrument: Instrument, data: Array, title: str, folder: Path) -> None:
    setup, pairs = instrument.setup, instrument.pairs
    # A Jacobian knows only changes, so its background reads 1.
    reference = setup.reference() if setup else np.ones(len(pairs), complex)
    _write(folder / "reference.csv", pairs, reference)
    for index, row in enumerate(data):
        change = row.reshape(-1, len(pairs)).T @ [1, 1j][: 1 + instrument.has_phase]
        name = f"data_{index:0{len(str(len(data) - 1))}}.csv"
        _write(folder / name, pairs, reference * np.exp(change))
    if setup:
        optodes, outline = setup.optodes, setup.body.mesh.boundary
        with style():
            figure = setup_figure(optodes.sources, optodes.detectors, outline, pairs, title)
            save(figure, folder / "setup.png")


def _write(path: Path, pairs: Array, readings: Array) -> None:
    columns = {"source": pairs[:, 0], "detector": pairs[:, 1]}
    columns |= {"log_amplitude": np.log(np.abs(readings)), "phase": np.angle(readings)}
    write_csv(pd.DataFrame(columns), path)
