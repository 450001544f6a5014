import contextlib
import importlib.util
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import models
import torch
from support import PACKAGE, Case, load

import fxlens


class ShowTest(Case):
    def setUp(self):
        super().setUp()
        self.module = torch.fx.symbolic_trace(models.Stack())
        self.program = self.folder / "fxlens"
        self.program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" end > "$0.log"\n')
        self.program.chmod(0o755)
        for patch in (
            mock.patch.dict(os.environ, FXLENS_PROGRAM="", DISPLAY=":0"),
            mock.patch.object(tempfile, "tempdir", self.folder),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def arguments_of_the_program(self):
        log = self.program.with_suffix(".log")
        deadline = time.monotonic() + 30
        while not (log.exists() and log.read_text().endswith("end\n")) and time.monotonic() < deadline:
            time.sleep(0.01)
        return log.read_text().splitlines()[:-1]

    def test_passes_the_path_whole(self):
        os.environ["FXLENS_PROGRAM"] = str(self.program)
        path = self.folder / "a $HOME; 'b'.json"
        self.assertEqual(fxlens.show(self.module, path), path)
        self.assertEqual(self.arguments_of_the_program(), [str(path)])

    def test_finds_the_program_on_the_path(self):
        os.environ["PATH"] = str(self.folder)
        path = fxlens.show(self.module)
        self.assertEqual(self.arguments_of_the_program(), [str(path)])
        self.assertEqual(len(load(path)["graphs"]), 1)

    def test_says_how_to_get_the_program(self):
        os.environ["PATH"] = str(self.folder / "empty")
        with self.assertRaisesRegex(FileNotFoundError, "graph.json.*scripts/run"):
            fxlens.show(self.module, self.path)
        self.assertEqual(len(self.graphs()), 1)

    def test_inputs_in_place_of_the_path(self):
        with self.assertRaisesRegex(TypeError, "args="):
            fxlens.show(models.Stack(), (torch.ones(2, 4),))

    def test_failure_leaves_no_temporary_file(self):
        with self.assertRaises(TypeError):
            fxlens.show(sys)
        self.assertEqual(os.listdir(self.folder), ["fxlens"])


@unittest.skipUnless(os.environ.get("FXLENS_PROGRAM"), "FXLENS_PROGRAM is not set")
class PageTest(Case):
    def page_of(self, *arguments):
        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch.dict(os.environ, DISPLAY="", WAYLAND_DISPLAY=""))
            stack.enter_context(mock.patch.object(tempfile, "tempdir", self.folder))
            printed = stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            path = fxlens.show(*arguments)
        return path, Path(printed.getvalue().rstrip().split(": ")[-1]).read_text(encoding="utf-8")

    def test_without_a_display_it_writes_a_page_and_says_where(self):
        path, page = self.page_of(torch.fx.symbolic_trace(models.Stack()))
        last = load(path)["graphs"][0]["nodes"][-2]["name"]
        self.assertIn(f'"{last}"', page)
        same, page = self.page_of(path.parent)
        self.assertEqual(same, path.parent)
        self.assertIn(f'"{last}"', page)

    def test_a_file_that_cannot_be_shown(self):
        with self.assertRaises(FileNotFoundError):
            self.page_of(self.path)
        self.path.write_text('{"format": "fxlens-graph", "version": 99}')
        with self.assertRaisesRegex(RuntimeError, "graph.json.*version"):
            self.page_of(self.path)

    @unittest.skipUnless(all(map(importlib.util.find_spec, ("nbconvert", "ipykernel"))), "needs nbconvert, ipykernel")
    def test_a_notebook_shows_pages_inline(self):
        sources = [
            f"import sys; sys.path.insert(0, {str(PACKAGE)!r}); import torch, fxlens",
            *(f"fxlens.show(torch.nn.{name}(), args=(torch.ones(2),));" for name in ("Tanh", "Sigmoid")),
        ]
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [{**cell, "source": source} for source in sources]
        notebook = self.folder / "model.ipynb"
        notebook.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}))
        own = dict.fromkeys(("TMPDIR", "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"), str(self.folder))
        own["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        # The other templates load scripts from the network.
        command = [sys.executable, "-m", "nbconvert", "--execute", "--to", "html", "--template", "basic", str(notebook)]
        result = subprocess.run(command, env={**os.environ, **own}, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        converted = notebook.with_suffix(".html")
        self.assertEqual(converted.read_text(encoding="utf-8").count('sandbox="allow-scripts"'), 2)

        with mock.patch.object(sys, "path", [str(Path(__file__).parents[1] / "page"), *sys.path]):
            from browser import CHROMIUM, Browser
        if not CHROMIUM:
            self.skipTest("needs chromium to look at the pages")
        with contextlib.closing(Browser()) as browser:
            browser.open(converted, 900, 2000)
            drawn = [set(browser.texts("#drawing text", frame)) & {"tanh", "sigmoid"} for frame in browser.frames]
            self.assertCountEqual(drawn, [set(), {"tanh"}, {"sigmoid"}])
            self.assertEqual(browser.complaints, [])
            self.assertEqual(browser.requests, [converted.as_uri()])
