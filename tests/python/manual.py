"""Reads the manual's pages, and runs their commands as a reader would. It needs no PyTorch."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
WALKTHROUGHS = sorted(ROOT.glob("docs/walkthroughs/*.md"))
USER_PAGES = [README, *(page for page in sorted(ROOT.glob("docs/**/*.md")) if "internals" not in page.parts[-2:])]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(path):
    return path.read_text(encoding="utf-8")


class Command(NamedTuple):
    line: str
    quote: list  # of its output, or empty


class Block(NamedTuple):
    language: str
    text: str

    def commands(self):
        if self.language == "sh":
            return [Command(line, []) for line in self.text.splitlines()]
        parts = [part.splitlines() for part in re.split(r"^\$ ", self.text, flags=re.MULTILINE)[1:]]
        return [Command(part[0], part[1:]) for part in parts]

    def installs(self):
        return self.text.startswith(("pip ", "scripts/"))

    def needs_torch(self):
        return self.language == "python" or any("python" in each.line.split() for each in self.commands())


def blocks(page):
    found = [Block(*match) for match in FENCE.findall(read(page))]
    for block in found:
        if block.language != "python" and not block.commands():
            raise ValueError(f"{page.name} has a block that is neither Python nor commands:\n{block.text}")
    return found


def is_quoted(output, quote):
    """A line of `...` stands for any lines, and `...` within a line for any text. All else must be exact."""
    lines = ("(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n" for line in quote)
    return re.fullmatch("".join(lines), output) is not None


def help_of(*command):
    return subprocess.check_output([os.environ["FXLENS_PROGRAM"], *command, "--help"], encoding="utf-8")


def subcommands():
    listed = re.split("^subcommands:$", help_of(), flags=re.IGNORECASE | re.MULTILINE)[1]
    return re.findall(r"^  ([a-z]+)\s", listed, re.MULTILINE)


@unittest.skipUnless(os.environ.get("FXLENS_PROGRAM"), "FXLENS_PROGRAM is not set")
class Reader(unittest.TestCase):
    """A shell without a display, in which `fxlens` and `python` are those under test."""

    def open_shell(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        home = self.directory = Path(folder.name)
        program = shlex.quote(os.environ["FXLENS_PROGRAM"])
        scripts = {
            "python": f'exec {shlex.quote(sys.executable)} "$@"',
            # The window is opened, and closes once it has drawn its files.
            "fxlens": f'case "$1" in {"|".join(subcommands())}) exec {program} "$@";; esac\n'
            f'exec {program} "$@" --screenshot "$TMPDIR/window.png"',
        }
        (home / "bin").mkdir()
        for name, script in scripts.items():
            (home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (home / "bin" / name).chmod(0o755)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")},
            "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "resources" / "python"),
            "TMPDIR": str(home),
        }

    def type(self, command):
        """Checks the quoted output, and the exit status, which is 0 unless a comment gives another."""
        script = f'{command.line}\nstatus=$?; pwd > "$TMPDIR/directory"; exit $status'
        result = subprocess.run(
            ["bash", "-c", script], cwd=self.directory, env=self.environment, capture_output=True, encoding="utf-8"
        )
        self.directory = Path(read(Path(self.environment["TMPDIR"], "directory")).strip())
        report = f"\n$ {command.line}\n{result.stdout}{result.stderr}"
        status = re.search(r"# exits with (\d)", command.line)
        self.assertEqual(result.returncode, int(status[1]) if status else 0, report)
        self.assertTrue(not command.quote or is_quoted(result.stdout, command.quote), f"The page misquotes{report}")
        return result.stdout
