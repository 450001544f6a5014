"""Runs PyTorch's operators on the sample inputs of its own test suite, and notes what each call did with storage."""

import contextlib
import functools
import itertools
import operator
import sys
import textwrap
import types
import unittest
import warnings
from dataclasses import dataclass, field

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.flop_counter import FlopCounterMode

SAMPLES = 6  # of each operator's, spread over its first ones
CALLS = 8  # of each overload, with different shapes or arguments


def op_infos():
    """PyTorch's test helpers derive a class from `expecttest`, which is not installed with it and not needed here."""
    sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False))
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


@dataclass
class Run:
    """One call as a graph. `owners` has the node that allocated each result, and `allocated` the new storages."""

    name: str
    graph: torch.fx.Graph
    owners: dict = field(default_factory=dict)
    allocated: list = field(default_factory=list)
    contiguous_inputs: bool = True
    flops: int = 0

    @functools.cached_property
    def text(self):
        code = self.graph.python_code("self", verbose=True, include_stride=True, include_device=True).src
        return "class GraphModule(torch.nn.Module):\n" + textwrap.indent(code[code.index("def forward") :], "    ")


def is_plain(tensor):
    return tensor.layout == torch.strided and not (tensor.is_nested or tensor.is_quantized or tensor._is_zerotensor())


def storage_of(tensor):
    """A storage that has grown is another block of memory."""
    return tensor.untyped_storage()._cdata, tensor.untyped_storage().nbytes()


def described(node, tensor):
    """The tensor may change its shape later."""
    node.meta["val"] = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
    return node


class Recorder:
    def __init__(self):
        self.runs = []
        self.seen = {}

    def call(self, name, op, target, function, args, kwargs):
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        if not all(map(is_plain, tensors)):
            return function(*args, **kwargs)
        key = repr(tree_map(lambda x: (x.shape, x.stride(), x.dtype) if torch.is_tensor(x) else x, (args, kwargs)))
        seen = self.seen.setdefault((op, target), set())
        if key in seen or len(seen) >= CALLS:
            return function(*args, **kwargs)

        run = Run(name, torch.fx.Graph(), contiguous_inputs=all(each.is_contiguous() for each in tensors))
        inputs, owners = {}, {}
        for tensor in tensors:
            if id(tensor) not in inputs:
                node = inputs[id(tensor)] = described(run.graph.placeholder(f"in_{len(inputs)}"), tensor)
                owners.setdefault(storage_of(tensor), node.name)
        arguments = tree_map(lambda x: inputs[id(x)] if torch.is_tensor(x) else x, (tuple(args), dict(kwargs)))
        apart = len(owners) == len(inputs)
        result = function(*args, **kwargs)

        several = isinstance(result, (list, tuple))
        results = [(at, each) for at, each in enumerate(result if several else [result]) if torch.is_tensor(each)]
        if not apart or not results or not all(is_plain(each) for _, each in results):
            return result
        call = run.graph.create_node(op, target, *arguments, name="call")
        for at, tensor in enumerate(result if several else [result]):
            node = run.graph.call_function(operator.getitem, (call, at)) if several else call
            if torch.is_tensor(tensor):
                if storage_of(tensor) not in owners:
                    owners[storage_of(tensor)] = "call"
                    run.allocated.append(tensor.untyped_storage().nbytes())
                run.owners[described(node, tensor).name] = owners[storage_of(tensor)]
        run.graph.output(None)
        seen.add(key)
        self.runs.append(run)
        return result


class Operators(TorchDispatchMode):
    """In inference mode this sees composite operators such as `reshape` too, and otherwise what they are made of."""

    def __init__(self, recorder):
        super().__init__()
        self.recorder = recorder

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        return self.recorder.call(str(function), "call_function", function, function, args, kwargs or {})


class Functions(TorchFunctionMode):
    """Sees the calls as Dynamo's graph spells them."""

    def __init__(self, recorder):
        super().__init__()
        self.recorder = recorder

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        name = function.__name__
        if name.startswith("__"):
            if name != "__getitem__":
                return function(*args, **(kwargs or {}))
            op, target = "call_function", operator.getitem
        elif getattr(torch.Tensor, name, None) is function:
            op, target = "call_method", name
        else:
            op, target = "call_function", function
        return self.recorder.call(f"torch.{name}", op, target, function, args, kwargs or {})


def cloned(value):
    return tree_map(lambda x: x.detach().clone() if torch.is_tensor(x) else x, value)


def transposed(value):
    """The same values, with the order of the dimensions in memory reversed."""
    if not torch.is_tensor(value) or not is_plain(value):
        return value
    order = list(reversed(range(value.dim())))
    return value.permute(order).contiguous().permute(order)


def vector_flops(*shapes, out_shape, **_):
    return 2 * max(shape.numel() for shape in shapes[-2:])


def counted_flops(info, args, kwargs):
    """PyTorch's counter lacks the products with a vector."""
    aten = torch.ops.aten
    formulas = dict.fromkeys((aten.mv, aten.addmv, aten.dot, aten.vdot), vector_flops)
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        info(*args, **kwargs)
    return counter.get_total_flops()


def run_sample(info, sample, recorder):
    def attempt(mode, function, args, **more):
        # Not every variant takes every sample.
        with contextlib.suppress(RuntimeError, TypeError, ValueError, IndexError, AssertionError), mode(recorder):
            return function(*args, **sample.kwargs, **more)

    args = (sample.input, *sample.args)
    result = attempt(Operators, info, args)
    outputs = [each for each in tree_leaves(result) if torch.is_tensor(each) and each.requires_grad]
    with contextlib.suppress(RuntimeError), Operators(recorder):
        torch.autograd.backward(outputs, [torch.ones_like(each) for each in outputs])

    with torch.inference_mode():
        for mode in (Operators, Functions):
            first = len(recorder.runs)
            attempt(mode, info, cloned(args))
            if (
                len(recorder.runs) == first + 1
                and mode is Functions
                and info.name.split(".")[-1] in recorder.runs[-1].name
            ):
                with torch.inference_mode(False), contextlib.suppress(RuntimeError):
                    recorder.runs[-1].flops = counted_flops(info, cloned(args), sample.kwargs)
            attempt(mode, info, (transposed(cloned(args[0])), *cloned(args[1:])))
            for variant in (info.method_variant, info.inplace_variant):
                if variant:
                    attempt(mode, variant, cloned(args))
            if info.supports_out and result is not None:
                attempt(mode, info, cloned(args), out=cloned(result))


def run_all():
    infos, recorder = op_infos(), Recorder()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for info in infos:
            dtypes = [
                each for each in (torch.float32, torch.int64, torch.complex64) if info.supports_dtype(each, "cpu")
            ]
            if not dtypes:
                continue
            with_gradients = info.supports_autograd and dtypes[0] != torch.int64
            samples = list(itertools.islice(info.sample_inputs("cpu", dtypes[0], with_gradients), 5 * SAMPLES))
            for sample in samples[:: max(len(samples) // SAMPLES, 1)][:SAMPLES]:
                run_sample(info, sample, recorder)
    return recorder.runs
