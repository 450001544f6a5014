"""Compare predicted throughput with published runs, and print the table of docs/internals/accuracy.md.

Usage: python3 tests/bench/step_time.py FXLENS

Each row is predicted with the `sustained_share` that fits the other rows best. It exits with 1 unless the median error
is under 15%. It needs the folder of real PyTorch output: ../shared, or $FXLENS_SHARED.
"""

import functools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ORACLE = Path(os.environ.get("FXLENS_SHARED", ROOT.parent / "shared")) / "oracles" / "step"
TABLE = json.loads((ROOT / "resources/rules/gpus.json").read_text())
ROWS = [row for row in map(json.loads, (ORACLE / "published.jsonl").read_text().splitlines()) if not row["compiled"]]
SHARES = [share / 100 for share in range(60, 101)]
MEASURED_SHARES = [0.6, 0.7, 0.8, 1.0]  # between two, the time is taken as linear in 1 / share


def fxlens(*arguments: str | Path) -> Any:
    done = subprocess.run([sys.argv[1], "step", *arguments, "--json"], capture_output=True, check=False)
    return json.loads(done.stdout)["step"] if done.returncode == 0 else sys.exit(done.stderr.decode())


def flags_of(row: dict[str, Any]) -> list[str]:
    sizes = {name: size for name, size in row["parallel"].items() if name != "sp" and size > 1}
    flags = ["--gpu", row["gpu"], "--precision", row["precision"], "--preset", ",".join(sizes)]
    flags += ["--mesh", ",".join(f"{name}={size}" for name, size in sizes.items())]
    flag = {"none": None, "full": "--checkpoint", "selective-op": "--selective"}[row["checkpoint"]]
    return [*flags, flag, "model.layers.*"] if flag else flags


@functools.cache
def rates_of(index: int) -> list[float]:
    """Tokens a second at each measured share. A workspace's own FLOP rate stands in for a change to the table."""
    row = ROWS[index]
    peak = next(gpu for gpu in TABLE["gpus"] if gpu["id"] == row["gpu"])["tflops"]["bfloat16"] * 1e12
    rates = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "row.fxlens")
        fxlens(ORACLE / row["graph_bf16"], *flags_of(row), "--save", path)
        workspace = json.loads(path.read_text())
        if "at 2.4 TB/s" in (row["note"] or ""):
            workspace["settings"]["gpu"]["bandwidth"] = 2.4e12
        for share in MEASURED_SHARES:
            workspace["settings"]["gpu"]["flops"] = peak * share / TABLE["timing"]["sustained_share"]
            path.write_text(json.dumps(workspace))
            rates.append(fxlens(path)["tokens_per_second"])
    return rates


def predicted(index: int, share: float) -> float:
    above = max(1, next(at for at, each in enumerate(MEASURED_SHARES) if each >= share))
    low, high = MEASURED_SHARES[above - 1 : above + 1]
    slow, fast = rates_of(index)[above - 1 : above + 1]
    part = (1 / low - 1 / share) / (1 / low - 1 / high)
    return 1 / ((1 - part) / slow + part / fast)


def ratio(index: int, share: float) -> float:
    return predicted(index, share) / float(ROWS[index]["tokens_per_second_per_gpu"])


def fitted(without: int | None = None) -> float:
    """By least squares of the logarithms."""
    others = [index for index in range(len(ROWS)) if index != without]
    return min(SHARES, key=lambda share: sum(math.log(ratio(index, share)) ** 2 for index in others))


def main() -> int:
    print("| Model | GPU | Mesh | Checkpoints | Published | Predicted | Error | Share | Error with nothing fitted |")
    print("|" + " --- |" * 9)
    errors = []
    for index, row in enumerate(ROWS):
        share = fitted(without=index)
        errors.append(abs(ratio(index, share) - 1))
        mesh = ", ".join(f"{name} {size}" for name, size in row["parallel"].items() if size > 1)
        print(
            f"| {row['model']['name']} | `{row['gpu']}` | {mesh} | {row['checkpoint']} "
            f"| {row['tokens_per_second_per_gpu']:,} | {predicted(index, share):,.0f} | {ratio(index, share) - 1:+.1%} "
            f"| {share:.2f} | {ratio(index, 1) - 1:+.1%} |"
        )
    print(f"\nThe median error is {statistics.median(errors):.1%}. All rows together give a share of {fitted():.2f}.")
    return int(statistics.median(errors) >= 0.15)


if __name__ == "__main__":
    sys.exit(main())
