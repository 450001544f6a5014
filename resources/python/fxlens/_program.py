"""Finds the fxlens program."""

from __future__ import annotations

import importlib
import os
import shutil


def find_program() -> str:
    """`$FXLENS_PROGRAM`, or else the one that pip installed with this package, or else `fxlens` on the `PATH`.

    Raises `FileNotFoundError`, with a message that says how to get it.
    """
    name = os.environ.get("FXLENS_PROGRAM") or _installed_by_pip() or "fxlens"
    program = shutil.which(name)
    if program is None:
        raise FileNotFoundError(
            f"the program '{name}' was not found. Install the fxlens wheel, which has it, or build it with scripts/run "
            "in a checkout. Then put its build/release/bin on the PATH, or set FXLENS_PROGRAM to the program."
        )
    return program


def _installed_by_pip() -> str | None:
    try:
        return str(importlib.import_module("fxlens_program").PROGRAM)
    except ImportError:
        return None
