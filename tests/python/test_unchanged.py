"""A program does the same with and without `fxlens.capture`, and the package's writes lose nothing."""

import contextlib
import dataclasses
import json
import os
import resource
import stat
import threading
import unittest
from unittest import mock

import torch
from support import OLD, Case, field, load, needs_torch
from torch._dynamo.utils import counters

import fxlens


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


def with_backward(weight, x):
    hidden = x @ weight
    torch._dynamo.graph_break()
    loss = hidden.sin().sum()
    loss.backward()
    return loss.detach() + weight.grad


def with_grad(weight, x):
    hidden = (x @ weight).cos()
    torch._dynamo.graph_break()
    return torch.autograd.grad(hidden.sum(), weight)[0] + 1


def with_own_function(weight, x):
    """Dynamo compiles the backward of `Double`, and must go on doing so."""
    torch._dynamo.disable(lambda: Double.apply(x @ weight))().sum().backward()
    return weight.grad + 1


def whole(weight, x):
    return (x @ weight).tanh()


def wave(x):
    return x.sin()


def traced():
    return torch.fx.symbolic_trace(wave)


def compile_once():
    torch.compile(wave, backend="eager")(torch.ones(2))


class CompilationTest(Case):
    def outcome(self, context, step, config, options):
        torch._dynamo.reset()
        counters.clear()
        graphs = []

        def backend(module, inputs):
            graphs.append([getattr(node.target, "__name__", node.op) for node in module.graph.nodes])
            return torch._dynamo.lookup_backend("aot_eager")(module, inputs)

        weight = torch.eye(2, requires_grad=True)
        with torch._dynamo.config.patch(**config), context:
            compiled = torch.compile(step, backend=backend, **options)
            try:
                result = [compiled(weight, torch.ones(2, 2)).tolist() for _ in range(2)]
            except torch._dynamo.exc.TorchDynamoException as error:
                result = type(error)
        # Under compiled autograd Dynamo meets hundreds of PyTorch's own frames, and fewer with each run in a process.
        frames = None if config.get("compiled_autograd") else dict(counters["frames"])
        return result, graphs, frames, sum(counters["graph_break"].values())

    def assert_unchanged(self, step, config=None, **options):
        alone = self.outcome(contextlib.nullcontext(), step, config or {}, options)
        for world in ("1", "2"):  # a rank's runs are observed too
            with self.subTest(world=world), mock.patch.dict(os.environ, RANK="0", WORLD_SIZE=world):
                self.assertEqual(self.outcome(fxlens.capture(self.path), step, config or {}, options), alone)
        return alone

    def test_backward_inside_the_step(self):
        self.assertIsInstance(self.assert_unchanged(with_backward)[0], list)
        ran = {graph["stage"] for graph in load(self.folder / "graph.rank0.json")["graphs"] if graph.get("runs")}
        self.assertIn("forward", ran)

    def test_error_on_recompile(self):
        self.assert_unchanged(with_backward, {"error_on_recompile": True})

    def test_grad_inside_the_step(self):
        self.assert_unchanged(with_grad)

    def test_function_of_the_user(self):
        self.assert_unchanged(with_own_function)

    @needs_torch(2, 5)
    def test_compiled_autograd(self):
        self.assert_unchanged(with_backward, {"compiled_autograd": True})

    def test_fullgraph(self):
        self.assertIsInstance(self.assert_unchanged(whole, fullgraph=True)[0], list)
        self.assertIsInstance(self.assert_unchanged(with_backward, fullgraph=True)[0], type)

    def test_exception_passes_through_untouched(self):
        @dataclasses.dataclass(frozen=True)
        class Frozen(Exception):
            pass

        self.path.write_text("a file, not a folder")
        with self.assertLogs("fxlens"), self.assertRaises(Frozen), fxlens.capture(self.path / "run.json"):
            compile_once()
            raise Frozen

    def test_as_a_decorator(self):
        fxlens.capture(self.path)(compile_once)()
        self.assertEqual(len(self.graphs()), 1)

    def test_forked_child_writes_nothing(self):
        with fxlens.capture(self.path):
            compile_once()
        torch._dynamo.reset()
        before = os.stat(self.path).st_ino, self.path.read_text()
        child = None
        try:
            with self.assertLogs("fxlens"), fxlens.capture(self.path):
                child = os.fork()
                if child == 0:
                    torch.compile(lambda x: x.exp(), backend="eager")(torch.ones(2))
                else:
                    os.waitpid(child, 0)
        finally:
            if child == 0:
                os._exit(0)
        self.assertEqual((os.stat(self.path).st_ino, self.path.read_text()), before)


class WritingTest(Case):
    def test_mode_is_kept(self):
        for mode in (0o600, 0o664):
            self.path.write_text(OLD)
            self.path.chmod(mode)
            os.utime(self.path, (0, 0))
            fxlens.save(traced(), self.path)
            self.assertEqual(stat.S_IMODE(self.path.stat().st_mode), mode)
            self.assertGreater(self.path.stat().st_mtime, 0)

    @unittest.skipUnless(os.geteuid() == 0, "only root can make a file for another user")
    def test_owner_is_kept(self):
        for old in (OLD, OLD + " " * 30_000):
            for chown in (os.chown, mock.Mock(side_effect=PermissionError)):
                self.path.write_text(old)
                os.chown(self.path, 1234, 4321)
                with mock.patch("os.chown", chown):
                    fxlens.save(traced(), self.path)
                self.assertEqual((self.path.stat().st_uid, self.path.stat().st_gid), (1234, 4321))
                self.assertIn("sin", field(self.graphs()[0], "target"))

    def test_short_write_leaves_the_old_file(self):
        graph = traced()
        size = fxlens.save(graph, self.path).stat().st_size
        self.path.write_text(OLD)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        for room in range(0, size, 7):
            with self.assertRaises(OSError), contextlib.ExitStack() as restore:
                restore.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
                fxlens.save(graph, self.path)
            self.assertEqual((list(self.folder.iterdir()), self.path.read_text()), ([self.path], OLD))

    def test_another_kind_of_file_is_not_replaced(self):
        for old in (b'{"lr": 3}', b"PK\x03\x04 weights"):
            torch.compiler.reset()
            self.path.write_bytes(old)
            self.assertRaises(FileExistsError, fxlens.save, traced(), self.path)
            with self.assertLogs("fxlens") as log, fxlens.capture(self.path):
                torch.compile(lambda x: x.sin(), backend="eager")(torch.ones(2))
            self.assertIn("not a graph file", log.output[0])
            self.assertEqual(self.path.read_bytes(), old)

    def test_pipe_is_written_to(self):
        os.mkfifo(self.path)
        texts = []
        reader = threading.Thread(target=lambda: texts.append(self.path.read_text()), daemon=True)
        reader.start()
        fxlens.save(traced(), self.path)
        reader.join(60)
        self.assertEqual(len(json.loads(texts[0])["graphs"]), 1)
        self.assertTrue(self.path.is_fifo())

    def test_capture_gives_a_pipe_one_file(self):
        os.mkfifo(self.path)
        with open(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            with fxlens.capture(self.path):
                compile_once()
                torch.compile(lambda x: x.exp(), backend="eager")(torch.ones(2))
            self.assertEqual(len(json.load(pipe)["graphs"]), 2)

    def test_capture_does_not_wait_for_a_reader(self):
        os.mkfifo(self.path)
        with self.assertLogs("fxlens") as log, fxlens.capture(self.path):
            compile_once()
        self.assertIn("could not write", log.output[0])
        self.assertTrue(self.path.is_fifo())
