"""Denoising score matching (Eq. 12 and Algorithm 1)."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from tqdm import tqdm

from zoo.denoisers import untrained
from zoo.device import Device
from zoo.identity import fingerprint
from zoo.model import ERROR_FACTOR, Model, ModelSpec, pack
from zoo.streams import generator
from zoo.studies.base import Study
from zoo.training import checkpoint
from zoo.training.examples import ERROR_PAIRS, Pairs
from zoo.training.objective import VALIDATION_IMAGES, Objective
from zoo.training.optimisers import learning_rate, optimisers
from zoo.types import Array, Diverged

REPORTS = 40
CHECKPOINT_SECONDS = 15.0
# Nonlinear pairs are few enough to be memorised. So this first share of the training has fresh
# images, with a Gaussian in place of their linearisation error.
FRESH_SHARE = 0.3

Report = Callable[[dict[str, float]], None]


def train(
    spec: ModelSpec,
    study: Study,
    device: Device,
    cache: Path | None = None,
    report: Report = lambda row: None,
) -> Model:
    """Make the model that `spec` names.

    Args:
        cache: A folder for simulated pairs and checkpoints. With it, a stopped training resumes,
            and ends with the weights that it would have had.
        report: Called with each row of the loss curves, from the first one.
    """
    identity = spec.identity(study)
    pair_cache = cache and cache / "pairs"
    if spec.kind == "error":
        pairs = Pairs.draw(study, ERROR_PAIRS, 0, nonlinear=True, cache=pair_cache)
        return Model(identity, _stored(pairs.error_factor(study)), {"pairs": ERROR_PAIRS})

    trainer = Trainer(spec, study, device, pair_cache)
    file = cache and checkpoint.path_of(cache, fingerprint(identity))
    # Between numpy's small products its idle threads spin, and would take torch's cores.
    with threadpool_limits(1, "blas"):
        progress = trainer.run(file, report)
    card = {
        "processor_seconds": round(progress.seconds),
        "device": device.where.type,
        "threads": torch.get_num_threads(),
        "validation_loss": progress.history[-1]["validation_loss"],
    }
    return Model(identity, pack(trainer.denoiser.network) | _stored(trainer.error), card)


def _stored(error: Array | None) -> dict[str, Tensor]:
    return {} if error is None else {ERROR_FACTOR: torch.tensor(error).float().contiguous()}


class Trainer:
    """Each step's randomness comes from the step's number, so there is no generator to save."""

    def __init__(self, spec: ModelSpec, study: Study, device: Device, cache: Path | None) -> None:
        self.study, self.device, self.recipe = study, device, spec.recipe
        self.paper = spec.recipe.formulation == "paper"
        nonlinear = spec.trained_on == "nonlinear"
        self.pairs = self.error = None
        if nonlinear or self.paper:
            count, seed = spec.recipe.pairs, spec.recipe.seed
            self.pairs = Pairs.draw(study, count, seed, nonlinear=nonlinear, cache=cache)
            self.error = self.pairs.error_factor(study)
        self.validation = Pairs.draw(
            study, VALIDATION_IMAGES, "validation", nonlinear=nonlinear, cache=cache
        )
        self.denoiser = untrained(spec, study, self.error, device)
        self.objective = Objective(spec, study, self.denoiser)
        self.optimisers = optimisers(self.denoiser.network, spec.recipe)

    def run(self, file: Path | None, report: Report) -> checkpoint.Progress:
        network, recipe = self.denoiser.network, self.recipe
        progress = checkpoint.Progress()
        if file and file.exists():
            progress = checkpoint.restore(file, network, self.optimisers)
            tqdm.write(f"Resuming at {progress.step / recipe.steps:.0%} of the training.")
        for row in progress.history:
            report(row)
        losses, saved = [], time.perf_counter()
        steps = range(progress.step, recipe.steps)
        bar = tqdm(steps, "Training", recipe.steps, False, initial=progress.step, mininterval=2)
        for step in bar:
            began = time.process_time()
            losses.append(self.step(step))
            progress.step = step + 1
            last = progress.step == recipe.steps
            if last or progress.step % math.ceil(recipe.steps / REPORTS) == 0:
                progress.history.append(row := self._assess(progress.step, losses))
                bar.set_postfix(validation_loss=row["validation_loss"], refresh=False)
                report(row)
                losses = []
            progress.seconds += time.process_time() - began
            if file and (last or time.perf_counter() - saved > CHECKPOINT_SECONDS):
                checkpoint.save(file, network, self.optimisers, progress)
                saved = time.perf_counter()
        return progress

    def step(self, step: int) -> Tensor:
        network, recipe = self.denoiser.network, self.recipe
        rng = generator("training", recipe.seed, step)
        if self.pairs and (self.paper or step >= FRESH_SHARE * recipe.steps):
            loss = self.objective.loss(self.pairs.at(self._rows(step)), rng)
        else:
            images = self.study.prior.sample(recipe.batch, rng)
            loss = self.objective.loss(Pairs(images, self._gaussian_error(recipe.batch, rng)), rng)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate(recipe, step)
            optimiser.step()
        return loss.detach()

    def _rows(self, step: int) -> Array:
        """The step's stored images: every epoch passes over all of them, in a new order."""
        recipe = self.recipe
        epoch, place = divmod(step, max(recipe.pairs // recipe.batch, 1))
        order = generator("epoch", recipe.seed, epoch).permutation(recipe.pairs)
        return order[place * recipe.batch :][: recipe.batch]

    def _gaussian_error(self, count: int, rng: np.random.Generator) -> Array | None:
        if self.error is None:
            return None
        return rng.standard_normal((count, self.error.shape[1])) @ self.error.T

    def _assess(self, steps: int, losses: list[Tensor]) -> dict[str, float]:
        loss = torch.stack(losses).mean().item()
        if not math.isfinite(loss):
            raise Diverged(f"training diverged by step {steps}; lower recipe.learning_rate")
        images = steps * self.recipe.batch
        return {
            "images": images,
            "loss": loss,
            "validation_loss": self.objective.validation_loss(self.validation),
        }
