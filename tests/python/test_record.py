"""`fxlens record` on programs that know nothing of fxlens, in an interpreter that lacks the package."""

import json
import os
import subprocess
import sys

from support import Case, load, needs_torch

# Each ending is that of a forked copy, which spares the imports.
ENDINGS = """
import os, signal, sys
import torch
assert "torch._dynamo" not in sys.modules and sys.customized
import torch._inductor.compile_fx, torch._inductor.codegen.cpp, torch._inductor.codegen.triton

def collate(batch):
    return torch.compile(torch.cos, backend="eager")(batch[0])

list(torch.utils.data.DataLoader([torch.ones(2)], num_workers=1, collate_fn=collate))
for ending in ("return", "raise", "SIGINT", "SIGTERM"):
    if os.fork() == 0:
        break
    os.wait()
else:
    sys.exit(3)
torch.compile(lambda x: x.sin(), backend="eager")(torch.ones(2))
if ending == "raise":
    raise ValueError
if ending != "return":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.kill(os.getpid(), getattr(signal, ending))
"""

RANKS = """
import torch
import torch.distributed as dist

def collate(batch):
    return torch.compile(torch.cos, backend="eager")(batch[0])

dist.init_process_group("gloo")
for x in torch.utils.data.DataLoader([torch.ones(2)], num_workers=1, collate_fn=collate):
    dist.all_reduce(torch.compile(lambda x: x.sin(), backend="eager")(x))
dist.destroy_process_group()
"""


@needs_torch(2, 14)
class RecordTest(Case):
    def record(self, source, *arguments):
        if not os.environ.get("FXLENS_PROGRAM"):
            self.skipTest("FXLENS_PROGRAM is not set")
        (self.folder / "train.py").write_text(source)
        (self.folder / "site").mkdir()
        (self.folder / "site/sitecustomize.py").write_text("import sys; sys.customized = True")
        environment = {**os.environ, "PYTHONPATH": str(self.folder / "site"), "GLOO_SOCKET_IFNAME": "lo"}
        command = [os.environ["FXLENS_PROGRAM"], "record", *arguments]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=500)

    def assert_has_the_graph(self, path):
        (graph,) = load(path)["graphs"]
        self.assertEqual([node["target"] for node in graph["nodes"] if node["op"].startswith("call")], ["sin"])
        self.assertNotIn("notices", load(path))

    def test_every_ending_leaves_a_capture_and_no_process_replaces_anothers(self):
        result = self.record(ENDINGS, "-o", "run.json", "--", sys.executable, "-m", "train")
        self.assertEqual(result.returncode, 3, result.stderr)
        names = ["run.json", "run.process2.json", "run.process3.json", "run.process4.json"]
        self.assertEqual(sorted(path.name for path in self.folder.glob("run*")), names)
        for name in names:
            self.assert_has_the_graph(self.folder / name)
            self.assertIn(f"fxlens compiles {name}", result.stderr)
            self.assertIn("compilation_metrics", (self.folder / name).read_text())

    def test_torchrun_gives_the_files_of_each_rank_and_no_others(self):
        (self.folder / "fxlens-capture").write_text("mine")
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        result = self.record(RANKS, "--", *torchrun, "--nproc-per-node=2", "train.py")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("fxlens cycles fxlens-capture-2 ", result.stderr)
        self.assertEqual((self.folder / "fxlens-capture").read_text(), "mine")
        capture = self.folder / "fxlens-capture-2"
        self.assertEqual(list(self.folder.glob("fxlens-capture-*")), [capture], result.stderr)
        names = [f"rank{rank}.{ending}" for rank in (0, 1) for ending in ("collectives.jsonl", "json")]
        self.assertEqual(sorted(os.listdir(capture)), names)
        for rank in (0, 1):
            self.assert_has_the_graph(capture / f"rank{rank}.json")
        self.assertEqual(json.loads(self.run_program("cycles", capture, "--json"))["hang"]["verdict"], "healthy")
