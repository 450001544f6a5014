"""Compares the memory lens with what PyTorch's operators really did."""

import json
import re
import sys
from collections import Counter

import operator_samples
import torch
from support import Case, needs_torch

import fxlens


def without_strides(text):
    return re.sub(r"\]\[[\d, ]*\]cpu", "]", text)


def with_first_item_only(text):
    return re.sub(r"(?m)^ *getitem_\d+\b.*\n", "", text)


def judge(run, result):
    """`right`, `unknown`, or what is wrong."""
    owners = {name: result["shares_storage"].get(name, name) for name in run.owners}
    allocated = result["allocations"].get("call", [])
    if None in allocated:
        return "unknown"
    if owners != run.owners or allocated != run.allocated:
        return f"{owners} in {allocated} bytes, for {run.owners} in {run.allocated}"
    return "right"


def judge_total(run, result):
    allocated = result["allocations"].get("call", [])
    if None in allocated:
        return "unknown"
    return "right" if sum(allocated) == sum(run.allocated) else f"{allocated} bytes, for {run.allocated}"


def judge_flops(run, result):
    return (
        "unknown"
        if result["flops"] is None
        else "right"
        if result["flops"] == run.flops
        else f"{result['flops']} for {run.flops}"
    )


class Tied(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.third = (torch.nn.Linear(4, 4, bias=False) for _ in range(3))
        self.second.weight = self.first.weight

    def forward(self, x):
        return self.third(self.second(self.first(x)))


class TestMemory(Case):
    def lensed(self, path):
        return json.loads(self.run_program("memory", path, "--json"))["graphs"]

    def compare(self, what, runs, texts, judge_one, most_unknown):
        path = self.folder / "calls.txt"
        path.write_text("\n".join(texts))
        verdicts = [(run.name, judge_one(run, result)) for run, result in zip(runs, self.lensed(path), strict=True)]
        counts = Counter(verdict for _, verdict in verdicts)
        print(f"{what}: {len(runs)} calls, {counts['unknown']} unknown", file=sys.stderr)
        with self.subTest(what):
            self.assertEqual({name: each for name, each in verdicts if each not in ("right", "unknown")}, {})
            self.assertLessEqual(counts["unknown"], most_unknown * len(runs))

    @needs_torch(2, 14)
    def test_agrees_with_real_operators(self):
        runs = operator_samples.run_all()
        operators = {run.name.split(".")[1] for run in runs if run.name.startswith("aten.")}
        print(f"{len(operators)} ATen operators", file=sys.stderr)
        self.assertGreaterEqual(len(operators), 800)
        self.compare("with strides", runs, (run.text for run in runs), judge, 0.01)

        some = [run for run in runs if run.contiguous_inputs]
        self.compare("without strides", some, (without_strides(run.text) for run in some), judge, 0.01)
        some = [run for run in runs if run.name.startswith("aten.") and {"getitem", "getitem_1"} <= set(run.owners)]
        self.compare("first element only", some, (with_first_item_only(run.text) for run in some), judge_total, 0.5)
        some = [run for run in runs if run.flops]
        self.compare("FLOPs", some, (run.text for run in some), judge_flops, 0.3)

    @needs_torch(2, 14)
    def test_counts_tied_weights_once(self):
        archive, converted = self.folder / "tied.pt2", self.folder / "converted.json"
        program = torch.export.export(Tied(), (torch.ones(4),))
        torch.export.save(program, archive)
        self.run_program("convert", archive, "-o", converted)
        fxlens.save(program, self.path)
        for path in (archive, converted, self.path):
            self.assertEqual(self.lensed(path)[0]["by_kind"]["parameters"], 2 * 64, path)

    @needs_torch(2, 14)
    def test_does_not_tie_weights_without_data(self):
        with torch.device("meta"):
            model = torch.nn.Sequential(torch.nn.Linear(4, 4, bias=False), torch.nn.Linear(4, 4, bias=False))
            torch.export.save(torch.export.export(model, (torch.ones(4),)), self.folder / "meta.pt2")
        self.assertEqual(self.lensed(self.folder / "meta.pt2")[0]["by_kind"]["parameters"], 2 * 64)
