"""Write the files in resources/samples with the installed PyTorch.

Usage: python scripts/generate_samples.py [NAME...]
No GPU is needed, since the CUDA tensors are fake. A PyTorch built without CUDA also needs a C++ compiler.
"""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

import torch
import torch.distributed._functional_collectives as funcol
import torch.nn.functional as F
import walkthrough_samples
from torch import Tensor, nn
from torch._subclasses import FakeTensorMode
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.cpp_extension import include_paths

SAMPLES = Path(__file__).resolve().parent.parent / "resources" / "samples"


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (nn.Linear(width, width, bias=False) for _ in range(4))

    def forward(self, x: Tensor) -> Tensor:
        split = (*x.shape[:2], self.heads, -1)
        q = self.q_proj(x).view(split).transpose(1, 2)
        k = self.k_proj(x).view(split).transpose(1, 2)
        v = self.v_proj(x).view(split).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.o_proj(mixed.transpose(1, 2).flatten(2))


class GatedMlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(width, hidden, bias=False)
        self.up_proj = nn.Linear(width, hidden, bias=False)
        self.down_proj = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down_proj(F.silu(self.gate_proj(x)) * self.up_proj(x))


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attn_norm = nn.RMSNorm(width, eps=1e-6)
        self.attn = Attention(width, heads=8)
        self.mlp_norm = nn.RMSNorm(width, eps=1e-6)
        self.mlp = GatedMlp(width, 4 * width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attn(self.attn_norm(x))
        return x + self.mlp(self.mlp_norm(x))


class Decoder(nn.Module):
    def __init__(self, vocabulary: int = 32000, width: int = 512) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, width)
        self.layers = nn.ModuleList(Layer(width) for _ in range(6))
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.head = nn.Linear(width, vocabulary, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens)
        for layer in self.layers:
            x = layer(x)
        return self.head(self.norm(x))


class HardExampleLoss(nn.Module):
    """Trains on the worst quarter of a batch, and keeps waiting for the GPU to do so."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(1024, 4096, bias=False)
        self.classifier = nn.Linear(4096, 1000, bias=False)

    def forward(self, batch: Tensor, labels: Tensor) -> tuple[Tensor, float]:
        features = F.gelu(self.encoder(batch.to("cuda:0")))
        losses = F.cross_entropy(self.classifier(features), labels, reduction="none")
        cutoff = losses.detach().cpu().quantile(0.75, dim=0, keepdim=True)
        hard = (losses > cutoff.to("cuda:0")).nonzero()
        loss = losses[hard].mean()
        return loss, loss.item()


class ShardedMlp(GatedMlp):
    """Megatron's split: columns going in, rows coming out, and one all-reduce."""

    def forward(self, x: Tensor) -> Tensor:
        gate = F.silu(self.gate_proj(x))
        partial = self.down_proj(gate * self.up_proj(x))
        return x + partial.redistribute(placements=[Shard(0), Replicate()])


class GatedBlock(nn.Module):
    """A norm and a gated activation, written out by hand so that each fuser finds something else to join."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(1024))
        self.up = nn.Linear(1024, 8192, bias=False)
        self.down = nn.Linear(4096, 1024, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        normed = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.scale
        value, gate = self.up(normed).chunk(2, -1)
        return torch.tanh(x + self.down(value * F.silu(gate)))


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(32, 64)
        self.norm = nn.LayerNorm(64)
        self.up = nn.Linear(64, 256)
        self.down = nn.Linear(256, 64)
        self.head = nn.Linear(64, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.embed(x)
        x = x + self.down(torch.relu(self.up(self.norm(x))))
        return self.head(x).softmax(-1)


def allow_fake_cuda() -> None:
    """Operators look up a device guard even for fake tensors, and a build without CUDA has none for it."""
    if torch.backends.cuda.is_built():
        return
    prefix = Path(sys.prefix)
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "guard.cpp"), Path(folder, "guard.so")
        source.write_text(
            "#include <c10/core/impl/DeviceGuardImplInterface.h>\n"
            "static c10::impl::NoOpDeviceGuardImpl<c10::kCUDA> guard;\n"
            "static c10::impl::DeviceGuardImplRegistrar registrar(c10::kCUDA, &guard);\n"
        )
        includes = [f"-I{path}" for path in (*include_paths(), prefix / "include")]
        libraries = [f"-L{path}" for path in (Path(torch.__file__).parent / "lib", prefix / "lib")]
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-fPIC", "-shared"]
        subprocess.run([*compiler, *includes, str(source), *libraries, "-lc10", "-o", str(library)], check=True)
        ctypes.CDLL(str(library))


def readable(module: torch.fx.GraphModule) -> str:
    text: str = module.print_readable(print_output=False, include_stride=True, include_device=True)
    return text


def exported_on_gpu(make_model: Callable[[], nn.Module], make_inputs: Callable[[], tuple[Tensor, ...]]) -> str:
    with FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True):
        with torch.device("cuda:0"):
            model = make_model()
        inputs = make_inputs()
    module = torch.export.export(model, inputs).graph_module
    # Export adds one of these for each `.to()`. They only clutter a small picture.
    for check in module.graph.find_nodes(op="call_function", target=torch.ops.aten._assert_tensor_metadata.default):
        module.graph.erase_node(check)
    return readable(module)


def transformer() -> str:
    torch.set_default_dtype(torch.bfloat16)
    try:
        return exported_on_gpu(Decoder, lambda: (torch.empty(4, 1024, dtype=torch.long, device="cuda:0"),))
    finally:
        torch.set_default_dtype(torch.float32)


def host_sync() -> str:
    return exported_on_gpu(
        HardExampleLoss, lambda: (torch.empty(256, 1024), torch.empty(256, dtype=torch.long, device="cuda:0"))
    )


def gated_block() -> str:
    return exported_on_gpu(GatedBlock, lambda: (torch.empty(4096, 1024, device="cuda:0"),))


def tensor_parallel() -> str:
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=8)
    mesh = init_device_mesh("cpu", (2, 4), mesh_dim_names=("dp", "tp"))
    model = ShardedMlp(512, 2048)
    for linear, dimension in ((model.gate_proj, 0), (model.up_proj, 0), (model.down_proj, 1)):
        linear.weight = nn.Parameter(distribute_tensor(linear.weight, mesh, [Replicate(), Shard(dimension)]))
    texts = []

    def backend(module: torch.fx.GraphModule, _: Any) -> Any:
        texts.append(readable(module))
        return module.forward

    x = distribute_tensor(torch.zeros(16, 128, 512), mesh, [Shard(0), Replicate()])
    torch.compile(model, backend=backend, fullgraph=True)(x)
    torch.distributed.destroy_process_group()
    return texts[0]


def cycle() -> str:
    graph = torch.fx.symbolic_trace(Residual()).graph
    nodes = {node.name: node for node in graph.nodes}
    # The faulty pass: it means to move the norm after the sum, but leaves the norm's users as they were.
    nodes["norm"].replace_input_with(nodes["embed"], nodes["add"])
    return str(graph)


def deadlock() -> str:
    sys.path.insert(0, str(SAMPLES.parent / "python"))
    import fxlens

    def step(x: Tensor, up: Tensor, down: Tensor, tp: Any, world: Any, counts_first: bool) -> Tensor:
        tokens = x.ne(0).any(-1).sum()
        if counts_first:  # the rank that writes the log wants the count early
            tokens = funcol.all_reduce(tokens, "sum", world)
        hidden = F.gelu(x @ up) @ down
        hidden = funcol.all_reduce(hidden, "sum", tp)
        if not counts_first:
            tokens = funcol.all_reduce(tokens, "sum", world)
        loss = hidden.square().sum() / tokens
        return funcol.all_reduce(loss, "avg", world)

    lines = []
    for rank in range(8):
        torch._dynamo.reset()
        torch.distributed.init_process_group("fake", store=FakeStore(), rank=rank, world_size=8)
        tp = init_device_mesh("cpu", (2, 4), mesh_dim_names=("dp", "tp")).get_group("tp")
        tensors = torch.ones(128, 512), torch.ones(512, 256), torch.ones(256, 512)
        with tempfile.TemporaryDirectory() as folder:
            with fxlens.capture(folder):
                torch.compile(step, backend="aot_eager")(*tensors, tp, torch.distributed.group.WORLD, rank == 7)
            file = json.loads(Path(folder, f"rank{rank}.json").read_text(encoding="utf-8"))
        torch.distributed.destroy_process_group()
        lines.append(json.dumps(file.pop("graphs")[-1], separators=(",", ":")))
    return json.dumps(file)[:-1] + ', "graphs": [\n' + ",\n".join(lines) + "]}"


def profile() -> str:
    """Two steps on the CPU. Only steps, modules and outermost operators are kept, so that the file is small."""
    model = Decoder(vocabulary=2000, width=256)
    del model.layers[2:]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=True)
    tokens = torch.randint(2000, (4, 128))
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1)
    with tempfile.TemporaryDirectory() as folder:
        with torch.profiler.profile(schedule=schedule, with_stack=True) as profiler:
            for _ in range(4):
                F.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
                optimizer.step()
                optimizer.zero_grad()
                profiler.step()
        profiler.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text(encoding="utf-8"))["traceEvents"]
    events = [
        each for each in events if each.get("cat") in ("cpu_op", "user_annotation") or "nn.Module:" in each["name"]
    ]
    events.sort(key=lambda each: (each["ts"], -each["dur"]))
    lines, busy_until, is_backward = [], 0.0, False
    for event in events:
        kept = {key: event[key] for key in ("ph", "cat", "name", "dur")}
        kept.update(pid=1, tid=1, ts=round(event["ts"] - events[0]["ts"], 3))
        number = event["args"].get("Sequence number")
        if number is not None:
            kept["args"] = {"Sequence number": number}
        is_outermost = event["cat"] == "cpu_op" and event["ts"] >= busy_until
        if is_outermost:
            busy_until, is_backward = event["ts"] + event["dur"], event["name"].startswith("autograd::")
        if event["cat"] != "cpu_op" or is_outermost or (number is not None and not is_backward):
            lines.append(json.dumps(kept, separators=(",", ":")))
    return '{"traceEvents":[\n' + ",\n".join(lines) + "\n]}"


def with_neutral_paths(text: str) -> str:
    return text.replace(__file__, "model.py").replace(str(Path(torch.__file__).parent), "torch")


def main() -> None:
    makers = (transformer, host_sync, gated_block, tensor_parallel, cycle, deadlock, profile)
    graphs = {make.__name__.replace("_", "-"): make for make in makers}
    names = sys.argv[1:] or [*walkthrough_samples.OUTPUTS, *graphs]
    if graphs.keys() & names:
        allow_fake_cuda()
    for name in names:
        if name not in graphs:
            walkthrough_samples.write(SAMPLES / name)
            continue
        lines = with_neutral_paths(graphs[name]()).rstrip().splitlines()
        suffix = "json" if lines[0].startswith("{") else "txt"
        path = SAMPLES / f"{name}.{suffix}"
        path.write_text("".join(f"{line.rstrip()}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    main()
