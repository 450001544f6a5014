"""The capture that `fxlens record` opens in a process, and which lasts until that ends.

The program and its processes share a folder. The link `output` says where to write. A process that writes adds a link
to its output under `claims`, so that two processes of one rank never take the same, and the program can report it.
"""

from __future__ import annotations

import atexit
import functools
import itertools
import os
import sys
from pathlib import Path

import torch

from ._capture import Capture
from ._recording import Recording

_captures: dict[tuple[str, int], Capture] = {}  # by folder and process


def start(folder: str) -> None:
    # A rank opens its capture before its process group, so a process that has only the group was forked from one.
    is_part_of_a_rank = torch.distributed.is_available() and torch.distributed.is_initialized()
    if (folder, os.getpid()) not in _captures and not is_part_of_a_rank:
        capture = Capture(os.readlink(Path(folder, "output")), False, functools.partial(_Claiming, Path(folder)))
        _captures[folder, os.getpid()] = capture
        capture.__enter__()
        atexit.register(lambda: stop(folder, getattr(sys, "last_value", None)))


def stop(folder: str, error: BaseException | None) -> None:
    """`error` is what ends the process."""
    if isinstance(error, SystemExit):  # as `torch.multiprocessing` raises once it has caught the real one
        error = (error.__context__ or error) if error.code else None
    capture = _captures.pop((folder, os.getpid()), None)
    if capture:
        capture.__exit__(type(error) if error else None, error, error.__traceback__ if error else None)


class _Claiming(Recording):
    is_block = False

    def __init__(self, folder: Path, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self._claims = folder / "claims"
        self._claimed: dict[int, Path] = {}
        self._loads_data = False

    def add_record(self, record: str, payload: str) -> None:
        super().add_record(record, payload)
        # A signal may end the process. Python cannot handle one while it waits in C++, so none is handled.
        if record.startswith(('{"compilation_metrics"', '{"bwd_compilation_metrics"')):
            self.flush()

    def flush(self, last: bool = False) -> None:
        self._loads_data |= torch.utils.data.get_worker_info() is not None  # which a worker forgets before it ends
        if not self._loads_data:
            super().flush(last)

    def warn_of_nothing(self) -> None:
        """The program says so, if no process has anything."""

    def output(self, rank: int) -> Path:
        with self._lock:  # the log of collectives is opened on another thread
            if rank not in self._claimed:
                self._claimed[rank] = self._claim(rank)
            return self._claimed[rank]

    def _claim(self, rank: int) -> Path:
        path = self._path
        for turn in itertools.count(2):
            try:
                os.symlink(path, self._claims / f"{rank}.{turn}")
                break
            except FileExistsError:
                stem, suffix = (self._path.name, "") if self._is_folder else (self._path.stem, self._path.suffix)
                path = self._path.with_name(f"{stem}.process{turn}{suffix}")
        return path
