"""Write the installed PyTorch's table in resources/rules/allowlist-*.txt, which allowlist_tables.py describes.

Usage: python scripts/generate_allowlist_tables.py

Run it under torch 2.1, which has `allowed_functions`, and under each version from 2.3 on, which have `trace_rules`.
It needs NumPy.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import keyword
import sys
import types
import warnings
import weakref
from pathlib import Path
from typing import Any, Iterator

import torch
import torch._dynamo
from allowlist_tables import Rule, Table, read_tables, table_text

RULES = Path(__file__).resolve().parent.parent / "resources" / "rules"

# Namespaces that are listed with all that they import. Other modules of torch are listed with what they define.
LIBRARY = [
    "builtins",
    "collections",
    "copy",
    "functools",
    "inspect",
    "itertools",
    "logging",
    "math",
    "operator",
    "random",
    "time",
    "typing",
    "warnings",
    "numpy",
    "numpy.fft",
    "numpy.linalg",
    "numpy.random",
    "functorch",
    "functorch.experimental.control_flow",
]
TORCH = [
    "torch",
    "torch._dynamo",
    "torch._inductor",
    "torch._functorch.deprecated",
    "torch._higher_order_ops.cond",
    "torch._dynamo.external_utils",
    "torch.amp",
    "torch.compiler",
    "torch.distributed._functional_collectives",
    "torch.distributed._tensor",
    "torch.distributed.algorithms._checkpoint.checkpoint_wrapper",
    "torch.distributed.fsdp",
    "torch.fx._symbolic_trace",
    "torch.nn.functional",
    "torch.nn.init",
    "torch.nn.modules.rnn",
    "torch.nn.utils.rnn",
    "torch.optim.lr_scheduler",
    "torch.utils._foreach_utils",
    "torch.utils._pytree",
    "torch.utils.checkpoint",
]
# Modules of torch that `import` cannot reach, or that leave no trace in sys.modules.
ATTRIBUTES = ["torch._VF", "torch._C._dynamo.eval_frame", "torch.optim.adam", "torch.optim.sgd"]
OPERATORS = ["aten", "prims", "higher_order", "_c10d_functional", "c10d_functional", "quantized"]


class AllowedFunctions:
    """Dynamo's rules in torch 2.1."""

    allowed, disallowed = "allowed", "disallowed"
    _EXCLUDED = (
        "torch.optim.",
        "torch.utils._foreach_utils",
        "torch.nn.modules.rnn.",
        "torch._dynamo.",
        "torch._C._dynamo.",
        "torch._inductor.",
        "torch.fx.",
        "torch.distributed.fsdp.",
        "torch.distributed._tensor.",
    )

    def __init__(self) -> None:
        self._tables = importlib.import_module("torch._dynamo.allowed_functions")
        self._tables.is_allowed(torch.add)  # it walks torch once, and must not meet what this script imports later
        self._unwalked = sorted(torch._dynamo.config.allowed_functions_module_string_ignorelist)

    def judge(self, value: Any) -> tuple[str, str]:
        if id(value) in self._tables._disallowed_function_ids:
            return "disallowed", "in the explicit disallowed set"
        if is_operator(value):
            return "allowed", "an operator under torch.ops"
        if self._tables.is_allowed(value):
            return "allowed", "found under the allowed prefixes torch and math"
        if self._tables.is_builtin_callable(value):
            return "builtin", "a builtin that Dynamo evaluates itself"
        if self._tables.is_builtin_constant(value):
            return "builtin", "a builtin constant"
        if self._tables.is_numpy(value):
            return "numpy", "a NumPy function, which Dynamo maps to torch"
        return "traced-through", self._why_traced(value)

    def _why_traced(self, value: Any) -> str:
        module = getattr(inspect.getmodule(value), "__name__", "")
        if isinstance(value, torch._ops.HigherOrderOperator):
            return "a higher-order operator, whose functions Dynamo must see"
        if module.startswith("torch._functorch") and getattr(value, "__name__", "") in ("grad", "vmap"):
            return "a transform, whose function Dynamo must see"
        for prefix in (*self._EXCLUDED, *self._unwalked):
            if module.startswith(prefix):
                return f"under the excluded prefix {prefix.rstrip('.')}"
        return "not in the allowed set"

    def can_disallow(self, value: Any) -> bool:
        return bool(self._tables.is_allowed(value))

    def can_allow(self, value: Any) -> bool:
        return True

    def is_rewritten(self, value: Any) -> bool:
        return is_among(value, torch._dynamo.variables.torch.constant_fold_functions)

    def prefixes(self) -> Iterator[tuple[str, Rule]]:
        yield "", Rule("traced-through", "-", "not in the allowed set")
        for prefix in ("torch.", "math."):
            yield prefix, Rule("allowed", "d", "found under the allowed prefixes torch and math")
        for prefix in (*self._EXCLUDED, *self._unwalked):
            yield prefix, Rule("traced-through", "-", f"under the excluded prefix {prefix.rstrip('.')}")
        yield "torch.ops.", Rule("allowed", "d", "an operator under torch.ops")
        reason = "a higher-order operator, whose functions Dynamo must see"
        yield "torch.ops.higher_order.", Rule("traced-through", "-", reason)
        yield "numpy.", Rule("numpy", "-", "a NumPy function, which Dynamo maps to torch")
        for prefix in ("builtins.", "operator."):
            yield prefix, Rule("builtin", "-", "a builtin that Dynamo evaluates itself")


class TraceRules:
    """Dynamo's rules from torch 2.3 on."""

    allowed, disallowed = "in-graph", "skipped"

    def __init__(self) -> None:
        self._tables = importlib.import_module("torch._dynamo.trace_rules")
        variables = importlib.import_module("torch._dynamo.variables.torch")
        self._in_graph = variables.TorchInGraphFunctionVariable
        self._rewritten = [*variables.constant_fold_functions, *getattr(self._in_graph, "_get_handlers", dict)()]
        self._allows_weakly = "weakref" in inspect.getsource(torch._dynamo.allow_in_graph)

    def judge(self, value: Any) -> tuple[str, str]:
        if not callable(value):
            return "not-callable", "a module or a value"
        variable = self._tables.lookup_callable(value)
        if variable is None and self._tables.is_numpy(value):
            return "numpy", "a NumPy function, which Dynamo maps to torch"
        if variable is None and isinstance(value, torch._ops.HigherOrderOperator):
            return "higher-order", "a higher-order operator, whose functions Dynamo must see"
        variable = variable or self._lookup(value)
        name = getattr(variable, "__name__", "")
        if variable is self._in_graph:
            return "in-graph", self._why_in_graph(value)
        if "Builtin" in name:
            return "builtin", "a builtin that Dynamo evaluates itself"
        if inspect.isclass(value):
            return "class", "a class, whose construction Dynamo models itself"
        if name == "PolyfilledFunctionVariable":
            return "inlined", "replaced by a Python version that Dynamo traces"
        if name == "SkipFunctionVariable":
            return "skipped", self._why_by_file(value, "skipped")
        if name in ("UserFunctionVariable", "FunctorchHigherOrderVariable"):
            return "inlined", self._why_by_file(value, "inlined")
        return "special", f"handled by Dynamo's {name}" if name else "an object that trace_rules cannot look up"

    def _lookup(self, value: Any) -> Any:
        try:
            return self._tables.lookup(value)
        except AttributeError:  # torch 2.6 asks every callable for its name
            return None

    def _why_in_graph(self, value: Any) -> str:
        if is_operator(value):
            return "an operator under torch.ops"
        if self._tables.is_aten_op_or_tensor_method(value):
            return "a method of Tensor"
        if self._tables.is_callable_allowed(value):
            return "PyTorch itself gives it to allow_in_graph"
        return "listed as in-graph in trace_rules"

    def _why_by_file(self, value: Any, verdict: str) -> str:
        if value in self._tables.get_torch_obj_rule_map():
            return f"listed as {verdict} in trace_rules"
        if self._tables.is_callable_disallowed(value):
            return "PyTorch itself disallows it"
        file = self._tables.getfile(value)
        if file is None:
            return "native code that trace_rules does not list"
        if file.startswith(str(Path(torch.__file__).parent)) or verdict == "skipped":
            return f"defined in a module whose functions are {verdict}"
        return "Python code outside the skipped modules"

    def can_disallow(self, value: Any) -> bool:
        return self._in_graph in (self._tables.lookup_callable(value), self._lookup(value))

    def can_allow(self, value: Any) -> bool:
        try:
            weakref.ref(value)
        except TypeError:
            return not self._allows_weakly
        return True

    def is_rewritten(self, value: Any) -> bool:
        return is_among(value, self._rewritten)

    def prefixes(self) -> Iterator[tuple[str, Rule]]:
        yield "", Rule("inlined", "-", "Python code outside the skipped modules")
        inlined = sorted({*self._tables.MOD_INLINELIST, *self._tables.LEGACY_MOD_INLINELIST})
        skiplist = getattr(self._tables, "MOD_SKIPLIST", ["torch"])
        skipped = [name for name in sorted(skiplist) if not name.startswith(tuple(inlined))]
        libraries = [*self._tables.THIRDPARTY_SKIPLIST, *(each.__name__ for each in self._tables.BUILTIN_SKIPLIST)]
        for name in inlined:
            yield name + ".", Rule("inlined", "-", "defined in a module whose functions are inlined")
        for name in (*skipped, *libraries):
            if name not in ("numpy", "torch._C"):
                yield name + ".", Rule("skipped", "-", "defined in a module whose functions are skipped")
        yield "torch._C.", Rule("skipped", "-", "native code that trace_rules does not list")
        yield "torch.Tensor.", Rule("in-graph", "d", "a method of Tensor")
        yield "torch.ops.", Rule("in-graph", "d", "an operator under torch.ops")
        reason = "a higher-order operator, whose functions Dynamo must see"
        yield "torch.ops.higher_order.", Rule("higher-order", "-", reason)
        yield "numpy.", Rule("numpy", "-", "a NumPy function, which Dynamo maps to torch")
        for prefix in ("builtins.", "operator."):
            yield prefix, Rule("builtin", "-", "a builtin that Dynamo evaluates itself")


def is_operator(value: Any) -> bool:
    return isinstance(value, (torch._ops.OpOverloadPacket, torch._ops._OpNamespace))


def is_among(value: Any, values: Any) -> bool:
    return any(value is each for each in values)


def is_private(name: str) -> bool:
    return name.startswith("_") or "._" in name


def flags_of(value: Any, dynamo: AllowedFunctions | TraceRules) -> str:
    """n: not callable. c: a class. d: can be disallowed. w: cannot be allowed. f: a call may leave no node."""
    if not callable(value):
        return "n"
    can_disallow = dynamo.can_disallow(value)
    is_math = getattr(value, "__module__", None) == "math"
    holds = {
        "c": inspect.isclass(value),
        "d": can_disallow,
        "w": not can_disallow and not dynamo.can_allow(value),
        "f": can_disallow and (is_math or dynamo.is_rewritten(value)),
    }
    return "".join(flag for flag, is_set in holds.items() if is_set) or "-"


def members(owner: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    for name in names:
        if name.isidentifier() and name.isascii():
            with contextlib.suppress(Exception):  # deprecated or lazy attributes may raise anything
                yield name, getattr(owner, name)


def module_members(path: str, module: Any, dynamo: AllowedFunctions | TraceRules) -> Iterator[tuple[str, Any]]:
    """Public modules give their public names. Private ones give what a graph can call and a user can disallow."""
    is_native = path == "torch._VF" or path.split(".")[:2] == ["torch", "_C"]
    is_whole = path in (*LIBRARY, *TORCH) or is_native or (hasattr(module, "__path__") and not is_private(path))
    names = dir(torch._C._VariableFunctions if path == "torch._VF" else module)
    for name, value in members(module, names):
        if name.startswith("__") or (keyword.iskeyword(name) and path != "builtins"):
            continue
        if isinstance(value, types.ModuleType):
            if value.__name__ == f"{path}.{name}" and (is_whole or not is_private(path)):
                yield name, value
        elif not callable(value):
            if isinstance(value, torch.dtype) or path == "builtins":
                yield name, value
        elif is_whole or getattr(value, "__module__", None) == path:
            is_listed = isinstance(dynamo, TraceRules) and dynamo.can_disallow(value)
            is_public = is_whole or not is_private(path)
            if is_listed or (is_public and (not name.startswith("_") or is_native or path in TORCH)):
                yield name, value


def operator_members(space: str) -> Iterator[tuple[str, Any]]:
    namespace = getattr(torch.ops, space)
    if space == "higher_order":
        return members(namespace, sorted(torch._ops._higher_order_ops))
    schemas = (schema.name.partition("::") for schema in torch._C._jit_get_all_schemas())
    return members(namespace, sorted({name for owner, _, name in schemas if owner == space}))


def named_objects(dynamo: AllowedFunctions | TraceRules) -> dict[str, Any]:
    for path in (*LIBRARY, *TORCH):
        with contextlib.suppress(ModuleNotFoundError):  # not every version has each
            importlib.import_module(path)
    modules = {
        path: module
        for path, module in sys.modules.copy().items()
        if path in LIBRARY or (path.split(".")[0] == "torch" and not path.startswith(("torch.ops", "torch.classes")))
    }
    for path in ATTRIBUTES:
        modules[path] = sys.modules.get(path) or getattr(modules[path.rpartition(".")[0]], path.rpartition(".")[2])

    objects: dict[str, Any] = {path: module for path, module in modules.items() if "." not in path}
    for path, module in modules.items():
        objects.update((f"{path}.{name}", value) for name, value in module_members(path, module, dynamo))
    methods = members(torch.Tensor, dir(torch.Tensor))
    objects.update((f"torch.Tensor.{name}", value) for name, value in methods if callable(value))
    del objects["torch.Tensor.__class__"]
    for space in OPERATORS:
        objects[f"torch.ops.{space}"] = getattr(torch.ops, space)
        objects.update((f"torch.ops.{space}.{name}", value) for name, value in operator_members(space))
    return objects


def printed_names(objects: dict[str, Any]) -> dict[str, Any]:
    """How a graph spells each function, where no attribute has that name."""
    printed: dict[str, Any] = {}
    for name, value in objects.items():
        if inspect.isroutine(value) and name.startswith("torch.") and not name.startswith("torch.Tensor."):
            with contextlib.suppress(Exception):
                spelling = torch.fx.node._get_qualified_name(value)
                if spelling.startswith("torch.") and all(part.isidentifier() for part in spelling.split(".")):
                    # Closures share a name, which then stands for none of them.
                    printed[spelling] = value if printed.get(spelling, value) is value else None
    return {name: value for name, value in printed.items() if name not in objects and value is not None}


def is_reachable(name: str, value: Any) -> bool:
    """Whether a script that spells the name gets the object. A package may hide a module behind a function."""
    package, *parts = name.split(".")
    found: Any = sys.modules[package]
    for part in parts:
        found = getattr(found, part, None)
    return found is value or (inspect.isroutine(value) and found == value)


def preference(name: str, value: Any) -> tuple[Any, ...]:
    """Lower for the name that people know: reachable, in the object's own package, public, its own, and short."""
    home = (getattr(value, "__module__", None) or name).lstrip("_").split(".")[0]
    is_renamed = not str(getattr(value, "__name__", name)).endswith(name.rpartition(".")[2])
    is_foreign = name.split(".")[0] != home
    return not is_reachable(name, value), is_foreign, is_private(name), name.count("."), is_renamed, name


def installed_table(dynamo: AllowedFunctions | TraceRules) -> Table:
    attributes = named_objects(dynamo)
    # What can be disallowed must have a name that a script can spell.
    reachable = {id(value) for name, value in attributes.items() if is_reachable(name, value)}
    objects = {
        name: value
        for name, value in {**printed_names(attributes), **attributes}.items()
        if id(value) in reachable or not dynamo.can_disallow(value)
    }
    preferred: dict[int, str] = {}
    for name in sorted(objects, key=lambda name: preference(name, objects[name])):
        preferred.setdefault(id(objects[name]), name)

    names: dict[str, Rule | str] = {name: preferred[id(value)] for name, value in objects.items()}
    for name in preferred.values():
        verdict, reason = dynamo.judge(objects[name])
        names[name] = Rule(verdict, flags_of(objects[name], dynamo), reason)
    head = [
        f"# Written by scripts/{Path(__file__).name} from torch {torch.__version__.partition('+')[0]}.",
        f"version {'.'.join(torch.__version__.split('.')[:2])} {dynamo.allowed} {dynamo.disallowed}",
    ]
    return Table(head, dict(dynamo.prefixes()), names)


def main() -> None:
    warnings.simplefilter("ignore")
    if importlib.util.find_spec("torch._dynamo.allowed_functions"):
        (RULES / "allowlist-2.1.txt").write_text(table_text(installed_table(AllowedFunctions())), encoding="ascii")
        return
    installed = installed_table(TraceRules())
    newest, between = RULES / "allowlist-2.14.txt", RULES / "allowlist-between.txt"
    by_version = {each.version(): each for each in (*read_tables(newest.read_text() + between.read_text()), installed)}
    tables = sorted(by_version.values(), key=Table.version, reverse=True)
    newest.write_text(table_text(tables[0]), encoding="ascii")
    between.write_text("".join(map(table_text, tables[1:], tables)), encoding="ascii")


if __name__ == "__main__":
    main()
