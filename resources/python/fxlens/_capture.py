"""`fxlens.capture`."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

from ._recording import Recording


@contextlib.contextmanager
def capture(path: str | os.PathLike[str]) -> Iterator[None]:
    """Records every graph that `torch.compile` makes inside the `with` block, whatever its backend.

    The file is replaced after each compilation, so a job that hangs or is killed leaves the graphs made so far.
    In a distributed job, rank 3 writes `run.rank3.json` for `run.json`. If `path` is a folder, or ends in a slash,
    the file is `rank3.json` inside it. The file then also has the members of each process group, and the order in
    which the graphs ran.

    A failure to record never raises. It goes to the `fxlens` logger, and into the file if that can be written.
    """
    recording = Recording(path)
    with contextlib.ExitStack() as cleanup:
        cleanup.push(recording.finish)
        with recording.guard("observe torch.compile"):
            from ._hooks import CompileHooks  # imports Dynamo and Inductor, which takes seconds

            CompileHooks(recording, cleanup).install()
        yield
