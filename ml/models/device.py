"""Where models run, and in which precision."""

from typing import NamedTuple

import torch


class Placement(NamedTuple):
    device: torch.device
    dtype: torch.dtype


FULL_PRECISION = Placement(torch.device("cpu"), torch.float32)


def fastest_placement() -> Placement:
    """CUDA when present; bfloat16 only with instructions for it, as emulation is slower."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Placement(torch.device("cuda"), torch.bfloat16 if native else torch.float32)
    if torch.cpu._is_avx512_bf16_supported():
        return Placement(torch.device("cpu"), torch.bfloat16)
    return FULL_PRECISION
