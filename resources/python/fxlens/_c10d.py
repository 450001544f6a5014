"""Sees every call of a `c10d` operator on its way to a backend.

Eager collectives, compiled ones and those that DDP issues from C++ all pass through these operators, in the order in
which the backend gets them.
"""

from __future__ import annotations

import contextlib
import functools
import math
import os
import threading
from typing import Any, Callable, Iterator, Mapping

import torch
import torch.distributed as dist

from ._patching import around

# Takes the function that goes on to the backend, the operator's name and its arguments by name.
Listener = Callable[[Callable[[], Any], str, Mapping[str, Any]], Any]

_REDUCTIONS = {int(value): name.lower() for name, value in dist.ReduceOp.RedOpType.__members__.items()}

_listeners: list[tuple[int, Listener]] = []  # with their processes, as a forked child inherits them
_libraries: list[Any] = []  # an operator takes one kernel for a key, however many captures are open
_lock = threading.Lock()


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    entry = os.getpid(), listener
    try:
        with _lock:
            if _libraries and not _own_listeners():  # an inherited kernel only passes calls on
                _libraries.pop()._destroy()
            _listeners.append(entry)
            if not _libraries:
                _libraries.append(torch.library.Library("c10d", "IMPL"))  # type: ignore[no-untyped-call,unused-ignore]
                _register(_libraries[0])
        yield
    finally:
        with _lock:
            _listeners.remove(entry)
            if not _listeners and _libraries:
                _libraries.pop()._destroy()


def _own_listeners() -> list[Listener]:
    return [listener for process, listener in tuple(_listeners) if process == os.getpid()]


def _register(library: Any) -> None:
    """BackendSelect is in every call's keys, and comes after tracing, autograd and tensor subclasses."""
    later = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        operator = getattr(torch.ops.c10d, name).default if namespace == "c10d" and "." not in name else None
        defaults = {each.name: each.default_value for each in operator._schema.arguments} if operator else {}
        if operator and "process_group" in defaults:
            kernel = around(operator.redispatch, functools.partial(_on_call, name, defaults, later))
            library.impl(name, kernel, "BackendSelect", with_keyset=True)


def _on_call(
    name: str, defaults: dict[str, Any], later: Any, proceed: Any, keys: Any, *args: Any, **kwargs: Any
) -> Any:
    keys = keys & later
    call: Callable[[], Any] = functools.partial(proceed, keys, *args, **kwargs)
    if keys.highestPriorityTypeId() != torch._C.DispatchKey.Meta:  # as it is for fake tensors
        arguments = {**defaults, **dict(zip(defaults, args)), **kwargs}
        for listener in _own_listeners():
            call = functools.partial(listener, call, name, arguments)
    return call()


def describe(name: str, arguments: Mapping[str, Any], group_size: int) -> dict[str, Any]:
    """What the log says of a call, but for its group and place."""
    inputs: list[torch.Tensor] = []
    outputs: list[torch.Tensor] = []
    for key, value in arguments.items():
        (outputs if key.startswith("output") else inputs).extend(_tensors_in(value))
    kind = "recv" if name.startswith("recv") else name.strip("_")
    is_queued = any(tensor.device.type != "cpu" for tensor in inputs + outputs) and _backend_queues(arguments)
    fields = {
        "kind": kind,
        "inputs": [_type_of(tensor) for tensor in inputs],
        "outputs": [_type_of(tensor) for tensor in outputs],
        "root": arguments.get("root_rank"),
        "reduce": _REDUCTIONS.get(arguments["reduce_op"].op()) if "reduce_op" in arguments else None,
        "peer": arguments.get("dst", arguments.get("src")),
        "tag": None if is_queued else arguments.get("tag"),  # NCCL ignores it
        "queued": is_queued or None,
        "blocks": kind == "monitored_barrier" or (is_queued and arguments.get("async_op") is False) or None,
    }
    if kind == "alltoall_base":
        fields["sends"] = _parts(inputs[0], arguments["input_split_sizes"], group_size)
        fields["receives"] = _parts(outputs[0], arguments["output_split_sizes"], group_size)
    elif kind == "alltoall":
        fields["sends"], fields["receives"] = ([each.numel() for each in side] for side in (inputs, outputs))
    return {key: value for key, value in fields.items() if value is not None}


def _backend_queues(arguments: Mapping[str, Any]) -> bool:
    return str(dist.get_backend(dist.ProcessGroup.unbox(arguments["process_group"]))) != "gloo"


def _tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _type_of(tensor: torch.Tensor) -> dict[str, Any]:
    return {"dtype": str(tensor.dtype).rpartition(".")[2], "shape": list(tensor.shape)}


def _parts(tensor: torch.Tensor, splits: list[int], group_size: int) -> list[int]:
    """The elements that go to each member."""
    return [rows * math.prod(tensor.shape[1:]) for rows in splits] or [tensor.numel() // group_size] * group_size
