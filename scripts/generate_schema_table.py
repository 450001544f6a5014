"""Write resources/rules/schemas.txt from the installed PyTorch.

Usage: python scripts/generate_schema_table.py

A line is `KEY PARAMETER... -> RESULT...`, and lines are sorted. KEY is `namespace.name.overload` for a registered
operator. A callable with a Python signature of its own has `F`, `torch`, `Tensor` or `funcol` as its namespace,
and one of Python's own has `python`.
A parameter is `name:TYPE[MARKS][=DEFAULT]`, and those after `*` go by keyword only. core/graph/Schema.h has the types.
The marks are `&a` for alias set a, `!` if it is written to, and `>` for an `out` argument.
"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch._inductor.inductor_prims
import torch.distributed._functional_collectives as funcol
import torch.distributed.tensor

TABLE = Path(__file__).resolve().parent.parent / "resources" / "rules" / "schemas.txt"
NAMESPACES = {"aten", "prims", "c10d", "c10d_functional", "_c10d_functional", "_c10d_functional_autograd", "_dtensor"}
TYPES = {
    "Tensor": "T",
    "List[Tensor]": "L",
    "List[Optional[Tensor]]": "L",
    "int": "i",
    "SymInt": "i",
    "List[int]": "I",
    "List[SymInt]": "I",
    "float": "n",
    "number": "n",
    "bool": "b",
    "str": "s",
    "ScalarType": "t",
    "Device": "d",
}
# These are bound by hand in C or C++, where neither the dispatcher nor `inspect` sees their parameters.
CONVERSION = "non_blocking:b=False copy:b=False * memory_format:_=None ->"
BOUND_BY_HAND = [
    f"Tensor.to.device self:T device:d=None dtype:t=None {CONVERSION}",
    f"Tensor.to.dtype self:T dtype:t {CONVERSION}",
    f"Tensor.to.other self:T other:T {CONVERSION}",
    "Tensor.cuda.default self:T device:d=None non_blocking:b=False * memory_format:_=None ->",
    "Tensor.type.default self:T dtype:_=None non_blocking:b=False ->",
    "Tensor.new_tensor.default self:T data:_ * dtype:t=None device:d=None ->",
    "torch.tensor.default data:_ * dtype:t=None device:d=None pin_memory:b=False ->",
    "torch.as_tensor.default data:_ dtype:t=None device:d=None ->",
    "torch.asarray.default obj:_ * dtype:t=None device:d=None copy:b=None ->",
    "python.getattr.default self:_ name:_ ->",
    *(f"python.{name}.default self:_ index:_ ->" for name in ("getitem", "__getitem__")),
    *(f"python.{name}.default self:_ index:_ value:_ ->" for name in ("setitem", "__setitem__")),
]


def default_text(value: Any) -> str:
    plain = value is None or isinstance(value, (bool, int, float, str, list, tuple))
    return "=" + (str(value).replace(" ", "") if plain else "None")


def type_text(argument: Any) -> str:
    kind = argument.real_type
    if isinstance(kind, torch.OptionalType):
        kind = kind.getElementType()
    text = TYPES.get(str(kind), "_")
    if alias := argument.alias_info:
        # The set of a list's items is not exposed. Such a result is a view of the argument that has a set.
        text += "&" + min(alias.before_set, default="a")[0] + "!" * alias.is_write
    return text + (">" if argument.is_out else "")


def operator_lines() -> Iterator[str]:
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, spelling = qualified.partition("::")
        name, _, overload = spelling.partition(".")
        if namespace not in NAMESPACES:
            continue
        schema = torch._C._get_schema(f"{namespace}::{name}", overload)
        words = [f"{namespace}.{name}.{overload or 'default'}"]
        for argument in schema.arguments:
            if argument.kwarg_only and "*" not in words:
                words.append("*")
            default = default_text(argument.default_value) if argument.has_default_value() else ""
            words.append(f"{argument.name}:{type_text(argument)}{default}")
        yield " ".join([*words, "->", *(f":{type_text(result)}" for result in schema.returns)])


def python_function(value: Any) -> Any:
    """The Python function that has the signature of `value`, or None."""
    while inspect.isfunction(value) and value in torch._jit_internal.boolean_dispatched:
        value = torch._jit_internal.boolean_dispatched[value]["if_false"]
    return value if inspect.isfunction(value) else None


def signature_lines(namespace: str, members: dict[str, Any]) -> Iterator[str]:
    for name, value in members.items():
        function = python_function(value)
        if not function or name.startswith("_") or not function.__module__.startswith("torch"):
            continue
        words = [f"{namespace}.{name}.default"]
        parameters = inspect.signature(function).parameters.values()
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            continue  # it spreads a list, and the operator of its name says more
        for parameter in parameters:
            if parameter.kind is not parameter.VAR_KEYWORD:
                if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
                    words.append("*")
                default = "" if parameter.default is parameter.empty else default_text(parameter.default)
                words.append(f"{parameter.name}:_{default}")
        yield " ".join([*words, "->"])


def main() -> None:
    functions = {name: getattr(torch.functional, name) for name in torch.functional.__all__}
    lines = {
        *BOUND_BY_HAND,
        *operator_lines(),
        *signature_lines("F", vars(torch.nn.functional)),
        *signature_lines("torch", functions),
        *signature_lines("Tensor", vars(torch.Tensor)),
        *signature_lines("funcol", vars(funcol)),
    }
    header = f"# Generated by scripts/generate_schema_table.py from torch {torch.__version__}."
    TABLE.write_text("\n".join([header, *sorted(lines)]) + "\n")


if __name__ == "__main__":
    main()
