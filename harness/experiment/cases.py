"""Cases: data, with their true images where those are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.streams import generator
from zoo.studies.base import Study
from zoo.types import Array


@dataclass(frozen=True, eq=False)
class Cases:
    """Attributes:
    data: Difference data [cases, m], with NaN for missing channels.
    truth: Rescaled images z [cases, n], where they are known.
    origin: Where the data come from, in words.
    doubts: What the files themselves say against the scenario's reading of them.
    linear: Whether the data are known to follow the linear model.
    """

    names: tuple[str, ...]
    data: Array
    truth: Array | None
    origin: str
    doubts: tuple[str, ...] = ()
    linear: bool = False


def noisy_cases(
    truth: Array,
    origin: str,
    study: Study,
    key: tuple[int, str],
    clean: Array | None = None,
    names: Sequence[str] = (),
) -> Cases:
    """`clean` are the noise-free data, where they are not the problem's own."""
    clean = study.problem.project(truth) if clean is None else clean
    data = [
        study.problem.observe(row[None], generator("noise", *key, i)) for i, row in enumerate(clean)
    ]
    names = names or [f"case {i}" for i in range(len(clean))]
    return Cases(tuple(names), np.vstack(data), truth, origin)
