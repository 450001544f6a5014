"""Measure what docs/internals/performance.md reports, and print its tables.

Usage: python3 tests/bench/run.py [reading] [cycles] [layout] [start] [window] [diff]

It needs a configured build/release, and the folder of real PyTorch output: ../shared, or $FXLENS_SHARED.
"""

import ast
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
FXLENS = BUILD / "bin" / "fxlens"
LARGE = Path(os.environ.get("FXLENS_SHARED", ROOT.parent / "shared")) / "corpus" / "large"
STEPS = LARGE.parents[1] / "oracles" / "step" / "graphs"
DOT_LIMIT_SECONDS = 30


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s | {self.megabytes:.0f} MB"


def cost_of(*arguments: str | Path, runs: int = 7, status: int = 0) -> Cost:
    """The median wall time and the peak memory of fxlens as a whole process."""
    seconds, kilobytes = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        # GNU time, because a child of this script would start out with this script's peak.
        done = subprocess.run(
            ["time", "-f", "%M", FXLENS, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        if done.returncode != status:
            sys.exit(done.stderr.decode())
        seconds.append(time.perf_counter() - start)
        kilobytes = max(kilobytes, int(done.stderr.split()[-1]))
    return Cost(statistics.median(seconds), kilobytes * 1024 / 1e6)


def json_from(*command: str | Path, given: bytes | None = None) -> Any:
    return json.loads(subprocess.run(command, input=given, capture_output=True, check=True).stdout)


def heading(*columns: str) -> None:
    print("\n| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns))


def unpacked(name: str, folder: Path) -> Path:
    path = folder / name
    path.write_bytes(gzip.decompress((LARGE / f"{name}.gz").read_bytes()))
    return path


def diamonds(nodes: int, folder: Path) -> Path:
    """A chain of diamonds, as print_readable prints it."""
    path = folder / f"diamonds-{nodes}.txt"
    kind = '"f32[8, 64][64, 1]cuda:0"'
    with path.open("w") as file:
        file.write(f"class GraphModule(torch.nn.Module):\n    def forward(self, add_0: {kind}):\n")
        for i in range(nodes // 3):
            file.write(
                f"        sin_{i}: {kind} = torch.ops.aten.sin.default(add_{i})\n"
                f"        cos_{i}: {kind} = torch.ops.aten.cos.default(add_{i});  add_{i} = None\n"
                f"        add_{i + 1}: {kind} = torch.ops.aten.add.Tensor(sin_{i}, cos_{i});"
                f"  sin_{i} = cos_{i} = None\n"
            )
        file.write(f"        return (add_{nodes // 3},)\n")
    return path


def reading(folder: Path) -> None:
    joint = unpacked("llama-126-joint.readable.txt", folder)
    text = joint.read_text()
    parses = []
    for _ in range(3):
        start = time.perf_counter()
        ast.parse(text)
        parses.append(time.perf_counter() - start)
    python, ours = statistics.median(parses), cost_of("info", joint, runs=15)
    heading("Reading the joint Llama-126", "Time", "Memory")
    print(f"| `fxlens info` | {ours} |")
    version = sys.version.split()[0]
    print(f"| `ast.parse`, Python {version} | {python:.3f} s, {python / ours.seconds:.0f} times as long | |")


def cycles(folder: Path) -> None:
    heading("Chain of diamonds", "`fxlens cycles`", "Memory", "The lens alone", "The lens, closed into one ring")
    for nodes in (100_000, 1_000_000):
        lens = json_from(BUILD / "tests/bin/bench_cycles", str(nodes))
        whole = cost_of("cycles", diamonds(nodes, folder))
        print(f"| {nodes:,} nodes | {whole} | {lens['acyclic_ms']:.1f} ms | {lens['ring_ms']:.1f} ms |")


def dot_time(path: Path) -> str:
    start = time.perf_counter()
    try:
        subprocess.run(
            ["dot", "-Nshape=box", "-Tplain", path], capture_output=True, timeout=DOT_LIMIT_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        return f"stopped at {DOT_LIMIT_SECONDS} s"
    return f"{time.perf_counter() - start:.1f} s"


def layout(folder: Path) -> None:
    dot_crossings = json.loads((LARGE / "dot-crossings.json").read_text())
    heading("Graph", "Nodes", "fxlens", "Memory", "`dot`", "Crossings", "`dot`'s", "Overlaps", "Edges through nodes")
    for name in [*sorted(dot_crossings), "llama-80", "llama-126", "llama-126-joint"]:
        path = unpacked(f"{name}.dot", folder)
        command: list[str | Path] = ["layout", path, "--flat", "--json"]
        drawing = subprocess.run([FXLENS, *command], capture_output=True, check=True).stdout
        faults = json_from(BUILD / "tests/bin/bench_quality", given=drawing)
        theirs = (dot_time(path), f"{dot_crossings[name]:,}") if name in dot_crossings else ("not run", "")
        print(
            f"| {name} | {faults['nodes']:,} | {cost_of(*command, runs=5)} | {theirs[0]} | {faults['crossings']:,} "
            f"| {theirs[1]} | {faults['overlaps']} | {faults['through']} |"
        )


def start(folder: Path) -> None:
    heading("Process start to first picture", "Time", "Memory", "Boxes")
    for title, path in [
        ("A sample of 24 nodes", ROOT / "resources/samples/host-sync.txt"),
        ("Llama-126", LARGE / "llama-126.readable.txt.gz"),
        ("Llama-126, joint", LARGE / "llama-126-joint.readable.txt.gz"),
        ("A million nodes", diamonds(1_000_000, folder)),
    ]:
        boxes = len(json_from(FXLENS, "layout", path, "--json")["graphs"][0]["nodes"])
        print(f"| {title} | {cost_of(path, '--screenshot', folder / 'window.png', runs=5)} | {boxes} |")


def window(folder: Path) -> None:
    # The joint graph has no symbolic size, so its sequence length becomes one.
    joint = unpacked("llama-126-joint.readable.txt", folder)
    joint.write_text(re.sub(r'"\w+\[[^]]*]', lambda shape: re.sub(r"\b2048\b", "s0", shape[0]), joint.read_text()))
    program = BUILD / "tests/bin/bench_window"
    for title, results in [
        ("Moving about in Llama-126", json_from(program, LARGE / "llama-126.readable.txt.gz")),
        ("Editing the joint Llama-126", json_from(program, joint, "edits")),
        ("Sharding Llama-126", json_from(program, LARGE / "llama-126.readable.txt.gz", "plans")),
        ("Changing the fuser of Llama-126", json_from(program, LARGE / "llama-126.readable.txt.gz", "fusers")),
        ("The training step of Llama-8B", json_from(program, STEPS / "llama-8b-b1.json.gz", "step")),
    ]:
        heading(title, "Samples", "Median", "95th percentile", "Worst")
        for name, times in results.items():
            cells = " | ".join(f"{times[key]:.1f} ms" for key in ("median", "p95", "worst"))
            print(f"| {name.capitalize()} | {times['count']:,} | {cells} |")


def diff(folder: Path) -> None:
    program = BUILD / "tests/bin/bench_diff"
    heading("Graph", "Nodes", "Trials", "Apart", "Stripped", "Anywhere", "Reordered")
    for name, trials in [
        ("onnx/resnet.legacy.onnx", 500),
        ("fx-readable/dtensor-fsdp-tp-2d.dynamo.txt", 500),
        ("fx-readable/moe.ep.txt", 500),
        ("fx-readable/bert.export.dynamic.txt", 500),
        ("fx-readable/gpt2.dynamo.txt", 500),
        ("pt2/llama.pt2", 500),
        ("fx-readable/llama.aot.joint.txt", 500),
        ("large/llama-32.dot.gz", 60),
        ("large/llama-126.readable.txt.gz", 40),
    ]:
        result = json_from(program, LARGE.parent / name, str(trials))
        shares = " | ".join(f"{100 * exact / trials:.1f}%" for exact in result["exact"])
        print(f"| `{Path(name).name}` | {result['nodes']:,} | {trials} | {shares} |")

    heading("`fxlens diff`", "Time", "Memory")
    for title, name in [("Llama-126", "llama-126"), ("Llama-126, joint", "llama-126-joint")]:
        path, edited = LARGE / f"{name}.readable.txt.gz", folder / "edited.json"
        edited.write_bytes(subprocess.run([program, path], capture_output=True, check=True).stdout)
        print(f"| {title}, with itself | {cost_of('diff', path, path)} |")
        print(f"| {title}, with a graph file of it after 20 edits | {cost_of('diff', path, edited, status=1)} |")
    layers = [LARGE / f"llama-{count}.readable.txt.gz" for count in (80, 126)]
    print(f"| Llama-80 with Llama-126 | {cost_of('diff', *layers, status=1)} |")


def main() -> None:
    parts: dict[str, Callable[[Path], None]] = {
        part.__name__: part for part in (reading, cycles, layout, start, window, diff)
    }
    chosen = sys.argv[1:] or list(parts)
    if not set(chosen) <= set(parts):
        sys.exit(__doc__)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    subprocess.run(["cmake", "--build", BUILD, "--target", "benchmarks"], stdout=sys.stderr, check=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            parts[name](Path(folder))
            sys.stdout.flush()


if __name__ == "__main__":
    main()
