"""Where networks run, and in which precision."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from zoo.types import Array, InputError

DeviceName = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True)
class Device:
    """`dtype` is that of the networks' convolutions. Everything else is float32."""

    where: torch.device
    dtype: torch.dtype = torch.float32

    @classmethod
    def choose(cls, name: DeviceName = "auto", precision: Precision = "auto") -> "Device":
        """`auto` takes CUDA where there is one, and bfloat16 where the hardware has it built in."""
        cuda = name != "cpu" and torch.cuda.is_available()
        if name == "cuda" and not cuda:
            raise InputError("--device cuda: PyTorch finds no CUDA GPU here. Use --device cpu.")
        if precision == "auto":
            precision = "bfloat16" if _has_bfloat16(cuda) else "float32"
        return cls(torch.device("cuda" if cuda else "cpu"), getattr(torch, precision))

    @property
    def description(self) -> str:
        cuda, threads = self.where.type == "cuda", torch.get_num_threads()
        where = (
            torch.cuda.get_device_name() if cuda else f"CPU, {threads} thread{'s' * (threads > 1)}"
        )
        return f"{where}; networks in {str(self.dtype).removeprefix('torch.')}"

    def batch(self, unknowns: int) -> int:
        """Samples at a time: few enough for a processor's cache, or enough to fill a GPU."""
        numbers = 2**21 if self.where.type == "cuda" else 2**16 * min(torch.get_num_threads(), 8)
        return min(max(numbers // unknowns, 1), 1024)

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.where)

    def autocast(self) -> torch.autocast:
        kind = "cuda" if self.where.type == "cuda" else "cpu"
        return torch.autocast(kind, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def autocast_kind(tensor: Tensor) -> str:
    return "cuda" if tensor.is_cuda else "cpu"


def _has_bfloat16(cuda: bool) -> bool:
    if cuda:
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
