"""Low-rank adapters: a small trainable correction beside a frozen linear layer."""

import torch
from torch import nn
from torch.nn import functional


class Adapter(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        bound = frozen.in_features**-0.5
        self.down = nn.Parameter(torch.empty(rank, frozen.in_features).uniform_(-bound, bound))
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        narrow = functional.linear(x, self.down.to(x.dtype))
        return self.frozen(x) + functional.linear(narrow, self.up.to(x.dtype))


def add_adapters(backbone: nn.Module, prefixes: tuple[str, ...], rank: int) -> None:
    for name, layer in list(backbone.named_modules()):
        if isinstance(layer, nn.Linear) and name.startswith(prefixes):
            backbone.set_submodule(name, Adapter(layer, rank))


@torch.no_grad()
def merge_adapters(backbone: nn.Module) -> None:
    """Fold each correction into its layer, after which it costs nothing."""
    for name, layer in list(backbone.named_modules()):
        if isinstance(layer, Adapter):
            layer.frozen.weight += layer.up @ layer.down
            backbone.set_submodule(name, layer.frozen)
