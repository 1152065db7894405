"""Times of sampling and training. Compare only times from one run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from zoo.denoisers import new_network
from zoo.device import Device
from zoo.diffusion.paper import PaperUCoS
from zoo.methods import Sampler
from zoo.model import ModelSpec
from zoo.recipe import RECIPES
from zoo.studies.base import Study
from zoo.types import Array

REPEATS, LONG_SECONDS = 5, 2.0
PAPER = ModelSpec("ucos", RECIPES["paper"])
# The paper's network gets whichever of these batches suits it best.
BATCHES = (4, 16, 50, 100)


def quickest(work: Callable[[], object]) -> float:
    """Seconds of the best of a few runs. Long work is not repeated."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < LONG_SECONDS:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def sampling_seconds(sampler: Sampler, data: Array, samples: int) -> float:
    """For data [cases, m]. Every run has a new key, so that no cache answers."""
    return quickest(lambda: list(sampler(data, samples, ("timing", time.time_ns()))))


@torch.no_grad()
def paper_seconds_per_sample(study: Study, device: Device) -> float:
    """Of the network calls alone, whose speed does not depend on the weights."""
    network = new_network(PAPER, study, device).eval()

    def call(images: Tensor) -> float:
        return network(images, images[:, :1]).sum().item()

    batches = (torch.randn(size, len(study.scale), device=device.where) for size in BATCHES)
    return PaperUCoS.STEPS * min(quickest(partial(call, x)) / len(x) for x in batches)


@dataclass
class Clock:
    """Seconds in all, and those within networks."""

    whole: float = 0.0
    networks: float = 0.0


@contextmanager
def network_clock() -> Iterator[Clock]:
    """Times every network's forward and backward passes. A GPU's would need synchronising."""
    clock, depth = Clock(), 0

    def start(_: object = None) -> None:
        clock.networks -= time.perf_counter()

    def stop(_: object = None) -> None:
        clock.networks += time.perf_counter()

    def enter(module: nn.Module, inputs: Any) -> None:
        nonlocal depth
        if (depth := depth + 1) == 1:
            start()

    def leave(module: nn.Module, inputs: Any, output: Tensor) -> None:
        nonlocal depth
        if (depth := depth - 1) == 0:
            stop()
            if output.requires_grad and inputs[0].requires_grad:
                output.register_hook(start)
                inputs[0].register_hook(stop)

    with register_module_forward_pre_hook(enter), register_module_forward_hook(leave):
        began = time.perf_counter()
        yield clock
        clock.whole = time.perf_counter() - began
