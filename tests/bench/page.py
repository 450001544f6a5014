#!/usr/bin/env python3
"""Measures HTML pages: their size, the time to write them, and the time until Chromium has drawn them.

Usage: page.py FXLENS

The models come from the folder of real PyTorch output: ../shared, or $FXLENS_SHARED. Exits 1 if a page reaches 5 MB,
or takes over a second to draw.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from run import LARGE, diamonds

sys.path.append(str(Path(__file__).resolve().parents[1] / "page"))
from browser import Browser

# The second frame begins once the first is painted. The clock starts with the navigation.
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"


def many_graphs(count: int, folder: Path) -> Path:
    graphs = []
    for index in range(count):
        value = {"dtype": "float32", "shape": [index + 1, 64], "device": "cuda:0"}
        nodes = [
            {"name": f"n{at}", "target": "torch.relu", "inputs": [f"n{at - 1}"] if at else [], "outputs": [value]}
            for at in range(40)
        ]
        graphs.append({"name": f"graph{index}", "nodes": nodes})
    path = folder / f"{count}-graphs.json"
    path.write_text(json.dumps({"format": "fxlens-graph", "version": 1, "graphs": graphs}))
    return path


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(program: str, source: Path, page: Path, browser: Browser) -> bool:
    start = processor_time()
    command = [program, "export", str(source), "-o", str(page), "--source", "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["page"]
    seconds = processor_time() - start
    times = []
    for _ in range(5):
        before = browser.processor_time()
        browser.open(page)
        times.append((browser.value(DRAWN) / 1000, browser.processor_time() - before))
        if not browser.texts("#drawing text"):
            sys.exit(f"the page of {source.name} shows no diagram")
    size = page.stat().st_size / 1e6
    drawn, busy = (statistics.median(column) for column in zip(*times))
    left_out = " ".join(result["left_out"]) or "Nothing"
    print(
        f"| {source.name} | {size:.1f} MB | {seconds:.1f} s | {drawn:.2f} s | {busy:.2f} s | {left_out} |", flush=True
    )
    return bool(size < 5 and drawn < 1)


def main() -> int:
    print("| Input | Page | Written in | Drawn in | Chromium busy | Left out |\n| --- | --- | --- | --- | --- | --- |")
    browser = Browser()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            sources = [LARGE / f"llama-126{kind}.readable.txt.gz" for kind in ("", "-joint")]
            sources += [diamonds(1_000_000, folder), many_graphs(5000, folder)]
            results = [measure(sys.argv[1], source, folder / "page.html", browser) for source in sources]
    finally:
        browser.close()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
