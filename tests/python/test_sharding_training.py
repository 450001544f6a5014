"""Trains with generated scripts on real Gloo ranks that each load their own batches, and compares with one process."""

from __future__ import annotations

import json
import multiprocessing
import traceback
import unittest
from datetime import timedelta

import torch
from parallel_models import VOCABULARY, WIDTH, Gpt2Block, Llama
from support import Case, needs_torch
from torch import nn

if not torch.distributed.is_available() or not torch.distributed.is_gloo_available():
    raise unittest.SkipTest("this PyTorch is built without Gloo")

# Imported once here, and not by every rank.
import torch.distributed._composable.replicate_with_fsdp
import torch.distributed.tensor.parallel
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.experimental import implicit_replication

torch.set_num_threads(1)  # a fork does not take threads along
STEPS = 3


class Experts(nn.Module):
    """DTensor has no strategy for searchsorted."""

    def __init__(self):
        super().__init__()
        self.scales = nn.Parameter(torch.rand(2, WIDTH))
        self.register_buffer("bounds", torch.zeros(1))

    def forward(self, x):
        return x * self.scales[torch.searchsorted(self.bounds, x.detach().sum(-1))]


class Tied(Llama):
    """Its head shares the table. It has experts, a scalar, a parameter of one row, an unused one and a frozen one."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(Gpt2Block())
        self.layers.add_module("experts", Experts())
        self.lm_head.weight = self.embed_tokens.weight
        self.scale = nn.Parameter(torch.tensor(0.5))
        self.shift = nn.Parameter(torch.zeros(1, VOCABULARY))
        self.unused = nn.Linear(WIDTH, 4)
        self.norm.weight.requires_grad_(False)

    def forward(self, x):
        return super().forward(x) * self.scale + self.shift


class Small(Llama):
    def __init__(self):
        super().__init__()
        del self.layers[1]


def batch(step, loader):
    return torch.randint(VOCABULARY, (4, 4), generator=torch.Generator().manual_seed(100 * step + loader))


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def build(kind, seed=0):
    torch.manual_seed(seed)
    return kind().double()


def train(model, load):
    """SGD, since Adam would hide a gradient that is off by a factor."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses = []
    for step in range(STEPS):
        optimizer.zero_grad()
        with implicit_replication():
            x = load(step)
            loss = nn.functional.cross_entropy(whole(model(x)).flatten(0, 1), whole(x).roll(1, 1).flatten())
            loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses), {key: whole(value) for key, value in model.state_dict().items()}


def run_rank(rank, ranks, store, jobs, results):
    torch.distributed.init_process_group("gloo", f"file://{store}", timedelta(seconds=90), ranks, rank)
    for name, script, kind, placed in jobs:
        try:
            check_rank(rank, ranks, script, kind, placed)
        except Exception:
            results.put(f"{name}, rank {rank}: {traceback.format_exc()[-3000:]}")
            return
    results.put(None)


def check_rank(rank, ranks, script, kind, placed):
    defined = {}
    exec(script, defined)
    model = build(kind, seed=rank)  # the script starts all from rank 0's weights
    mesh = defined["shard_model"](model, "cpu")
    parameters = dict(model.named_parameters())
    for path, expected in placed.items():
        assert " ".join(map(str, parameters[path].placements)) == expected, (path, parameters[path].placements)

    # Every rank loads other data. Of ranks that work on one batch together, the first counts.
    losses, weights = train(model, lambda step: defined["shard_input"](mesh, "x", batch(step, rank)))
    loaders = mesh.mesh[tuple(slice(None) if name != "tp" else 0 for name in mesh.mesh_dim_names)].flatten().tolist()
    wanted_losses, wanted = train(build(kind), lambda step: torch.cat([batch(step, each) for each in loaders]))
    torch.distributed.all_reduce(losses)
    assert list(weights) == list(wanted), list(weights)
    torch.testing.assert_close(losses / ranks, wanted_losses)
    torch.testing.assert_close(weights, wanted)


@needs_torch(2, 14)
class TrainingTest(Case):
    def setUp(self):
        super().setUp()
        self.jobs = []

    def graph(self, kind):
        path = self.folder / f"{kind.__name__}.pt2"
        if not path.exists():
            torch.export.save(torch.export.export(build(kind), (batch(0, 0),)), path)
        return path

    def add(self, kind, *flags, placed=None, graph=True):
        script = self.run_program("script", *([self.graph(kind)] if graph else []), *flags)
        self.jobs.append((f"{kind.__name__} {flags}", script, kind, placed or {}))
        return script

    def plan(self, placements, mesh, preset=None):
        """A plan file of these keys, which follow those of a preset."""
        path = self.folder / "plan.json"
        plan = {"mesh": {"dims": [{"name": name, "size": 2} for name in mesh]}, "placements": {}}
        if preset:
            sizes = ",".join(f"{name}=2" for name in mesh)
            path.unlink(missing_ok=True)
            self.run_program("sharding", self.graph(Small), "--mesh", sizes, "--preset", preset, "--save-plan", path)
            plan = json.loads(path.read_text())
        plan["placements"].update(placements)
        path.write_text(json.dumps(plan))
        return path

    def run_jobs(self, ranks):
        context = multiprocessing.get_context("fork")
        results = context.Queue()
        for rank in range(ranks):
            process = context.Process(
                target=run_rank, args=(rank, ranks, str(self.folder / "store"), self.jobs, results)
            )
            process.start()
            self.addCleanup(process.join)
            self.addCleanup(process.kill)
        for _ in range(ranks):
            if failure := results.get(timeout=600):
                self.fail(failure)

    def test_one_dimension(self):
        up, down = "layers.0.mlp.up_proj.weight", "layers.0.mlp.down_proj.weight"
        for kind in (Small, Tied):
            is_small = kind is Small
            self.add(kind, "--mesh", "dp=2", "--preset", "dp")
            self.add(kind, "--mesh", "dp=2", "--preset", "fsdp", placed={"embed_tokens.weight": "S(0)"})
            self.add(kind, "--mesh", "tp=2", "--preset", "tp", placed={up: "S(0)", down: "S(1)"} if is_small else {})
            self.add(kind, "--mesh", "tp=2", "--preset", "sp")
        self.add(Small, "--plan", self.plan({"*.up_proj.weight": ["S(1)"]}, ["dp"], "fsdp"), placed={up: "S(1)"})

        by_hand = {"x": ["S(0)"], "*.weight": ["S(0)"], "*.weight:use": ["R"]}
        for graph in (True, False):
            self.assertIn("fully_shard(", self.add(Small, "--plan", self.plan(by_hand, ["dp"]), graph=graph))
        self.add(Small, "--plan", self.plan({"x": ["S(0)"], "*_proj.weight": ["S(0)"]}, ["dp"]), placed={up: "S(0)"})
        mixed = {"*.up_proj.weight": ["S(0)"], "*.down_proj.weight": ["S(0)"], "*.down_proj.weight:use": ["S(1)"]}
        self.add(Small, "--plan", self.plan(mixed, ["tp"]), placed={down: "S(0)"})
        self.add(Small, "--plan", self.plan({"embed_tokens.weight": ["S(0)"]}, ["tp"]))
        self.add(Tied, "--plan", self.plan({"lm_head.weight": ["S(0)"], "embed_tokens.weight": ["S(0)"]}, ["tp"]))
        self.run_jobs(2)

    def test_two_dimensions(self):
        up = "layers.0.mlp.up_proj.weight"
        script = self.add(Small, "--mesh", "dp=2,tp=2", "--preset", "fsdp,tp", placed={up: "_S(0, 2) S(0)"})
        self.assertIn("parallelize_module(", script)
        self.add(Tied, "--mesh", "tp=2,dp=2", "--preset", "fsdp,sp")
        self.add(Small, "--mesh", "dp=2,tp=2", "--preset", "dp,tp", placed={up: "R S(0)"})
        self.add(Small, "--mesh", "dp=2,fsdp=2", "--preset", "dp,fsdp", placed={up: "R S(0)"})
        self.add(Tied, "--mesh", "fsdp=2,dp=2", "--preset", "dp,fsdp")
        self.add(Tied, "--mesh", "dp=2,fsdp=2", "--preset", "dp,dp:fsdp")
        self.run_jobs(4)
