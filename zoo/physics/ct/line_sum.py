"""The one operation behind both projection and back-projection."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import grid_sample

from zoo.device import autocast_kind
from zoo.types import Array

# Up to this many samples, a sparse matrix is kept. Beyond, they are worked out anew, in chunks.
STORED, CHUNK = 2**23, 2**20


class LineSum:
    """out[p] = Σₗ line l, interpolated linearly at `lines[l] · points[p]` samples from its middle.

    `lines` is [L, d] and `points` is [P, d]. Each line has `length` samples, and zeros beyond them.
    Both directions are differentiable.
    """

    def __init__(self, lines: Array, points: Array, length: int, device: torch.device) -> None:
        self.lines, self.points, self.length, self.device = lines, points, length, device
        self.stored = len(lines) * len(points) <= STORED

    def __call__(self, values: Tensor) -> Tensor:
        """[batch, L · length] → [batch, P]."""
        return _Product.apply(values, self, False)

    def adjoint(self, sums: Tensor) -> Tensor:
        """[batch, P] → [batch, L · length], exactly."""
        return _Product.apply(sums, self, True)

    def product(self, vectors: Tensor, transposed: bool) -> Tensor:
        if self.stored:
            return (self._matrices[transposed] @ vectors.T.contiguous()).T
        return self._scatter(vectors) if transposed else self._gather(vectors)

    def _gather(self, values: Tensor) -> Tensor:
        lines = values.unflatten(1, (-1, 1, self.length)).transpose(0, 1).contiguous()
        sums = values.new_empty(len(values), len(self.points))
        for part, places in self._chunks(len(values)):
            sums[:, part] = grid_sample(lines, places, align_corners=False).sum(dim=0)[:, 0]
        return sums

    def _scatter(self, sums: Tensor) -> Tensor:
        lines = sums.new_zeros(len(self.lines), len(sums), 1, self.length)
        for part, places in self._chunks(len(sums)):
            spread = sums[None, :, None, part].expand(len(lines), -1, -1, -1)
            # The derivative of `grid_sample` itself. Autograd would also run the sampling.
            lines += torch.ops.aten.grid_sampler_2d_backward(
                spread, lines, places, 0, 0, False, [True, False]
            )[0]
        return lines.transpose(0, 1).flatten(1)

    def _chunks(self, batch: int) -> Iterator[tuple[slice, Tensor]]:
        lines, points = self._factors
        count = max(CHUNK // len(lines) // min(batch, 16), 1)
        for start in range(0, len(self.points), count):
            places = lines @ points[:, 2 * start : 2 * (start + count)]
            yield slice(start, start + count), places.view(len(lines), 1, -1, 2)

    @cached_property
    def _factors(self) -> tuple[Tensor, ...]:
        """Their product holds the pairs (position, 0) that `grid_sample` takes."""
        pairs = np.kron(self.points.T * 2 / self.length, [1, 0])
        return tuple(
            torch.tensor(x, dtype=torch.float32, device=self.device) for x in (self.lines, pairs)
        )

    @cached_property
    def _matrices(self) -> tuple[Tensor, Tensor]:
        places = self.points @ self.lines.T + (self.length - 1) / 2
        neighbours = np.floor(places)[..., None].astype(np.int32) + np.array([0, 1], np.int32)
        inside = (neighbours >= 0) & (neighbours < self.length)
        weights = (1 - np.abs(places[..., None] - neighbours))[inside].astype(np.float32)
        columns = (neighbours + self.length * np.arange(len(self.lines))[:, None])[inside]
        starts = np.append(0, inside.sum(axis=(1, 2)).cumsum())
        shape = (len(self.points), len(self.lines) * self.length)
        matrix = sparse.csr_array((weights, columns, starts), shape)
        return self._tensor(matrix), self._tensor(matrix.T.tocsr())

    def _tensor(self, matrix: sparse.csr_array) -> Tensor:
        starts, columns = (torch.from_numpy(x).int() for x in (matrix.indptr, matrix.indices))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return torch.sparse_csr_tensor(
                starts, columns, torch.from_numpy(matrix.data), matrix.shape, device=self.device
            )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, vectors: Tensor, operator: LineSum, transposed: bool) -> Tensor:
        context.operator, context.transposed = operator, transposed
        with torch.autocast(autocast_kind(vectors), enabled=False):
            return operator.product(vectors.float(), transposed)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Product.apply(gradient, context.operator, not context.transposed), None, None
