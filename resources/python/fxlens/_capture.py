"""`fxlens.capture`."""

from __future__ import annotations

import contextlib
import os
from types import TracebackType
from typing import Callable

import torch

from ._recording import Recording


def capture(path: str | os.PathLike[str], *, profile: bool = False) -> Capture:
    """Records every graph that `torch.compile` makes inside the `with` block, whatever its backend.

    The file is replaced after each compilation, so a job that hangs or is killed leaves the graphs made so far.
    In a distributed job, rank 3 writes `run.rank3.json` for `run.json`. If `path` is a folder, or ends in a slash,
    the file is `rank3.json` inside it. The file then also has the members of each process group, and the order in
    which the graphs ran. Beside it, `rank3.collectives.jsonl` logs each collective, send and receive as it is issued.

    With `profile=True` the block also runs under `torch.profiler`, and on a GPU with the allocator's history on.
    `run.profile.json.gz` and `run.snapshot.pickle.gz` are written at its end, and open together with `run.json`.

    Only the process that entered the block records, and not one that is forked inside it.

    A failure to record never raises. It goes to the `fxlens` logger, and into the file if that can be written.
    """
    return Capture(path, profile)


class Capture(contextlib.ContextDecorator):
    """Not a `contextmanager`, which writes to an exception that passes through, and so fails on a frozen one."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        profile: bool,
        record: Callable[[str | os.PathLike[str]], Recording] = Recording,
    ) -> None:
        self._record = record
        self._path = path
        self._profile = profile
        self._blocks: list[tuple[Recording, contextlib.ExitStack]] = []

    def __enter__(self) -> None:
        recording = self._record(self._path)
        with contextlib.ExitStack() as cleanup:
            with recording.guard("observe torch.compile"):
                from ._hooks import CompileHooks  # imports Dynamo and Inductor, which takes seconds

                CompileHooks(recording, cleanup).install()
            if torch.distributed.is_available() and hasattr(torch._ops.OpOverload, "redispatch"):
                with recording.guard("observe collectives"):
                    from ._collectives import CollectiveObserver

                    CollectiveObserver(recording).install(cleanup)
            if self._profile:
                from ._profiling import start_measuring

                start_measuring(recording, cleanup)
            self._blocks.append((recording, cleanup.pop_all()))

    def __exit__(self, kind: type[BaseException] | None, _: object, trace: TracebackType | None) -> None:
        recording, cleanup = self._blocks.pop()
        recording.failure = trace
        try:
            cleanup.close()
        finally:
            recording.failure = None
            recording.finish(failed=kind is not None)
