"""The yardstick: MCMC on the disc prior's own parameters, under the linear model and stated noise."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from zoo.files import replacing
from zoo.identity import digest, fingerprint
from zoo.mcmc.target import MAX_COLUMNS, tabulate
from zoo.methods.base import Context, Draws, Method, Sampler
from zoo.model import ModelSpec
from zoo.streams import generator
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
    min_scans: int = option(4096, "The shortest final round of the chains.", ge=128, le=2**24)
    max_scans: int = option(65_536, "The longest, for cases that mix slowly.", ge=128, le=2**24)

    def needs(self) -> tuple[ModelSpec, ...]:
        return ()

    def check(self, study: Study) -> None:
        super().check(study)
        if study.grid.mask.shape[1] > MAX_COLUMNS:
            raise InputError(f"`exact` takes at most {MAX_COLUMNS} pixels a row; lower `grid`")

    def prepare(self, context: Context) -> Sampler:
        # numba takes a while to import.
        from zoo.mcmc import tempering

        study, scans = context.study, (self.min_scans, self.max_scans)
        assert isinstance(study, DiscStudy)
        threads = torch.get_num_threads()

        @lru_cache(2)
        def tables(live: bytes) -> tuple:
            return tabulate(study.prior, study.problem.restricted(np.frombuffer(live, bool)))

        # Compiling the chains, or loading them, is set-up: it is not to be timed as sampling.
        target, reduce = tables(np.ones(len(study.noise.std), bool).tobytes())
        tempering.sample(target, np.zeros(len(reduce)), 8, (0, 0), generator("compile"))

        def run(data: Array, count: int, key: tuple[int | str, ...]) -> Draws:
            live = np.isfinite(data)
            target, reduce = tables(live.tobytes())
            result = tempering.sample(target, reduce @ data[live], count, scans, generator(*key))
            diagnostics = {
                "r_hat": result.r_hat,
                "converged": float(result.r_hat < tempering.CONVERGED_R_HAT),
                "effective_samples": result.effective_samples,
                "round_trips": result.round_trips,
            }
            return Draws(study.grid.to_vectors(result.images), diagnostics=diagnostics)

        def cached(data: Array, count: int, key: tuple[int | str, ...]) -> Draws:
            inputs = [VERSION, scans, count, key, digest(data.astype(np.float32))]
            name = fingerprint({**study.identity, "inputs": inputs})
            file = context.cache and context.cache / "exact" / f"{name}.npz"
            if file and file.exists():
                with np.load(file) as kept:
                    notes = json.loads(str(kept["diagnostics"]))
                    return Draws(kept["samples"], 0, notes, float(kept["seconds"]) / threads)
            began = time.thread_time()
            draws = run(data, count, key)
            if file:
                with replacing(file) as draft:
                    notes, seconds = json.dumps(draws.diagnostics), time.thread_time() - began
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
