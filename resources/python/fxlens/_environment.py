"""Facts about the running process. Asking for them starts neither CUDA nor a process group."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Container

import torch


def producer() -> dict[str, str]:
    facts = {"torch": str(torch.__version__), "python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    if torch.version.cuda:
        facts["cuda"] = torch.version.cuda
    if torch.cuda.is_initialized():
        with contextlib.suppress(RuntimeError):  # every CUDA call fails after a device-side assertion
            facts["gpu"] = torch.cuda.get_device_name()
    return facts


def process_groups(names: Container[str]) -> dict[str, list[int]]:
    """The ranks in each of this process's groups that has one of the names."""
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return {}
    groups = torch.distributed.distributed_c10d._world.pg_names.items()
    return {name: sorted(torch.distributed.get_process_group_ranks(group)) for group, name in groups if name in names}


def current_rank() -> int | None:
    """None unless this process is one of several."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank()) if torch.distributed.get_world_size() > 1 else None
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")  # as torchrun sets them
    return int(rank) if rank.isdecimal() and world_size.isdecimal() and int(world_size) > 1 else None
