"""A sweep, end to end: check every value, search, and write the table, the plot and `best.yaml`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import located
from harness.experiment.build import build_experiment
from harness.models import Models
from harness.portable import unpacked
from harness.report.drawing import save, style
from harness.report.plots import sweep_figure
from harness.results.folder import OutputFolder
from harness.results.tables import write_csv
from harness.scenario.load import Scenario, load_scenario
from harness.scenario.parsing import plain
from harness.scenario.sweep import Range, Sweep
from harness.scenario.target import Simulated
from harness.scenario.text import write_yaml
from harness.sweep.cluster import Cluster
from harness.sweep.journal import Journal
from harness.sweep.worker import Job, Trials
from harness.tracking import registry
from harness.tracking.runs import SWEEPS, Run, create_run, ending, reopen_run
from harness.tracking.store import Store
from zoo.device import Device
from zoo.identity import fingerprint
from zoo.types import InputError

TABLE, PLOT, BEST = FILES = ("trials.csv", "sweep.png", "best.yaml")
ALIAS = "sweep-best"
PINS = ("model", "error_model")
CHOOSE_MODELS = {"name", "recipe", "trained_on", *PINS}


def run_sweep(scenario: Scenario, out: Path, device: Device, cluster: Cluster) -> bool:
    """Whether any trial finished."""
    folder, sweep = OutputFolder(out, FILES, "sweep"), scenario.sweep
    assert sweep
    if len(scenario.rows) > 1:
        raise InputError(f"{scenario.source}: method: a sweep tunes one method; remove the others")
    experiment, store = build_experiment(scenario, simulate=False), Store.open()
    scenario, job, models = (
        experiment.scenario,
        cluster.job(experiment),
        Models(experiment, store, device),
    )
    _check_values(scenario, sweep, job)
    models.check_pins()
    if all(map(_only_sampling, sweep.parameters)):
        # Every trial needs the same models, so they are fetched or trained once, with all the cores.
        row = replace(models.context_for(scenario.rows[0])[1], pins=scenario.rows[0].pins)
        scenario = replace(scenario, rows=(row,))
    trials = Trials(job, _trial_values(scenario, sweep), store.uri, store.root)

    with folder.working():
        key = fingerprint({**experiment.study.identity, "sweep": [plain(sweep), trials.values]})
        journal = Journal(folder.work / f"{key}.json")
        if journal.outcomes:
            print(f"Resuming after {len(journal.outcomes)} of {sweep.budget} trials")
        resumed = journal.run_id and reopen_run(store, journal.run_id)
        with ending(resumed or create_run(store, SWEEPS, scenario.name)) as parent:
            journal.run_id = parent.id
            journal.save()
            with cluster.joined():
                # Only now may Ray be imported.
                from harness.sweep.search import search

                search(sweep, trials, cluster, journal, parent)
            found = _conclude(scenario, sweep, journal, folder, parent)
    folder.tidy()
    return found


def _only_sampling(key: str) -> bool:
    first, *rest = key.split(".")
    return first == "samples" or (
        first == "method" and bool(rest) and not CHOOSE_MODELS & set(rest)
    )


def _trial_values(scenario: Scenario, sweep: Sweep) -> dict[str, Any]:
    """Trials get random validation cases of the target's family, or else from the prior."""
    target = scenario.target
    kind = "ood" if isinstance(target, Simulated) and target.kind == "ood" else "in-distribution"
    physics = target.physics if isinstance(target, Simulated) else "nonlinear"
    values = {key: scenario.to_plain()[key] for key in ("method", "samples", "seed", "precision")}
    return values | {
        "target": {"kind": kind, "cases": sweep.cases, "physics": physics, "split": "validation"}
    }


def _check_values(scenario: Scenario, sweep: Sweep, job: Job) -> None:
    """Refuse an unknown key or a value out of bounds before any trial."""
    with unpacked(dict(job.files)) as path:
        for key, values in sweep.parameters.items():
            if isinstance(values, Range):
                ends = (values.low, values.high)
                values = tuple(map(int if values.integer else float, ends))
            for value in values:
                try:
                    load_scenario(path, _trial_values(scenario, sweep) | {key: value})
                except InputError as error:
                    with located(f"{scenario.source}: sweep.parameters"):
                        raise InputError(str(error).removeprefix(f"{path}: ")) from error


def _conclude(
    scenario: Scenario, sweep: Sweep, journal: Journal, folder: OutputFolder, parent: Run
) -> bool:
    points = [sweep.point(outcome.config) for outcome in journal.outcomes]
    rows = [
        point | {"status": o.status} | o.results
        for point, o in zip(points, journal.outcomes, strict=True)
    ]
    table = pd.DataFrame(rows).rename_axis("trial").reset_index()
    if not (table.status == "finished").any():
        parent.failed = True
        print(f"No trial finished. {next((r['failure'] for r in rows if 'failure' in r), '')}")
        return False
    eligible = table.spread_error_ratio.between(*sweep.spread or (0, np.inf))
    if not eligible.any():
        print("No trial's spread over error is within sweep.spread, so that bound is dropped.")
        eligible = table.status == "finished"
    best = int(table[sweep.metric].where(eligible).argmin())
    pins = {key: rows[best][key] for key in PINS if key in rows[best]}
    winner = load_scenario(scenario.to_plain(), points[best])
    winner = replace(winner, rows=(replace(winner.rows[0], pins=pins),))
    (folder.draft / BEST).write_text(write_yaml(winner.to_plain()), encoding="utf-8")
    write_csv(table, folder.draft / TABLE)
    with style():
        save(sweep_figure(sweep, table, best, scenario.name), folder.draft / PLOT)
    folder.publish()

    if "model" in pins:
        print(
            f"The winning model is {pins['model']}, or {registry.promote(parent.store, pins['model'], ALIAS)}"
        )
    parent.log({"best": points[best]}, journal.outcomes[best].results)
    for name in FILES:
        parent.attach(folder.path / name)
    shown = table.sort_values(sweep.metric).drop(columns=[*PINS, "failure"], errors="ignore")
    print(f"\n{shown.to_string(index=False, float_format='{:.4g}'.format, na_rep='-')}")
    print(f"\nTrial {best} wins. Run it with: harness eval {folder.path / BEST}")
    return True
