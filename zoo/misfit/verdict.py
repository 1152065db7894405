"""The outcome of a check, for one case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.types import Array


@dataclass(frozen=True)
class Verdict:
    """`ratio` is the worst statistic over its threshold. Above 1 there are `reasons`."""

    ratio: float
    reasons: tuple[str, ...]

    @classmethod
    def of(cls, ratios: Array, reasons: Sequence[str]) -> "Verdict":
        return cls(
            float(ratios.max()), tuple(reasons[i] for i in np.flatnonzero(ratios > 1).tolist())
        )
