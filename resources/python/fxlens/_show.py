"""`fxlens.show`."""

from __future__ import annotations

import html
import importlib
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Mapping

from ._program import find_program
from ._save import Dependencies, save


def show(
    obj: Any,
    path: str | os.PathLike[str] | None = None,
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    deps: Dependencies | None = None,
) -> Path:
    """Saves a graph as `save` does, shows it, and returns its path. `obj` may also be a file or folder to show.

    A notebook shows it inline. Elsewhere it opens in the fxlens window, without waiting. With no display, this writes
    an HTML page and prints where.

    Without `path` the graph goes to a new temporary file, which is left for the window to read.

    The program is `$FXLENS_PROGRAM`, or else the one that pip installed, or else `fxlens` on the `PATH`. If there is
    none, this raises `FileNotFoundError` once the graph is saved.
    """
    is_saved = isinstance(obj, (str, os.PathLike))
    if is_saved:
        if any(each is not None for each in (path, args, kwargs, deps)):
            raise TypeError("a file or folder is shown as it is, without path, args, kwargs or deps")
        saved = Path(obj)
        saved.stat()  # raises if it is missing
    elif path is None:
        saved = _save_temporary(obj, args, kwargs, deps)
    elif isinstance(path, (str, os.PathLike)):
        saved = save(obj, path, args, kwargs, deps=deps)
    else:
        raise TypeError(f"path must be a path, not {type(path).__name__}; give example inputs as args=(x,)")

    try:
        program = find_program()
    except FileNotFoundError as error:
        raise FileNotFoundError(f"the graph is saved in {saved}, but {error}") from None
    title = [] if is_saved else [f"--title={type(obj).__name__}"]
    if _is_in_notebook():
        with tempfile.TemporaryDirectory(prefix="fxlens-") as folder:
            _display(_export(program, saved, Path(folder), title).read_text(encoding="utf-8"))
    elif os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        # In a session of its own, the window outlives this process and an interrupt from its terminal.
        window = subprocess.Popen([program, str(saved.absolute())], stdin=subprocess.DEVNULL, start_new_session=True)
        threading.Thread(target=window.wait, name="fxlens window", daemon=True).start()
    else:
        folder = str(saved.parent) if path is None and not is_saved else tempfile.mkdtemp(prefix="fxlens-")
        page = _export(program, saved, Path(folder), title)
        print(f"There is no display, so fxlens wrote a page for any browser: {page}")
    return saved


def _save_temporary(obj: Any, args: Any, kwargs: Mapping[str, Any] | None, deps: Dependencies | None) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="fxlens-"))
    try:
        return save(obj, folder / "graph.json", args, kwargs, deps=deps)
    except BaseException:
        folder.rmdir()
        raise


def _export(program: str, source: Path, folder: Path, flags: list[str]) -> Path:
    page = folder / "report.html"
    command = [program, "export", str(source.absolute()), "-o", str(page), "--source", *flags]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip() or f"{program} ended with status {result.returncode}")
    return page


def _is_in_notebook() -> bool:
    """IPython in a terminal has no kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _display(page: str) -> None:
    """The sandbox keeps the page and the notebook from each other."""
    frame = (
        '<iframe title="fxlens" sandbox="allow-scripts" '
        'style="box-sizing: border-box; width: 100%; height: 620px; border: 1px solid #8886; border-radius: 6px" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
    fallback = "This output is an HTML page. To see it, trust the notebook, or run fxlens export FILE -o report.html."
    importlib.import_module("IPython.display").display({"text/html": frame, "text/plain": fallback}, raw=True)
