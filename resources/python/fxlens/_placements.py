"""DTensor meshes and placements. The graph file has one mesh for each graph, where a graph may use several."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple


class _Dimension(NamedTuple):
    name: str
    size: int


class _Tensor(NamedTuple):
    mesh: tuple[_Dimension, ...]
    placements: list[str]
    output: dict[str, Any]


def is_dtensor(value: Any) -> bool:
    return any(base.__name__ == "DTensor" for base in type(value).__mro__)  # its module has moved over time


class MeshTable:
    """Collects the DTensors of a graph, then states their placements over one mesh."""

    def __init__(self) -> None:
        self._tensors: list[_Tensor] = []
        self.left_out = 0

    def add(self, tensor: Any, output: dict[str, Any]) -> None:
        if not is_dtensor(tensor):
            return
        mesh = tensor._spec.mesh
        names = getattr(mesh, "mesh_dim_names", None) or [""] * mesh.ndim
        dimensions = tuple(_Dimension(name, mesh.size(index)) for index, name in enumerate(names))
        self._tensors.append(_Tensor(dimensions, [_spelling(each) for each in tensor._spec.placements], output))

    def finish(self) -> dict[str, Any] | None:
        """Fills in each output's placements, and returns the mesh: the widest, and of those the most used."""
        uses = Counter(tensor.mesh for tensor in self._tensors)
        if not uses:
            return None
        mesh = max(uses, key=lambda each: (len(each), uses[each]))
        for tensor in self._tensors:
            if tensor.mesh == mesh:
                tensor.output["placements"] = tensor.placements
            elif all(dimension.name and dimension in mesh for dimension in tensor.mesh):
                # A tensor on a slice of the mesh is not split along the other dimensions.
                own = dict(zip(tensor.mesh, tensor.placements))
                tensor.output["placements"] = [own.get(dimension, "R") for dimension in mesh]
            else:
                tensor.output["layout"] = "DTensor"
                self.left_out += 1
        return {"dims": [{"name": name, "size": size} if name else {"size": size} for name, size in mesh]}


def _spelling(placement: Any) -> str:
    if hasattr(placement, "split_factor"):
        return f"_S({placement.dim}, {placement.split_factor})"
    if placement.is_shard():
        return f"S({placement.dim})"
    if placement.is_replicate():
        return "R"
    if hasattr(placement, "norm_type"):
        return "P(norm)"
    reduction = getattr(placement.reduce_op, "name", placement.reduce_op)  # an enum before torch 2.4
    return f"P({str(reduction).lower()})"
