"""What the tests share. Importing this makes `fxlens` the package of this checkout."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import torch
import torch._dynamo

PACKAGE = Path(__file__).resolve().parents[2] / "resources" / "python"
sys.path.insert(0, str(PACKAGE))

OLD = '{"format": "fxlens-graph", "version": 1, "graphs": []}'


def needs_torch(major, minor):
    return unittest.skipIf(torch.__version__ < (major, minor), f"needs torch {major}.{minor}")


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"), parse_constant=_refuse)


def by_name(items):
    return {item["name"]: item for item in items}


def field(graph, key):
    """The distinct values of one field among a graph's nodes."""
    return {node[key] for node in graph["nodes"] if key in node}


def structure(graph):
    """Of a live graph: each node's name, kind and inputs."""
    return [(node.name, node.op, [each.name for each in node.all_input_nodes]) for node in graph.nodes]


def saved_structure(graph):
    return [(node["name"], node["op"], node.get("inputs", [])) for node in graph["nodes"]]


class Spy:
    """A backend for torch.compile that notes the live graphs, as a check on the recorded ones."""

    def __init__(self):
        self.structures = {}
        self.shapes = {}

    def note(self, stage, module):
        self.structures[stage] = structure(module.graph)
        values = {node.name: node.meta.get("val", node.meta.get("example_value")) for node in module.graph.nodes}
        self.shapes[stage] = {name: list(value.shape) for name, value in values.items() if torch.is_tensor(value)}

    def backend(self, module, inputs):
        from functorch.compile import default_partition, make_boxed_func
        from torch._dynamo.backends.common import aot_autograd

        def compiler(stage):
            def compile_graph(graph_module, _inputs):
                self.note(stage, graph_module)
                return make_boxed_func(graph_module.forward)

            return compile_graph

        self.note("dynamo", module)
        compilers = {"fw_compiler": compiler("forward"), "bw_compiler": compiler("backward")}
        return aot_autograd(partition_fn=default_partition, **compilers)(module, inputs)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.path = self.folder / "graph.json"
        torch._dynamo.reset()
        torch.manual_seed(0)

    def graphs(self):
        return load(self.path)["graphs"]

    def messages(self):
        return [notice["message"] for notice in load(self.path).get("notices", [])]

    def run_program(self, *arguments):
        program = os.environ.get("FXLENS_PROGRAM")
        if not program:
            self.skipTest("FXLENS_PROGRAM is not set")
        result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=60)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def as_the_program_reads(self, path):
        converted = self.folder / "converted.json"
        self.run_program("convert", path, "-o", converted)
        return load(converted)["graphs"]

    def assert_matches_live(self, graphs, spy):
        self.assertEqual(set(spy.structures), {"dynamo", "forward", "backward"})
        for stage, live in spy.structures.items():
            with self.subTest(stage=stage):
                graph = by_name(graphs)[stage]
                self.assertEqual(saved_structure(graph), live)
                nodes = by_name(graph["nodes"])
                shapes = {name: nodes[name]["outputs"][0]["shape"] for name in spy.shapes[stage]}
                self.assertEqual(shapes, spy.shapes[stage])
