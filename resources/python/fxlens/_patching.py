"""Wraps functions of PyTorch in a way that Dynamo cannot see."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
from typing import Any, Callable, Iterator

import torch
from torch._dynamo.decorators import skip


def around(
    original: Callable[..., Any], wrapper: Callable[..., Any], is_active: Callable[[], bool] = lambda: True
) -> Callable[..., Any]:
    """A function whose call is `wrapper(original, ...)` in this process, and `original(...)` in a forked one.

    Dynamo compiles any frame that starts beneath a compiled function, such as those of a `backward()` after a graph
    break. So it is off for the wrapper, and as it was for the original.
    """
    set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
    process = os.getpid()

    def call(*args: Any, **kwargs: Any) -> Any:
        def proceed(*args: Any, **kwargs: Any) -> Any:
            set_eval_frame(dynamo)
            try:
                return original(*args, **kwargs)
            finally:
                set_eval_frame(None)

        dynamo = set_eval_frame(None)
        try:
            if is_active() and os.getpid() == process:
                return wrapper(proceed, *args, **kwargs)
            return proceed(*args, **kwargs)
        finally:
            set_eval_frame(dynamo)

    return functools.wraps(original)(skip(call))


@contextlib.contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Inside the block, `owner.name` has the wrapper around it."""
    attribute = inspect.getattr_static(owner, name)
    active = True
    call = around(getattr(owner, name), wrapper, lambda: active)
    replacement = staticmethod(call) if isinstance(attribute, (staticmethod, classmethod)) else call
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        active = False
        # If something else has wrapped it since, that stays, and calls through this one to the original.
        if inspect.getattr_static(owner, name, None) is replacement:
            setattr(owner, name, attribute)
