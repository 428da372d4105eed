"""One member of the ensemble: a frozen timm backbone, its adapters and a head."""

from typing import Any, Self

import timm
import torch
from torch import nn

from ml.models.adapters import Adapter, add_adapters, merge_adapters
from ml.models.backbones import BackboneUnavailable, backbone_sha256, fetch_backbone
from ml.models.bundle import Arrays, Bundle, BundleError
from ml.models.description import MemberSpec
from ml.models.device import Placement
from ml.models.head import Head
from ml.models.tasks import Task


class Backbone(nn.Module):
    """A pretrained network, frozen: from pixels in 0..1 to a channels-last feature map."""

    def __init__(self, name: str, sha256: str | None = None) -> None:
        super().__init__()
        folder = fetch_backbone(name)
        if sha256 not in (None, backbone_sha256(folder)):
            raise BackboneUnavailable(name, "differs from the one that this model was trained on")
        self.network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
        self.network.requires_grad_(False).eval()
        settings: Any = self.network.pretrained_cfg
        self.mean = torch.tensor(settings["mean"]).view(3, 1, 1)
        self.std = torch.tensor(settings["std"]).view(3, 1, 1)

    def place(self, placement: Placement) -> Self:
        """Move to the device. Adapters that are still to train stay in float32."""
        self.to(placement.device)
        for tensor in (*self.parameters(), *self.buffers()):
            if tensor.is_floating_point() and not tensor.requires_grad:
                tensor.data = tensor.data.to(placement.dtype)
        # Fused attention is twice as fast forward, but on a CPU far slower backward.
        needs_gradient = False
        for layer in self.network.modules():
            if hasattr(layer, "fused_attn"):
                needs_gradient |= any(isinstance(part, Adapter) for part in layer.modules())
                layer.fused_attn = placement.device.type == "cuda" or not needs_gradient
        return self

    def train(self, mode: bool = True) -> Self:
        return self  # frozen means its normalisation statistics too

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Takes (images, rows, columns) or (images, rows, columns, 3)."""
        planes = images.unsqueeze(1) if images.ndim == 3 else images.permute(0, 3, 1, 2)
        weight = next(self.network.parameters())
        features = self.network.forward_features(((planes - self.mean) / self.std).to(weight))
        if getattr(self.network, "output_fmt", "NCHW") == "NCHW":
            features = features.permute(0, 2, 3, 1)
        return features.float()


class Member(nn.Module):
    def __init__(self, spec: MemberSpec, task: Task) -> None:
        super().__init__()
        self.name = spec.name
        self.backbone = Backbone(spec.backbone, spec.backbone_sha256)
        add_adapters(self.backbone.network, spec.adapted, spec.rank)
        self.head = Head(self.backbone.network.num_features, task, spec.dropout)

    @classmethod
    def of(cls, bundle: Bundle, spec: MemberSpec) -> "Member":
        member = cls(spec, bundle.task)
        member.restore(bundle.adapters_of(spec.name))
        return member

    def trainable(self) -> dict[str, nn.Parameter]:
        return {
            name.removeprefix("backbone.network."): parameter
            for name, parameter in self.named_parameters()
            if parameter.requires_grad
        }

    def weights(self) -> Arrays:
        return {name: p.detach().cpu().numpy().copy() for name, p in self.trainable().items()}

    @torch.no_grad()
    def restore(self, weights: Arrays) -> None:
        parameters = self.trainable()
        expected = {name: tuple(parameter.shape) for name, parameter in parameters.items()}
        if expected != {name: array.shape for name, array in weights.items()}:
            raise BundleError(f"The stored weights do not fit the member {self.name}.")
        for name, parameter in parameters.items():
            parameter.copy_(torch.tensor(weights[name]))

    def for_training(self, placement: Placement) -> Self:
        self.backbone.place(placement)
        return self.to(placement.device).train()

    def for_inference(self, placement: Placement) -> Self:
        merge_adapters(self.backbone.network)
        self.backbone.place(placement)
        self.head.requires_grad_(False)
        return self.eval()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.backbone(images).to(self.head.linear.weight.device))
