"""The samples of the walk-throughs, for generate_samples.py. Each is what the program in its folder wrote, made small
and rid of this machine's paths."""

from __future__ import annotations

import gzip
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

# For each folder, a glob of what its program writes.
OUTPUTS = {"recompiles": "traces/*", "fit": "*.json", "hang": "dumps/*", "time": "*.json", "fusion": "*.json"}


def neutral(value: Any, scratch: Path) -> Any:
    """Paths become relative to the program, to PyTorch's parent or to Python's library."""
    if isinstance(value, dict):
        return {key: neutral(each, scratch) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(neutral(each, scratch) for each in value)
    if isinstance(value, str):
        for root in (Path(torch.__file__).parents[1], Path(os.__file__).parent):
            value = value.replace(f"{root}/", "")
        # Guards give only the end of a path. Equal strings that are one object are pickled once.
        value = sys.intern(re.sub(rf"(?<![\w/.-])[\w/.-]*{scratch.name}/", "", value))
    return value


def shortened_trace(text: str) -> str:
    """Without the compiler's timeline and configuration, which make up most of it."""
    kept = []
    for record in re.split(r"\n(?!\t)", text.rstrip("\n")):
        head, newline, payload = record.partition("\n")
        prefix, fields = head.split("] ", 1)
        entry = json.loads(fields)
        if "chromium_event" in entry:
            continue
        metrics = entry.get("compilation_metrics", {})
        for key in [key for key in metrics if key.endswith("_config")]:
            del metrics[key]
        kept.append(f"{prefix}] {json.dumps(entry)}{newline}{payload}\n")
    return "".join(kept)


def write(folder: Path) -> None:
    pattern = OUTPUTS[folder.name]
    (program,) = folder.glob("*.py")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        shutil.copy(program, scratch)
        environment = {**os.environ, "PYTHONPATH": str(folder.parents[1] / "python")}
        if folder.name == "recompiles":
            environment["TORCH_TRACE"] = "traces"
        subprocess.run([sys.executable, program.name], cwd=scratch, env=environment, check=True)
        for made in scratch.glob(pattern):
            if folder.name == "hang":
                (folder / "dumps").mkdir(exist_ok=True)
                dump = neutral(pickle.loads(made.read_bytes()), scratch)
                (folder / "dumps" / made.name).write_bytes(pickle.dumps(dump, protocol=2))
                continue
            text, file = neutral(made.read_text(encoding="utf-8"), scratch), made.name
            if folder.name == "recompiles":
                text, file = shortened_trace(text), "trace.log"
            text = re.sub(r'"host_name": *"[^"]*",', "", text)
            (folder / f"{file}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
