"""Gathers the licences of what the wheel bundles, with a list that says where each part's source is."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Any

COMPILED_IN = {"cli11", "nlohmann_json", "cuda-cudart-static_linux-64", "cuda-cccl_linux-64"}
LICENSED_WITH = {"libfreetype6": "freetype"}  # a package without the text, and its sibling that has it
FONT_PACKAGES = {"fonts-inter": "OFL-1.1", "fonts-dejavu-core": "Bitstream-Vera"}

PREAMBLE = """\
fxlens is under the MIT licence. This wheel also holds the works below, each under its own licence, whose text is in
the folder of its name. The texts that those refer to are in common/.

The libraries are conda-forge's builds. Each entry links to the source, and to the recipe with its patches. The binaries
were stripped, and their file names, sonames, symbol version names and built-in paths were changed by
scripts/wheel/bundle.py in the source of fxlens. Their code is unchanged.

The libraries under the LGPL or the EPL are shared libraries in fxlens.libs/ and fxlens_program/plugins/. You may
replace them, and reverse-engineer the program to debug such a change. Installing fxlens from its source links it with
libraries of your own. Graphviz comes without warranty or liability from its contributors.

NVIDIA's CUDA runtime is linked into the program. It is not open source: it may be passed on only as a part of the
program, under NVIDIA's licence. This software contains source code provided by NVIDIA Corporation.

Portions of this software are copyright (c) The FreeType Project (www.freetype.org), used under the FreeType License.
"""


def write_licences(folder: Path, prefix: Path, files: set[Path]) -> None:
    """For the packages of the environment at `prefix` that own these files. Fails if one has no licence text."""
    records = (json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json")))
    packages = {package["name"]: package for package in records}
    owners = {prefix / file: name for name, package in packages.items() for file in package["files"]}
    entries = [PREAMBLE]
    for name in sorted(COMPILED_IN | {owners[file] for file in files if prefix in file.parents}):
        _copy_texts(packages[LICENSED_WITH.get(name, name)], prefix, folder / name)
        entries.append(_entry(packages[name]))
    for module in ("qtbase", "qtsvg"):  # which list the works that Qt holds in its turn
        shutil.copy(next(prefix.glob(f"lib/qt6/sbom/{module}-*.spdx")), folder / "qt6-main")
    for name, licence in FONT_PACKAGES.items():
        (folder / name).mkdir()
        shutil.copy(Path("/usr/share/doc", name, "copyright"), folder / name)
        entries.append(f"{name}, as Debian packages it\n  Licence: {licence}\n")
    (folder / "common").mkdir()
    for name in ("Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3"):
        shutil.copy(Path("/usr/share/common-licenses", name), folder / "common")
    (folder / "NOTICE").write_text("\n".join(entries))


def _copy_texts(package: dict[str, Any], prefix: Path, folder: Path) -> None:
    texts = Path(package["extracted_package_dir"], "info/licenses")
    installed = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
    if texts.is_dir():
        shutil.copytree(texts, folder)
    elif installed:
        shutil.copytree(installed[0].parent, folder)
    else:
        raise SystemExit(f"{package['name']} has no licence in {texts}. If that cache was cleaned, remove {prefix}.")


def _entry(package: dict[str, Any]) -> str:
    info = Path(package["extracted_package_dir"], "info")
    origin = json.loads((info / "about.json").read_text())["extra"]
    recipe = next(path for name in ("rendered_recipe", "meta") if (path := info / f"recipe/{name}.yaml").exists())
    source = re.search(r"\b(?:git_url|url|git):\s+(?:- )?(\S+://\S+)", recipe.read_text())
    lines = [f"{package['name']} {package['version']} {package['build']}", f"Licence: {package['license']}"]
    if source:
        lines.append(f"Source: {source[1]}")
    lines.append(f"Recipe: {origin['remote_url']} at {origin['sha']}")
    return "\n  ".join(lines) + "\n"
