"""Predictions from captures against what real Dynamo did, as recorded outside the repository."""

import importlib.util
import json
import os
import sys
import unittest
from pathlib import Path

import support
import torch

import fxlens

SHARED = Path(os.environ.get("FXLENS_SHARED") or Path(__file__).resolve().parents[3] / "shared")
ORACLE = SHARED / "oracles" / "allowlist"


def oracle_models():
    """Under the name that the recorded edits use."""
    spec = importlib.util.spec_from_file_location("models", ORACLE / "models.py")
    module = sys.modules["models"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@unittest.skipUnless(ORACLE.is_dir(), "needs the shared folder")
@unittest.skipUnless(torch.__version__.startswith("2.14."), "the oracle was made with torch 2.14")
class Captures(support.Case):
    def predict(self, build, edit):
        model, args = build()
        torch._dynamo.reset()
        with fxlens.capture(self.path), torch.no_grad():
            torch.compile(model, backend="eager")(*args)
        flags = [part for action, names in edit.items() for name in names for part in (f"--{action}", name)]
        return json.loads(self.run_program("allowlist", self.path, *flags, "--json"))["graphs"][0]

    def test_regions(self):
        if "models" in sys.modules:
            self.addCleanup(sys.modules.__setitem__, "models", sys.modules["models"])
        else:
            self.addCleanup(sys.modules.pop, "models")
        right, certain = [], []
        for name, (build, edit, _) in oracle_models().CASES.items():
            if name.startswith("bert") and importlib.util.find_spec("transformers") is None:
                continue
            truth = support.load(ORACLE / "breaks" / f"{name}.truth.json")
            result = self.predict(build, edit)
            targets = {node["name"]: node["target"] for node in truth["nodes"]}
            predicted = [[targets.get(node, node) for node in region] for region in result["regions"]]
            real = [truth["graphs"][index] for index in truth["run_order"]]
            right.append(predicted == real)
            certain.append(result["certain"])
            if result["certain"]:
                with self.subTest(name):
                    self.assertEqual(predicted, real)
                    self.assertEqual(result["graph_count"], truth["graph_count"])
                    self.assertEqual(result["fullgraph"], truth["fullgraph_ok"])
        print(f"of {len(right)} captures, {sum(right)} are right and {sum(certain)} are certain")
        self.assertEqual(sum(right), len(right))
        self.assertEqual(sum(certain), len(certain))
