"""The `fxlens` command that pip installs. It stands apart from the `fxlens` package, which would import PyTorch."""

import os
import sys

PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "fxlens")
_LOADER = "/lib64/ld-linux-x86-64.so.2"


def main() -> None:
    command = [PROGRAM, *sys.argv[1:]]
    try:
        with open("/proc/self/environ", "rb") as file:  # as it was before Python chose a locale
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        # Without /proc, the loader finds the libraries beside the program only if it is given the program's path.
        if os.path.exists(_LOADER):
            command.insert(0, _LOADER)
        os.execv(command[0], command)
    os.execve(PROGRAM, command, {name: value for name, _, value in entries if name})
