"""Running one method on all the cases, into a file."""

import hashlib
import inspect
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from harness.results.archive import write_rows
from harness.results.stored import MethodRecord, Scene
from harness.scenario.methods import Row
from harness.scenario.parsing import parse, plain
from harness.scenario.settings import Settings
from zoo.files import replacing
from zoo.identity import digest, fingerprint
from zoo.methods import Context, Draws, Sampler
from zoo.types import Array, Diverged

# In rescaled units, where the prior's values stay within ½. Samples beyond it have diverged.
LARGEST = 100.0


# Makes a row's sampler: in this process, or on a cluster.
Prepare = Callable[[Row, Context], Sampler]


def prepare_here(row: Row, context: Context) -> Sampler:
    return row.method.prepare(context)


@dataclass
class Meter:
    """What a sampler's cases have cost and reported so far."""

    seconds: float = 0.0
    network_calls: float = 0.0
    diagnostics: list[dict[str, float]] = field(default_factory=list)

    def watch(self, draws: Iterable[Draws]) -> Iterator[Array]:
        """Each case's samples. The time that the consumer takes is not counted."""
        began = time.perf_counter()
        for case in draws:
            self.seconds += time.perf_counter() - began + case.earlier_seconds
            if not np.abs(case.samples).max() < LARGEST:
                raise Diverged(f"the samples of case {len(self.diagnostics)} diverged")
            self.network_calls += case.network_calls
            self.diagnostics.append(
                {k: float(v) for k, v in case.diagnostics.items() if np.isfinite(v)}
            )
            yield case.samples
            began = time.perf_counter()


def sample_method(
    row: Row, context: Context, scene: Scene, settings: Settings, work: Path, prepare: Prepare
) -> tuple[MethodRecord, Path]:
    """The record, and an `.npy` of images in physical units. One that is in `work` is not redone."""
    inputs = [
        row.to_plain(),
        plain(settings),
        digest(scene.data),
        str(context.device),
        _source(row),
    ]
    file = work / f"{fingerprint({**context.study.identity, 'inputs': inputs})}.npy"
    if (done := file.with_suffix(".json")).exists():
        print(f"Keeping the samples of {row.label} from the interrupted run")
        return parse(MethodRecord, json.loads(done.read_bytes()), ""), file

    sampler, cases, meter = prepare(row, context), len(scene.data), Meter()
    draws = meter.watch(sampler(scene.data, settings.samples, (settings.seed, row.label)))
    images = map(scene.physical, tqdm(draws, row.label, cases, leave=False, delay=2, unit="case"))
    write_rows(file, (cases, settings.samples, len(scene.scales), *scene.mask.shape), images)
    cost, models = (meter.seconds, meter.network_calls / cases), tuple(row.pins.values())
    record = MethodRecord(row.label, row.method.name, models, *cost, tuple(meter.diagnostics))
    with replacing(done) as draft:
        draft.write_text(json.dumps(plain(record)))
    return record, file


def _source(row: Row) -> str:
    """Of the method's file, so that samples are not kept from before its author changed it."""
    try:
        return hashlib.sha256(Path(inspect.getfile(type(row.method))).read_bytes()).hexdigest()
    except (OSError, TypeError):
        return ""
