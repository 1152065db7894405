"""Training until the CRPS is that of the paper's recipe."""

import time
from collections.abc import Iterator
from dataclasses import replace

from harness.bench import Timing
from harness.experiment.build import build_experiment
from harness.scenario.load import load_scenario
from harness.shipped import SCENARIOS
from zoo.device import Device
from zoo.methods import Context
from zoo.methods.ucos import UCoS
from zoo.model import ModelSpec
from zoo.recipe import Recipe
from zoo.scores import pooled_scores
from zoo.timing import PAPER
from zoo.training.estimate import seconds_per_step
from zoo.training.loop import train

# What `harness eval` of that scenario gives the paper's recipe, after an hour's work.
SCENARIO, PAPER_CRPS = "benchmark_paper_recipe", 0.0210
IMAGES = [1000 * 2**doublings for doublings in range(7)]


def time_training(device: Device) -> Iterator[Timing]:
    """Ever longer trainings, each from scratch. The paper's time is that of a few of its steps, scaled."""
    experiment = build_experiment(load_scenario(SCENARIOS / f"{SCENARIO}.yaml"))
    study, cases, settings = experiment.study, experiment.cases, experiment.scenario.settings
    assert cases and cases.truth is not None
    paper = PAPER.recipe.steps * seconds_per_step(PAPER, study, device)
    for images in IMAGES:
        spec, began = ModelSpec("ucos", replace(Recipe(), images=images)), time.perf_counter()
        context = Context(study, device, {spec: train(spec, study, device)})
        seconds = time.perf_counter() - began
        draws = UCoS(recipe=spec.recipe).prepare(context)(cases.data, settings.samples, ("bench",))
        crps = pooled_scores((case.samples for case in draws), cases.truth)["crps"]
        note = f"CRPS {crps:.4f} against {PAPER_CRPS}"
        yield Timing(f"{images:,} images", seconds, "the paper's recipe", paper, note=note)
        if crps <= PAPER_CRPS:
            return
