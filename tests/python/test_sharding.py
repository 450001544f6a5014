"""Runs generated scripts on real DTensors, as rank 0 of a fake process group, and compares what they send."""

from __future__ import annotations

import json
import unittest
from typing import Any

import torch
from parallel_models import VOCABULARY, WIDTH, Gpt2Block, Llama, LlamaBlock
from support import Case, needs_torch
from torch.utils._python_dispatch import TorchDispatchMode

if not torch.distributed.is_available():
    raise unittest.SkipTest("this PyTorch is built without torch.distributed")

from torch.distributed._tensor import DTensor
from torch.testing._internal.distributed.fake_pg import FakeStore

KINDS = {"all_reduce": "all_reduce", "all_gather_into_tensor": "all_gather", "reduce_scatter_tensor": "reduce_scatter"}


class Recorder(TorchDispatchMode):
    """Notes each collective as its kind, its mesh dimension and the bytes of its input."""

    def __init__(self, mesh: Any) -> None:
        super().__init__()
        self.dimensions = {mesh.get_group(index).group_name: index for index in range(mesh.ndim)}
        self.sent: list[tuple[str, int, int]] = []
        self.gathered = 0  # the bytes that FSDP puts in

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if DTensor in types:
            return NotImplemented
        if "c10d" in func.namespace and (kind := KINDS.get(func.overloadpacket.__name__)):
            group = args[-1] if isinstance(args[-1], str) else args[-1].group_name
            self.sent.append((kind, self.dimensions[group], args[0].nbytes))
        if func is torch.ops.c10d._allgather_base_.default:
            self.gathered += args[1].nbytes
        return func(*args, **(kwargs or {}))


@needs_torch(2, 14)
class ScriptTest(Case):
    def setUp(self) -> None:
        super().setUp()
        torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=4)
        self.addCleanup(torch.distributed.destroy_process_group)

    def agrees(self, model: torch.nn.Module, *flags: object, archive: bool = False) -> tuple[list[str], str]:
        """Asserts that the script sends what was predicted, and returns the kinds of that, and the script."""
        x = torch.randint(VOCABULARY, (4, 8)) if isinstance(model, Llama) else torch.randn(4, 8, WIDTH)
        program = torch.export.export(model, (x,))
        path = self.folder / ("model.pt2" if archive else "model.txt")
        if archive:
            torch.export.save(program, path)
        else:
            path.write_text(program.graph_module.print_readable(print_output=False))
        predicted = json.loads(self.run_program("sharding", path, "--json", *flags))["graphs"][0]
        self.assertTrue(predicted["per_rank"]["sent_complete"], predicted["findings"])

        script = self.run_program("script", path, *flags)
        defined: dict[str, Any] = {}
        exec(script, defined)
        mesh = defined["shard_model"](model, "cpu")
        x = defined["shard_input"](mesh, "x", x if mesh.ndim == 1 else x[:2])
        with torch.no_grad(), Recorder(mesh) as recorder:
            result = model(x)

        expected = [(each["kind"], each["mesh_dim"], each["bytes"]) for each in predicted["collectives"]]
        # The last mesh dimension is the model's. Along the other, FSDP gathers a block's parameters all at once.
        self.assertEqual(recorder.sent, [each for each in expected if each[1] == mesh.ndim - 1])
        self.assertEqual(recorder.gathered, sum(each[2] for each in expected if each[1] < mesh.ndim - 1))
        last = program.graph.output_node().args[0][0].name
        self.assertEqual([str(each) for each in result.placements], predicted["placements"][last][-1:])
        return [kind for kind, _, _ in expected], script

    def test_tensor_parallel_uses_styles(self) -> None:
        kinds, script = self.agrees(LlamaBlock(), "--mesh", "tp=4", "--preset", "tp")
        self.assertEqual(kinds, ["all_reduce"] * 2)
        self.assertIn('("*.o_proj", RowwiseParallel(use_local_output=False))', script)

    def test_sequence_parallel(self) -> None:
        for archive in (False, True):
            kinds, _ = self.agrees(Llama(), "--mesh", "tp=4", "--preset", "sp", archive=archive)
            self.assertEqual(kinds, ["reduce_scatter", "all_gather"] * 5 + ["all_gather"])

    def test_data_and_tensor_parallel(self) -> None:
        kinds, script = self.agrees(LlamaBlock(), "--mesh", "dp=2,tp=2", "--preset", "dp,tp")
        self.assertEqual(kinds, ["all_reduce"] * 2)
        self.assertIn("parallelize_module", script)

    def test_fsdp_with_tensor_parallel(self) -> None:
        kinds, script = self.agrees(LlamaBlock(), "--mesh", "dp=2,tp=2", "--preset", "fsdp,tp")
        self.assertEqual((kinds.count("all_gather"), kinds.count("all_reduce")), (9, 2))
        self.assertIn("fully_shard(", script)

    def test_transposed_and_fused_weights(self) -> None:
        kinds, _ = self.agrees(Gpt2Block(), "--mesh", "tp=4", "--preset", "tp")
        self.assertEqual(kinds, ["all_gather", "all_reduce", "all_reduce"])

    def test_plan_by_node_names_with_implicit_collectives(self) -> None:
        plan = self.folder / "plan.json"
        placements = {"p_mlp_*_proj_weight": ["S(0)"], "p_mlp_down_proj_weight": ["S(1)"], "*o_proj*": ["S(1)"]}
        placements['"]\nraise SystemExit #'] = ["R"]
        plan.write_text(json.dumps({"mesh": {"dims": [{"name": "tp", "size": 4}]}, "placements": placements}))
        kinds, _ = self.agrees(LlamaBlock(), "--plan", plan)
        self.assertIn("all_reduce", kinds)
