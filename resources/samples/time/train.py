"""Profiles a masked language model that scores every token, although few are masked. Run: python train.py"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import fxlens

WIDTH, VOCABULARY, IGNORED = 128, 8000, -100


class MaskedModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.Sequential(*(nn.TransformerEncoderLayer(WIDTH, 4, 512, 0, batch_first=True) for _ in range(2)))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: Tensor, labels: Tensor) -> Tensor:
        logits = self.head(self.layers(self.embed(tokens)))
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORED)


model = MaskedModel()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=True)
tokens = torch.randint(VOCABULARY, (8, 128))
labels = tokens.masked_fill(torch.rand(tokens.shape) > 0.15, IGNORED)
fxlens.save(model, "model.json", args=(tokens, labels))

schedule = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1)
with torch.profiler.profile(schedule=schedule, record_shapes=True) as profiler:
    for _ in range(4):
        model(tokens, labels).backward()
        optimizer.step()
        optimizer.zero_grad()
        profiler.step()
profiler.export_chrome_trace("profile.json")
