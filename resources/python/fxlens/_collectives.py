"""Logs the collectives, sends and receives of a rank, what it waits for, and where it stands still."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import traceback
import weakref
from types import FrameType
from typing import Any, Callable, Iterable, Iterator, Mapping

import torch
import torch.distributed as dist

from ._c10d import describe, listening
from ._comm_log import CommLog, Stack
from ._environment import current_rank
from ._patching import wrapped
from ._recording import Recording

_SECONDS_BETWEEN_LOOKS = 0.5
_PACKAGE = os.path.dirname(__file__) + os.sep


class CollectiveObserver:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._process = os.getpid()
        self._thread = threading.get_ident()
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._watcher: threading.Thread | None = None
        self._log: CommLog | None = None
        self._groups: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._issues: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()  # by their Work
        self._latest = threading.local()

    def install(self, cleanup: contextlib.ExitStack) -> None:
        cleanup.enter_context(listening(self._on_call))
        for owner in (dist.Work, getattr(torch._C._distributed_c10d, "FakeWork", dist.Work)):
            if "wait" in vars(owner):
                cleanup.enter_context(wrapped(owner, "wait", self._on_wait))
        cleanup.callback(self._on_exit)
        with self._guard():
            if current_rank() is not None:
                self._open()

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        """A log with a gap would blame its rank, so a failure ends it."""
        with self._recording.guard("record collectives"), self._lock:
            try:
                yield
            except Exception:
                self._stopped.set()
                log, self._log = self._log, None
                if log:
                    log.discard()
                raise

    def _open(self) -> CommLog | None:
        """None until this process is one of several in a process group."""
        if self._stopped.is_set():
            return None
        if self._watcher is None:
            self._watcher = threading.Thread(target=self._watch, name="fxlens", daemon=True)
            self._watcher.start()
        identity = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        if identity[1] > 1 and not (self._log and self._log.identity == identity):
            if self._log:
                self._log.close()
            self._groups.clear()
            self._issues.clear()
            path = self._recording.log_file(identity[0])
            self._log = CommLog(path, identity[0], identity[1], str(dist.get_backend()) == "fake") if path else None
        return self._log

    def _on_call(self, proceed: Callable[[], Any], name: str, arguments: Mapping[str, Any]) -> Any:
        issue = None
        with self._guard(), torch._C.DisableTorchFunction():
            stack = _stack_of(sys._getframe())
            issue = self._note_issue(name, arguments, stack)
        result = proceed()
        if issue is None:
            return result
        with self._guard():
            if result is None:
                self._note({"done": issue})
            # Python gets this same object only while it lives. Where C++ waits, it would just keep the tensors alive.
            elif name.startswith(("send", "recv")) or (stack and stack[-1][0].endswith("distributed_c10d.py")):
                work = self._latest.work = dist.Work.unbox(result[-1] if isinstance(result, tuple) else result)
                if work is not None:
                    self._issues[work] = issue
        return result

    def _note_issue(self, name: str, arguments: Mapping[str, Any], stack: Stack) -> int | None:
        group = dist.ProcessGroup.unbox(arguments["process_group"])
        log = self._log if group in self._groups else self._open()
        if log is None or group.size() == 1:
            return None
        if group not in self._groups:
            ranks = dist.get_process_group_ranks(group)
            self._groups[group] = log.group(group.group_name, getattr(group, "group_desc", ""), ranks)
        fields = {"on": self._groups[group], "at": log.stack(stack), **describe(name, arguments, group.size())}
        if self._recording.latest_run is not None:
            fields["run"] = self._recording.latest_run
        pair = (fields["kind"], fields.get("peer"), fields.get("tag")) if fields["kind"] in ("send", "recv") else None
        return log.issue((fields["on"], pair), fields)

    def _on_wait(self, wait: Callable[..., Any], work: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._latest.work = None
        issue = self._issues.get(work)
        if issue is None:
            return wait(work, *args, **kwargs)
        with self._guard():
            self._note({"wait": issue})
        result = wait(work, *args, **kwargs)
        with self._guard():
            self._note({"done": issue})
        return result

    def _note(self, event: dict[str, Any]) -> None:
        if self._log:
            self._log.note(event)

    def _watch(self) -> None:
        """Notes the stack of the thread that entered the block, once two looks find it the same."""
        seen: tuple[int, Stack] | None = None
        stands = False
        while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
            with self._guard():
                log = self._log or self._open()
                if log is None:
                    continue
                stack = _stack_of(sys._current_frames().get(self._thread))
                is_still = seen == (log.event_count, stack)
                if is_still != stands:
                    log.note({"stands": log.stack(stack) if is_still else False})
                seen, stands = (log.event_count, stack), is_still

    def _on_exit(self) -> None:
        if os.getpid() != self._process:
            return
        with self._guard():
            self._stopped.set()
            self._latest.work = None
            if self._log:
                self._recording.has_log = True
                trace = self._recording.failure
                stack = _stack_of(trace.tb_frame.f_back if trace else sys._getframe())
                stack += _named(traceback.walk_tb(trace))
                self._note({"stands": self._log.stack(stack) if trace or self._recording.is_block else False})
                self._note({"end": "failed" if trace else "whole"})
                self._log.close()
                self._log = None
        if self._watcher:
            self._watcher.join()


def _stack_of(frame: FrameType | None) -> Stack:
    return _named(traceback.walk_stack(frame))[::-1] if frame else ()


def _named(frames: Iterable[tuple[FrameType, int]]) -> Stack:
    places = ((frame.f_code.co_filename, line or 0, frame.f_code.co_name) for frame, line in frames)
    return tuple(place for place in places if not place[0].startswith(_PACKAGE))
