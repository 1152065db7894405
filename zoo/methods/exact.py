"""The yardstick: MCMC on the disc prior's own parameters, under the linear model and stated noise.

Where the data are not linear, that posterior is wrong and sure of itself, so it is corrected.
"""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import torch

from zoo.files import replacing
from zoo.identity import digest, fingerprint
from zoo.mcmc.target import MAX_COLUMNS
from zoo.methods.base import Context, Draws, Method, Sampler
from zoo.studies.base import Study
from zoo.studies.discs import DiscStudy
from zoo.types import Array, InputError, option

# Part of the cache's keys. Raise it when the chains change.
VERSION = 1
# The diagnostics need this many draws, however few are asked for.
FEWEST_DRAWS = 256


@dataclass(frozen=True)
class Exact(Method):
    name = "exact"
    only = (DiscStudy, "samples the discs of DOT's prior")
    # Files do not say which physics made them, so they keep the linear model unless they refute it.
    measured_defaults: ClassVar = {"correction": "needed"}
    min_scans: int = option(4096, "The shortest final round of the chains.", ge=128, le=2**24)
    max_scans: int = option(65_536, "The longest, for cases that mix slowly.", ge=128, le=2**24)
    correction: Literal["needed", "always"] = option(
        "always",
        "For the full physics, with `trained_on: nonlinear`: of all cases, or of those that the "
        "linear model does not fit. For measured files the default is `needed`.",
    )

    def check(self, study: Study) -> None:
        super().check(study)
        if study.grid.mask.shape[1] > MAX_COLUMNS:
            raise InputError(f"`exact` takes at most {MAX_COLUMNS} pixels a row; lower `grid`")

    def prepare(self, context: Context) -> Sampler:
        # numba takes a while to import.
        from zoo.mcmc import tempering
        from zoo.mcmc.posterior import DiscPosterior

        study, scans = context.study, (self.min_scans, self.max_scans)
        assert isinstance(study, DiscStudy)
        posterior, threads = DiscPosterior(study, scans), torch.get_num_threads()
        correction = [self.correction] if self.trained_on == "nonlinear" else []

        def run(data: Array, count: int, key: tuple[int | str, ...]) -> Draws:
            result = None
            if not correction:
                result = posterior.linear(data, count, key)
            elif self.correction == "needed":
                result = posterior.linear_if_it_fits(data, count, key)
            corrected = result is None
            result = result or posterior.corrected(data, count, key, context.matrix_problem)
            diagnostics = {
                "r_hat": result.r_hat,
                "converged": float(result.r_hat < tempering.CONVERGED_R_HAT),
                "effective_samples": result.effective_samples,
                "round_trips": result.round_trips,
            }
            if correction:
                diagnostics["corrected"] = float(corrected)
            return Draws(study.grid.to_vectors(result.images), diagnostics=diagnostics)

        def cached(data: Array, count: int, key: tuple[int | str, ...]) -> Draws:
            inputs = [VERSION, scans, count, key, digest(data.astype(np.float32)), *correction]
            name = fingerprint({**study.identity, "inputs": inputs})
            file = context.cache and context.cache / "exact" / f"{name}.npz"
            if file and file.exists():
                with np.load(file) as kept:
                    notes = json.loads(str(kept["diagnostics"]))
                    return Draws(kept["samples"], 0, notes, float(kept["seconds"]) / threads)
            began = time.perf_counter()
            draws = run(data, count, key)
            if file:
                with replacing(file) as draft:
                    notes, seconds = json.dumps(draws.diagnostics), time.perf_counter() - began
                    np.savez_compressed(
                        draft, samples=draws.samples, diagnostics=notes, seconds=seconds
                    )
            return draws

        def sampler(
            data: Array, samples: int, key: tuple[int | str, ...], first: int = 0
        ) -> Iterator[Draws]:
            count = max(FEWEST_DRAWS, -(-samples // 4) * 4)
            chosen = np.arange(samples) * count // samples

            def case(index: int) -> Draws:
                draws = cached(data[index], count, (*key, first + index))
                return Draws(draws.samples[chosen], 0, draws.diagnostics, draws.earlier_seconds)

            return _in_parallel(case, len(data), threads)

        return sampler


def _in_parallel(work: Callable[[int], Draws], count: int, threads: int) -> Iterator[Draws]:
    """The chains release the interpreter's lock, so threads are enough."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, range(count))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
