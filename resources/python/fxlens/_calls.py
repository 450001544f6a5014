"""The Python calls that were under way when Dynamo made each node.

A node's stack trace leaves out the frames of torch.nn, and cannot tell two calls on one line apart. A graph break
splits functions exactly along these calls, so they are read from Dynamo's tracers.
"""

from __future__ import annotations

import inspect
import itertools
import types
import weakref
from typing import Any, Callable, NamedTuple

import torch

from ._blocks import Block, BlockFinder

_HOLDERS_OF_TENSORS = ("Tensor", "NNModule", "List", "Tuple", "Dict")
_PLAIN_VARIABLES = ("Tensor", "Constant", "SymNode", "List", "Tuple", "Size", "Slice", "ConstDict")
_PLAIN_VALUES = (torch.Tensor, int, float, str, type(None), torch.dtype, torch.device)


class _Call(NamedTuple):
    serial: int
    function: str
    module: str  # Dynamo's expression for the module that the call enters
    skipped: bool
    irregular: bool
    takes_objects: bool


class _Frame(NamedTuple):
    call: _Call
    step: int
    line: int
    blocks: tuple[Block, ...]


_frames_of_node: weakref.WeakKeyDictionary[Any, list[_Frame]] = weakref.WeakKeyDictionary()


class CallObserver:
    def __init__(self) -> None:
        self._calls: weakref.WeakKeyDictionary[Any, _Call] = weakref.WeakKeyDictionary()
        self._finders: weakref.WeakKeyDictionary[types.CodeType, BlockFinder] = weakref.WeakKeyDictionary()
        self._serials = itertools.count()

    def note(self, node: torch.fx.Node, tracer: Any) -> None:
        """`tracer` is the one of the innermost frame."""
        frames = []
        while tracer is not None:
            if tracer not in self._calls:
                self._calls[tracer] = _describe(tracer, next(self._serials))
            if tracer.f_code not in self._finders:
                self._finders[tracer.f_code] = BlockFinder(tracer.instructions, tracer.f_code.co_name)
            step = (tracer.instruction_pointer or len(tracer.instructions)) - 1
            blocks = self._finders[tracer.f_code].blocks(step, tracer)
            frames.append(_Frame(self._calls[tracer], step, tracer.lineno or 0, blocks))
            tracer = getattr(tracer, "parent", None)
        _frames_of_node[node] = frames[::-1]


class CallEncoder:
    """Numbers the calls of one graph from 0."""

    def __init__(self, module_path: Callable[[str], str]) -> None:
        self._module_path = module_path
        self._ids: dict[int, int] = {}

    def calls(self, node: torch.fx.Node) -> list[dict[str, Any]]:
        """Outermost first. Empty if no observer saw the node being made."""
        return [self._frame(frame) for frame in _frames_of_node.get(node, ())]

    def _frame(self, frame: _Frame) -> dict[str, Any]:
        call = frame.call
        optional = {
            "line": frame.line,
            "module": call.module and self._module_path(call.module),
            "blocks": [block._asdict() for block in frame.blocks],
            "skipped": call.skipped,
            "irregular": call.irregular,
            "takes_objects": call.takes_objects,
        }
        required = {"id": self._ids.setdefault(call.serial, len(self._ids)), "function": call.function}
        return {**required, "step": frame.step, **{key: value for key, value in optional.items() if value}}


def _describe(tracer: Any, serial: int) -> _Call:
    code = tracer.f_code
    function = f"{tracer.f_globals.get('__name__', '')}.{getattr(code, 'co_qualname', code.co_name)}".lstrip(".")
    parent = getattr(tracer, "parent", None)
    if parent is None:
        return _Call(serial, function, "", skipped=False, irregular=False, takes_objects=False)

    # The caller pushes the module before it makes the callee's tracer, which starts with a copy of its stack.
    grandparent = getattr(parent, "parent", None)
    modules = list(parent.nn_module_stack.values())
    enters_module = len(modules) > (len(grandparent.nn_module_stack) if grandparent else 0)
    module = str(modules[-1][0]) if enters_module else ""

    is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
    skipped = is_generator or _is_skipped(code)
    is_implicit = not parent.current_instruction.opname.startswith("CALL") or code.co_name == "__init__"
    runs_hooks = code.co_name == "inner" and function.startswith("torch.nn.modules.module.")
    is_transform = function.startswith("torch._functorch.")
    irregular = is_generator or is_implicit or runs_hooks or is_transform or not (skipped or _has_tensor(tracer))
    takes_objects = not (module or skipped or all(map(_is_plain, _arguments(tracer))))
    return _Call(serial, function, module, skipped, irregular, takes_objects)


def _is_skipped(code: types.CodeType) -> bool:
    """Whether Dynamo leaves the function alone when eager code calls it."""
    if hasattr(torch._dynamo, "skipfiles"):
        return bool(torch._dynamo.skipfiles.check(code.co_filename if torch.__version__ < (2, 2) else code))
    return bool(torch._dynamo.trace_rules.check(code))


def _has_tensor(tracer: Any) -> bool:
    """Dynamo passes over a frame that neither names a module of torch nor is given a tensor or a module."""
    code = tracer.f_code
    for name in code.co_names:
        value = tracer.f_globals.get(name)
        if issubclass(type(value), types.ModuleType) and value.__name__.partition(".")[0] == "torch":
            return True
    kinds = [type(variable).__name__ for variable in _arguments(tracer)]
    return bool(code.co_flags & inspect.CO_VARARGS) or any(
        word in kind for kind in kinds for word in _HOLDERS_OF_TENSORS
    )


def _arguments(tracer: Any) -> list[Any]:
    """Dynamo's variables for the parameters. Lazy ones stay so, since realising one adds guards."""
    code = tracer.f_code
    variables = []
    for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        variable = tracer.symbolic_locals.get(name)
        if type(variable).__name__ == "CellVariable":
            variable = tracer.output.side_effects.store_attr_mutations.get(variable, {}).get("cell_contents")
        variables.append(variable.unwrap() if hasattr(type(variable), "unwrap") else variable)
    return variables


def _is_plain(variable: Any) -> bool:
    """Whether a node could take it as an argument."""
    if hasattr(type(variable), "peek_type"):
        return issubclass(variable.peek_type(), _PLAIN_VALUES)
    return type(variable).__name__.startswith(_PLAIN_VARIABLES)
