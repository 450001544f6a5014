"""What every Python under `fxlens record` runs at its start, from a folder that also holds the `fxlens` package.

It imports nothing of PyTorch, which reads the environment as it is imported. It waits until the program makes a
compiled function or a process group, which launchers and compile workers never do.
"""

# The command may run an old Python too, so the annotations are strings.

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _start() -> None:
    try:
        from fxlens._record import start

        start(_FOLDER)
    except Exception as error:
        print("fxlens: this process is not recorded:", repr(error), file=sys.stderr)


def _watch_compiling(eval_frame: "Any") -> None:
    original = eval_frame.OptimizeContext.__init__

    def first(*args: "Any", **kwargs: "Any") -> None:
        eval_frame.OptimizeContext.__init__ = original
        _start()
        original(*args, **kwargs)

    eval_frame.OptimizeContext.__init__ = first


def _watch_groups(c10d: "Any") -> None:
    original = c10d._update_default_pg

    def update(group: "Any") -> None:
        if group is not None:
            _start()
        original(group)

    c10d._update_default_pg = update


def _watch_children(process: "Any") -> None:
    """A child of `multiprocessing` keeps its exception to itself, and a forked one passes over `atexit`."""
    original = process.BaseProcess.run

    def run(self: "Any") -> None:
        try:
            original(self)
        except BaseException as error:
            _stop(error)
            raise
        _stop(None)

    process.BaseProcess.run = run


def _stop(error: "BaseException | None") -> None:
    if "fxlens._record" in sys.modules:
        sys.modules["fxlens._record"].stop(_FOLDER, error)


_WATCHES = {
    "torch._dynamo.eval_frame": _watch_compiling,
    "torch.distributed.distributed_c10d": _watch_groups,
    "multiprocessing.process": _watch_children,
}


def _watch(module: "Any") -> None:
    try:
        _WATCHES.pop(module.__name__)(module)
    except AttributeError as error:
        print("fxlens: this version of PyTorch cannot be recorded whole:", error, file=sys.stderr)


class _Finder:
    """Leaves the finding to the finders after it, and watches a module once that has been executed."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _WATCHES:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_watch(module: "Any") -> None:
                execute(module)
                if module.__name__ in _WATCHES:
                    _watch(module)

            spec.loader.exec_module = execute_and_watch
        return spec


def _run_the_one_that_this_hides() -> None:
    from importlib.machinery import PathFinder

    spec: Any = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(_FOLDER) + 1 :])
    if spec is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


for _name in _WATCHES.keys() & sys.modules.keys():
    _watch(sys.modules[_name])
sys.meta_path.insert(0, _Finder())
try:  # noqa: SIM105
    os.mkdir(os.path.join(_FOLDER, "started"))
except OSError:
    pass
_run_the_one_that_this_hides()
