#!/usr/bin/env python3
"""Times `fxlens cycles` and `fxlens check` on a job with one wrong rank, beside reading and hashing its files.

Usage: many_ranks.py FXLENS [--ranks N]

Each rank has a graph of 10,000 nodes with 500 collectives, on three dimensions of a mesh. The files are made in the
temporary folder, so the runs find them in the page cache: 1,024 ranks need 5 GB. Times are processor time, the best
of up to three. Exits 1 if the verdict is wrong or a goal is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

LAYERS = 125
TP_SIZE = 8
TYPE = '"bf16[4096, 8192][8192, 1]cuda:0"'
OPERATORS = ["mm.default({0}, w)", "view.default({0}, [4096, 8192])", "mul.Tensor({0}, 0.5)", "silu.default({0})"]
HASHES = ["openssl sha256", "sha256sum", "cksum"]  # the goal is twice the first


def graph_lines(wrong: bool) -> Iterator[str]:
    """The wrong rank takes two groups of one layer in the other order."""
    yield "class GraphModule(torch.nn.Module):"
    yield f"    def forward(self, v0: {TYPE}, w: {TYPE}):"
    count = 0
    for layer in range(LAYERS):
        for group in ["0", "TP", "DP", "TP"] if wrong and layer == 100 else ["TP", "0", "DP", "TP"]:
            calls = ["aten." + OPERATORS[index % 4] for index in range(18)]
            calls.append(f"_c10d_functional.all_reduce.default({{0}}, 'sum', '{group}')")
            calls.append("_c10d_functional.wait_tensor.default({0})")
            for call in calls:
                if count % 3 == 0:
                    yield f"        # File: /job/model.py:{count % 80 + 1} in forward, code: h = self.block(h)"
                yield f"        v{count + 1}: {TYPE} = torch.ops.{call.format(f'v{count}')};  v{count} = None"
                count += 1
    yield f"        return (v{count},)"


def trace(wrong: bool) -> str:
    head = '{"aot_inference_graph": {}, "rank": 999999, "frame_id": 0, "frame_compile_id": 0, "has_payload": "0"}'
    return f"V0102 03:04:05.678000 99 torch/x.py:1] {head}\n" + "".join(f"\t{line}\n" for line in graph_lines(wrong))


def graph_file(program: str, text: str, scratch: Path) -> str:
    subprocess.run([program, "convert", "-", "-o", scratch], input=text.encode(), capture_output=True, check=True)
    converted = scratch.read_text()
    scratch.unlink()
    return converted.replace('"nodes":[', '"process_groups":MEMBERS,"runs":[0],"nodes":[')


def for_rank(template: str, rank: int, count: int) -> str:
    host = rank // TP_SIZE
    tp, dp = str(1 + TP_SIZE + host), str(1 + rank % TP_SIZE)
    members = {
        "0": list(range(count)),
        tp: list(range(host * TP_SIZE, (host + 1) * TP_SIZE)),
        dp: list(range(rank % TP_SIZE, count, TP_SIZE)),
    }
    text = template.replace("999999", str(rank), 1).replace("MEMBERS", json.dumps(members), 1)
    return text.replace("TP", tp).replace("DP", dp)


def measure(command: list[str]) -> tuple[float, int, str]:
    """The least processor time, the most memory, and the output."""
    runs: list[tuple[float, int]] = []
    output = ""
    while len(runs) < 3 and sum(time for time, _ in runs) < 5:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read() if process.stdout else ""
            usage = os.wait4(process.pid, 0)[2]
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024))
    return min(time for time, _ in runs), max(memory for _, memory in runs), output


def run_case(program: str, name: str, templates: list[str], count: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"rank{rank}") for rank in range(count)]
        for rank, path in enumerate(paths):
            path.write_text(for_rank(templates[rank == count - 1], rank, count))
        size = sum(path.stat().st_size for path in paths)
        hashing = [measure([*tool.split(), *map(str, paths)])[0] for tool in HASHES]
        passed = True
        for command in ("cycles", "check"):
            time, memory, output = measure([program, command, folder, "--engine", "cpu"])
            right = (
                f"ranks 0\N{EN DASH}{count - 2} agree; rank {count - 1} differs" in output and "Deadlock of" in output
            )
            ratios = " | ".join(f"{time / each:.2f} times {each:.2f} s" for each in hashing)
            print(f"| {name}, {size / 1e9:.1f} GB | `{command}` | {time:.2f} s | {memory / 1e6:.0f} MB | {ratios} |")
            if not right:
                print("The verdict is wrong.")
            passed &= right and time < 2 * hashing[0] and memory < 1e9
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--ranks", type=int, default=1024, help=f"a multiple of {TP_SIZE}")
    options = parser.parse_args()
    traces = [trace(False), trace(True)]
    with tempfile.TemporaryDirectory() as folder:
        files = [graph_file(options.program, text, Path(folder, "graph.json")) for text in traces]
    print("| Files | Command | Time | Memory | " + " | ".join(f"Against `{tool}`" for tool in HASHES) + " |")
    print("| --- " * (4 + len(HASHES)) + "|")
    cases = {"Traces": traces, "Graph files": files}
    results = [run_case(options.program, name, templates, options.ranks) for name, templates in cases.items()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
