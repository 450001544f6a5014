"""A training loop that compiles far more often than it needs to. Run: TORCH_TRACE=traces python train.py"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(1000, 64)
        self.head = nn.Linear(64, 12)
        self.step = 0

    def forward(self, tokens: Tensor) -> Tensor:
        warmth = min(self.step, 1000) / 1000
        return self.head(F.gelu(self.embed(tokens)) * warmth)


def loss_of(logits: Tensor, tags: Tensor) -> Tensor:
    loss = F.cross_entropy(logits.flatten(0, 1), tags.flatten())
    if loss.isnan():
        raise ValueError("the loss is not a number")
    return loss + 1e-4 * logits.square().mean()


model = Tagger()
model.compile(backend="eager")
compiled_loss = torch.compile(loss_of, backend="eager")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for length in [32] * 10 + [20]:
    model.step += 1
    compiled_loss(model(torch.randint(1000, (8, length))), torch.randint(12, (8, length))).backward()
    optimizer.step()
    optimizer.zero_grad()
