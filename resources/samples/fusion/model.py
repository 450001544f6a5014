"""A ranking model with a small tower for each group of features, and so many small kernels. Run: python model.py"""

import torch
from torch import Tensor, nn

import fxlens

GROUPS = (24, 32, 48, 64, 80, 96, 112, 128)


def tower(features: int) -> nn.Module:
    hidden = 2 * features
    return nn.Sequential(nn.LayerNorm(features), nn.Linear(features, hidden), nn.GELU(), nn.Linear(hidden, 32))


class Ranker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.towers = nn.ModuleList(map(tower, GROUPS))
        self.score = nn.Linear(32 * len(GROUPS), 1)

    def forward(self, groups: list[Tensor]) -> Tensor:
        parts = [tower(group) for tower, group in zip(self.towers, groups)]
        return self.score(torch.cat(parts, -1).relu()).sigmoid()


with torch.device("meta"):
    model, groups = Ranker().requires_grad_(False), [torch.empty(256, features) for features in GROUPS]
fxlens.save(model, "model.json", args=(groups,))
