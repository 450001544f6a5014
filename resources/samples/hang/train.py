"""Four ranks on Gloo, one of which skips a bad batch by itself. Each then leaves a dump. Run: python train.py"""

import os
import tempfile
import threading
import time
from pathlib import Path

import torch
import torch._inductor.codecache  # a dump needs it, and this spares each rank the import
import torch.distributed as dist


def train(rank: int, dp: dist.ProcessGroup, tp: dist.ProcessGroup) -> None:
    weight = torch.ones(16, 16, requires_grad=True)
    for step in range(5):
        batch = torch.full((4, 16), torch.nan if (rank, step) == (2, 3) else 1.0)
        dist.all_reduce(torch.ones(4, 16), group=tp)  # stands for a tensor-parallel layer
        loss = (batch @ weight).square().mean()
        if loss.isnan():
            continue
        loss.backward()
        dist.all_reduce(weight.grad, group=dp)
        dist.all_reduce(loss.detach())  # for the log


def dump_and_exit(rank: int) -> None:
    """NCCL does this by itself at a timeout."""
    Path("dumps").mkdir(exist_ok=True)
    Path(f"dumps/rank_{rank}").write_bytes(torch._C._distributed_c10d._dump_fr_trace())
    time.sleep(2)  # until the others have theirs
    os._exit(0)


def main(rank: int, store: str) -> None:
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=4)
    mesh = dist.init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    dist.barrier()
    threading.Timer(3, dump_and_exit, [rank]).start()
    try:
        train(rank, mesh.get_group("dp"), mesh.get_group("tp"))
    except RuntimeError:  # a peer has left
        os._exit(0)


os.environ.setdefault("TORCH_FR_BUFFER_SIZE", "2000")
os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
with tempfile.TemporaryDirectory() as folder:
    torch.multiprocessing.start_processes(main, (f"{folder}/store",), nprocs=4, start_method="fork")
