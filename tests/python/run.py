"""Runs test modules of this folder for CTest, which shows the exit status 77 as skipped.

Usage: python run.py [MODULE...]
"""

import importlib.util
import sys
import unittest
from pathlib import Path

SKIPPED = 77
WITHOUT_TORCH = {"test_manual"}


def main():
    modules = sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    if not WITHOUT_TORCH.issuperset(modules):
        if importlib.util.find_spec("torch") is None:
            print(f"{sys.executable} has no PyTorch; set FXLENS_TORCH_PYTHON to a Python that has")
            return SKIPPED
        importlib.import_module("support")  # puts this checkout's package on the path
    result = unittest.TextTestRunner(verbosity=2).run(unittest.defaultTestLoader.loadTestsFromNames(modules))
    if not result.wasSuccessful():
        return 1
    return SKIPPED if len(result.skipped) >= result.testsRun else 0


if __name__ == "__main__":
    sys.exit(main())
