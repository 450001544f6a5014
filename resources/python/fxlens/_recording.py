"""The graphs and problems of one capture, and the file that they go to."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from pathlib import Path
from types import TracebackType
from typing import Iterable, Iterator

from ._environment import current_rank
from ._file import GraphEntry, Runs, notice, write_graph_file
from ._writing import is_stream, write_bytes

# Not `warnings`, which would raise in a program that runs with -W error.
_log = logging.getLogger("fxlens")

_MOST_RUNS = 10_000
_SECONDS_UNSAVED = 5.0


class Recording:
    is_block = True  # and so ends at a line of the program

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        self._is_folder = os.fspath(path).endswith(("/", os.sep)) or os.path.isdir(path)
        self._process = os.getpid()
        self._rank: int | None = None
        self._graphs: list[GraphEntry] = []
        self._notices: list[dict[str, str]] = []
        self._records: list[tuple[str, str]] = []
        self._measurements: list[str] = []
        self._outside: dict[str, int] = {}
        self._unsaved = False
        self._run_count = 0
        self._runs_end = "unfinished"
        self.failure: TracebackType | None = None  # of the exception that is leaving the block
        self.has_log = False
        self._timer: threading.Timer | None = None
        self._lock = threading.RLock()  # a GPU's backward graph is compiled on autograd's thread

    def add(self, graph: GraphEntry) -> None:
        with self._lock:
            if not self._graphs:  # the process group may be made inside the block, and destroyed before its end
                self._rank = current_rank()
            self._graphs.append(graph)
            self._unsaved = True

    def add_record(self, record: str, payload: str) -> None:
        """One of those that `TORCH_TRACE` would hold. It is saved soon."""
        with self._lock:
            if not self._graphs:
                self._rank = current_rank()
            self._records.append((record, payload))
            self._flush_soon()

    def save_beside(self, ending: str, data: Iterable[bytes]) -> None:
        """Writes a measurement under the graph file's name with another ending, which that file then lists."""
        with self._lock:
            if self._rank is None and not self._graphs:
                self._rank = current_rank()
            file = self._file()
            if is_stream(file):
                raise ValueError("a pipe or a device has no folder to put it in")
            write_bytes(file.with_name(file.stem + ending), data)
            self._measurements.append(ending)
            self._unsaved = True

    def discard(self, graphs: Iterable[GraphEntry]) -> None:
        with self._lock:
            for graph in graphs:
                self._graphs.remove(graph)
                self._unsaved = True

    def note_run(self, runs: Runs) -> None:
        """A graph is about to run. It may hang a job, so a rank's first run is saved now, and any other soon."""
        if self._runs_end != "unfinished":
            return
        with self._lock, self.guard("record a run"):
            self._unsaved = True
            if self._run_count == _MOST_RUNS:
                self._runs_end = "cut"
            else:
                runs.positions.append(self._run_count)
                self._run_count += 1
            if len(runs.positions) <= 1 and self._rank is not None:
                self.flush()
            else:
                self._flush_soon()

    def note_outside(self, counts: dict[str, int]) -> None:
        """What the latest backward pass had besides the compiled graphs."""
        with self._lock:
            if counts != self._outside:
                self._outside = counts
                self._flush_soon()

    @property
    def latest_run(self) -> int | None:
        return self._run_count - 1 if self._run_count and self._runs_end != "cut" else None

    def log_file(self, rank: int) -> Path | None:
        """Where a rank's collectives go. None if the graphs go to a pipe or a device."""
        path = self.output(rank)
        if self._is_folder:
            return path / f"rank{rank}.collectives.jsonl"
        return None if is_stream(path) else path.with_name(f"{path.stem}.rank{rank}.collectives.jsonl")

    def output(self, rank: int) -> Path:
        """The folder or the file that the rank's files are named after."""
        return self._path

    def _flush_soon(self) -> None:
        self._unsaved = True
        if self._timer is None:
            self._timer = threading.Timer(_SECONDS_UNSAVED, self.flush)
            self._timer.daemon = True
            self._timer.start()

    def report(self, code: str, message: str) -> None:
        """Logs a problem once, and keeps it for the file."""
        if os.getpid() != self._process:  # the thread that holds the lock may not have been forked along
            return
        with self._lock:
            if notice(code, message) not in self._notices:
                self._notices.append(notice(code, message))
                self._unsaved = True
                _log.warning("fxlens: %s", message)

    @contextlib.contextmanager
    def guard(self, action: str) -> Iterator[None]:
        """Reports an exception instead of letting it reach the user's program."""
        try:
            yield
        except Exception as error:
            _log.debug("fxlens: could not %s", action, exc_info=True)
            cause = error.strerror if isinstance(error, OSError) and error.strerror else repr(error)
            self.report("capture-failed", f"could not {action}: {cause}")

    def flush(self, last: bool = False) -> None:
        """A pipe cannot take back what it was given, so it gets only the last version."""
        with self._lock, self.guard(f"write {self._path}"):
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None
            if (
                self._unsaved
                and (self._graphs or self._records or self._measurements)
                and (last or not is_stream(self._file()))
            ):
                write_graph_file(
                    self._file(),
                    self._graphs,
                    self._rank,
                    self._notices,
                    self._runs_end,
                    False,
                    self._records,
                    self._measurements,
                    self._outside,
                )
                self._unsaved = False

    def finish(self, failed: bool) -> None:
        if os.getpid() != self._process:  # a forked child leaves the block too
            return
        with self._lock:
            if self._runs_end == "unfinished" and not failed:
                self._runs_end = "whole"
                self._unsaved |= self._run_count > 0
            self.flush(last=True)
            self._runs_end = "cut"  # code that was compiled in the block outlives it
        if not (self._graphs or self._records or self._measurements or self.has_log):
            self.warn_of_nothing()

    def warn_of_nothing(self) -> None:
        _log.warning("fxlens: no graph was recorded inside capture(), so %s was not written", self._path)

    def _file(self) -> Path:
        path = self.output(self._rank or 0)
        if self._is_folder:
            return path / f"rank{self._rank or 0}.json"
        return path if self._rank is None else path.with_name(f"{path.stem}.rank{self._rank}{path.suffix}")
