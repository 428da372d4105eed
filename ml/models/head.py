"""The classifier on top of a backbone's feature map."""

import torch
from torch import nn

from ml.models.tasks import Task


def log_odds(logits: torch.Tensor, columns: list[int]) -> torch.Tensor:
    """Of these classes together, against all the others."""
    others = [column for column in range(logits.shape[-1]) if column not in columns]
    return logits[..., columns].logsumexp(-1) - logits[..., others].logsumexp(-1)


class Head(nn.Module):
    """Pools a channels-last feature map and classifies it.

    A lesion may fill a fiftieth of the image, and a plain mean drowns it. So where the task has
    a normal class, each position is classified too, and counts by how abnormal it looks.
    """

    def __init__(self, channels: int, task: Task, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(channels, len(task.classes))
        nn.init.normal_(self.linear.weight, std=0.002)
        nn.init.zeros_(self.linear.bias)
        self.normal_column = task.normal_column

    def abnormality(self, features: torch.Tensor) -> torch.Tensor:
        """The log-odds of a finding at each position: (images, rows, columns)."""
        if self.normal_column is None:
            return features.new_zeros(features.shape[:-1])
        return -log_odds(self.linear(features), [self.normal_column])

    def pool(self, features: torch.Tensor) -> torch.Tensor:
        weights = self.abnormality(features).flatten(1).softmax(1)
        return torch.einsum("np,npc->nc", weights, features.flatten(1, 2))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.linear(self.dropout(self.pool(features)))
