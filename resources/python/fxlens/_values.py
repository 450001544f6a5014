"""What is known of a node's results. Nothing here reads a tensor's data or adds a guard on a symbolic size."""

from __future__ import annotations

import contextlib
from typing import Any, Iterable

import torch
from torch.fx.passes.shape_prop import TensorMetadata

from ._placements import MeshTable

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_PLAIN_WRAPPERS = ("DTensor", "AsyncCollectiveTensor")


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).rpartition(".")[2]


def example_value(node: torch.fx.Node) -> Any:
    """Export and AOTAutograd, Dynamo and ShapeProp each keep it under a key of their own."""
    return next((node.meta[key] for key in ("val", "example_value", "tensor_meta") if key in node.meta), None)


class ValueEncoder:
    """Encodes the results of one graph's nodes, and collects the symbols and meshes that they mention."""

    def __init__(self) -> None:
        self.symbol_ranges: dict[str, str] = {}
        self.meshes = MeshTable()

    def outputs(self, value: Any) -> list[dict[str, Any] | None]:
        several = isinstance(value, (list, tuple)) and not isinstance(value, TensorMetadata)
        outputs = [self._output(item) for item in (value if several else [value])]
        return outputs if any(outputs) else []

    def _output(self, value: Any) -> dict[str, Any] | None:
        if isinstance(value, _SYMBOLIC):
            return {"sym": self._expression(value)}
        if isinstance(value, TensorMetadata):
            shape, stride = self._extents(value.shape), self._extents(value.stride)
            return {"dtype": dtype_name(value.dtype), "shape": shape, "stride": stride}
        if not isinstance(value, torch.Tensor):
            return None
        output: dict[str, Any] = {"dtype": dtype_name(value.dtype)}
        with contextlib.suppress(RuntimeError):  # a nested or lazy tensor may have neither
            output["shape"] = self._extents(value.shape)
            if value.layout == torch.strided:
                output["stride"] = self._extents(value.stride())
        output["device"] = str(value.device)
        self.meshes.add(value, output)
        if value.layout != torch.strided:
            output["layout"] = str(value.layout).rpartition(".")[2]
        elif hasattr(value, "__tensor_flatten__") and type(value).__name__ not in _PLAIN_WRAPPERS:
            output["layout"] = type(value).__name__
        return output

    def _extents(self, extents: Any) -> list[int | str]:
        texts = (self._expression(extent) if isinstance(extent, _SYMBOLIC) else str(extent) for extent in extents)
        return [int(text) if text.isdigit() else text for text in texts]

    def _expression(self, value: Any) -> str:
        shape_env = getattr(value.node, "shape_env", None)
        if shape_env is None:  # a constant, or the ragged size of a nested tensor
            return str(value)
        expression = value.node.expr
        for symbol in expression.free_symbols:
            if str(symbol) not in self.symbol_ranges and symbol in shape_env.var_to_range:
                self.symbol_ranges[str(symbol)] = range_text(shape_env.var_to_range[symbol])
        return str(expression)


def name_shared_storages(inputs: Iterable[tuple[dict[str, Any], Any]]) -> None:
    """Takes encoded nodes with their values, and names each storage that several lie in after the first of them."""
    by_storage: dict[int, list[tuple[dict[str, Any], int]]] = {}
    for node, value in inputs:
        with contextlib.suppress(RuntimeError):  # a sparse or batched tensor has no storage
            if isinstance(value, torch.Tensor) and isinstance(offset := value.storage_offset(), int):
                by_storage.setdefault(value.untyped_storage()._cdata, []).append((node, offset))
    for sharers in by_storage.values():
        for node, offset in sharers if len(sharers) > 1 else ():
            node["outputs"][0].update({"storage": sharers[0][0]["name"]}, **({"offset": offset} if offset else {}))


def range_text(bounds: Any) -> str:
    lower, upper = (bounds.lower, bounds.upper) if hasattr(bounds, "lower") else (bounds.min_val, bounds.max_val)
    return f"VR[{lower}, {upper}]"
