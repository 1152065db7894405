"""How time and memory grow with the pixels, the optodes, the cases and the samples."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.bench import Timing
from harness.bench.process import run_python
from harness.bench.samplers import LIMITED
from harness.experiment.build import build_experiment
from harness.scenario.load import load_scenario
from harness.scenario.text import write_yaml
from zoo.denoisers import new_network
from zoo.device import Device
from zoo.methods import Context
from zoo.methods.ucos import UCoS
from zoo.model import Model, ModelSpec, pack
from zoo.recipe import RECIPES
from zoo.timing import sampling_seconds

SAMPLES = 100
PROBLEMS: dict[str, dict[str, Any]] = {
    **{f"{size}² pixels": {"geometry": "limited", "grid": size} for size in (16, 32, 64, 128)},
    **{
        f"{count} + {count} optodes": {
            "geometry": {"radius_mm": 25, "sources": count, "detectors": count}
        }
        for count in (8, 16, 32, 64)
    },
}
# Cases and samples.
LOADS = ((1, 10), (100, 10), (1000, 10), (1, 1000), (1, 10_000))


def time_growth(device: Device) -> Iterator[Timing]:
    where = device.where.type
    with TemporaryDirectory() as name:
        folder = Path(name)
        for job in PROBLEMS:
            _, megabytes, lines = run_python(folder, "-m", __name__, job, where)
            setup, sampling = json.loads(lines[-1])
            yield Timing(f"{job}: set-up", setup, megabytes=megabytes)
            yield Timing(f"{job}: {SAMPLES} samples", sampling)
        (folder / "load.yaml").write_text(write_yaml(LIMITED))
        run_python(folder, "-m", "harness", "train", "load.yaml")
        for cases, samples in LOADS:
            line = f"eval load.yaml --set target.cases={cases} --set samples={samples} --device {where}"
            seconds, megabytes, _ = run_python(folder, "-m", "harness", *line.split())
            yield Timing(
                f"eval of {cases:,} cases × {samples:,} samples", seconds, megabytes=megabytes
            )


def _untrained_ucos(values: dict[str, Any], device: Device) -> tuple[float, float]:
    """Seconds of set-up, from the mesh on, and of sampling. Speed does not depend on the weights."""
    began, spec = time.perf_counter(), ModelSpec("ucos", RECIPES["thorough"])
    study = build_experiment(load_scenario(values, required=())).study
    model = Model(spec.identity(study), pack(new_network(spec, study, device)), {})
    sampler = UCoS(recipe=spec.recipe).prepare(Context(study, device, {spec: model}))
    data = study.problem.project(study.prior.moments.mean[None])
    return time.perf_counter() - began, sampling_seconds(sampler, data, SAMPLES)


if __name__ == "__main__":
    print(
        json.dumps(
            _untrained_ucos(
                PROBLEMS[sys.argv[1]], Device.choose("cuda" if sys.argv[2] == "cuda" else "cpu")
            )
        )
    )
