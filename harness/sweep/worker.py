"""What runs in Ray's workers. They get all their files with the job, and keep what is costly."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from harness.experiment.build import Experiment
from harness.models import Models
from harness.plugins import load_plugins
from harness.portable import problem_files, rebuild
from harness.sampling import Meter
from harness.scenario.methods import parse_methods
from harness.scenario.overrides import assign
from harness.tracking.store import Store
from zoo.device import Device, Precision
from zoo.methods import Context, Draws, Sampler
from zoo.model import Model, ModelSpec
from zoo.scores import pooled_scores
from zoo.training.loop import Report
from zoo.types import InputError


@dataclass(frozen=True)
class Job:
    """A problem's files, and plug-ins as (name, source); a module's source is empty."""

    files: tuple[tuple[str, bytes], ...]
    instrument: str
    plugins: tuple[tuple[str, bytes], ...]
    threads: int
    cuda: bool
    precision: Precision

    @classmethod
    def of(
        cls, experiment: Experiment, plugins: tuple[str, ...], threads: int, *, cuda: bool
    ) -> "Job":
        sources = tuple(
            (Path(p).name, Path(p).read_bytes()) if p.endswith(".py") else (p, b"") for p in plugins
        )
        files, precision = (
            tuple(problem_files(experiment).items()),
            experiment.scenario.settings.precision,
        )
        return cls(files, experiment.name, sources, threads, cuda, precision)

    def device(self, precision: Precision | None = None) -> Device:
        """Make this process ready for the job."""
        # An inherited OMP_NUM_THREADS would win over Ray's.
        torch.set_num_threads(self.threads)
        _load(self.plugins)
        return Device.choose("cuda" if self.cuda else "cpu", precision or self.precision)


@cache
def _scratch() -> TemporaryDirectory:
    return TemporaryDirectory()


@cache
def _load(plugins: tuple[tuple[str, bytes], ...]) -> None:
    folder = Path(_scratch().name)
    for name, source in plugins:
        if source:
            (folder / name).write_bytes(source)
    load_plugins(str(folder / name) if source else name for name, source in plugins)


@lru_cache(2)
def _experiment(job: Job, overrides: str) -> Experiment:
    return rebuild(dict(job.files), json.loads(overrides), job.instrument)


_samplers: dict[tuple[Job, str], Sampler] = {}


def sample_cases(
    job: Job, row: dict[str, Any], models: Mapping[ModelSpec, Model], request: tuple
) -> list[Draws]:
    """Part of an evaluation. `request` has the sampler's arguments."""
    if (key := (job, json.dumps(row))) not in _samplers:
        context = Context(_experiment(job, "{}").study, job.device(), models)
        _samplers.clear()
        _samplers[key] = parse_methods(row, "linear")[0].method.prepare(context)
    return list(_samplers[key](*request))


@dataclass(frozen=True)
class Trials:
    """What a sweep's trials share. `values` are the scenario's keys beside the job's problem."""

    job: Job
    values: dict[str, Any]
    store_uri: str
    store_root: Path

    def run(self, point: Mapping[str, Any], report: Report) -> dict[str, Any]:
        """The scores of the scenario with the values of `point`, on the validation cases."""
        began, values = time.perf_counter(), json.loads(json.dumps(self.values))
        problem = {key: v for key, v in point.items() if key.split(".")[0] not in values}
        for key in point.keys() - problem.keys():
            assign(values, key, point[key])
        device = self.job.device(values["precision"])
        (row,) = parse_methods(values["method"], "linear")
        # Another prior is another model of the same cases, so they are drawn without that change.
        cases = {"target": values["target"], "seed": values["seed"]}
        cases |= {key: value for key, value in problem.items() if not key.startswith("prior")}
        source = experiment = _experiment(self.job, json.dumps(cases))
        if any(key.startswith("prior") for key in problem):
            experiment = _experiment(self.job, json.dumps(problem))
        assert source.cases and source.cases.truth is not None

        context, row = Models(experiment, self._store(), device, report).context_for(row)
        sampler, rescale = row.method.prepare(context), experiment.study.scale / source.study.scale
        meter = Meter()
        draws = meter.watch(
            sampler(source.cases.data, values["samples"], (values["seed"], row.label))
        )
        scores = pooled_scores((x * rescale.astype(np.float32) for x in draws), source.cases.truth)
        return {
            **scores,
            "sampling_seconds": meter.seconds,
            "seconds": time.perf_counter() - began,
            **row.pins,
        }

    def _store(self) -> Store:
        if self.store_root.is_dir():
            return Store.connect(self.store_uri, self.store_root)
        if not self.store_uri.startswith("http"):
            raise InputError("a worker cannot see mlruns/; point MLFLOW_TRACKING_URI at a server")
        return Store.connect(self.store_uri, Path(_scratch().name))
