"""Makes a wheel that needs only glibc out of one that was built in this Python's conda environment.

Usage: python bundle.py WHEEL FOLDER

It adds Qt's plugins, fonts and licences, and then has auditwheel graft the libraries and check the result.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from licences import write_licences

PREFIX = Path(sys.prefix)
POLICY = "manylinux_2_28"
PLUGINS = [
    *("platforms/libqoffscreen.so", "platforms/libqxcb.so", "platforms/libqwayland.so"),
    *("wayland-shell-integration/libxdg-shell.so", "wayland-decoration-client/libbradient.so"),
    *("iconengines/libqsvgicon.so", "imageformats/libqsvg.so"),
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
]
FONTS = [
    *(f"opentype/inter/Inter-{style}.otf" for style in ("Regular", "Italic", "SemiBold", "Bold")),
    *(f"truetype/dejavu/DejaVu{face}.ttf" for face in ("Sans", "Sans-Bold", "SansMono", "SansMono-Bold")),
]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(binaries: list[Path]) -> dict[str, Path]:
    """Those from the environment, by soname."""
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.*) \(", run("ldd", *binaries))}
    return {name: path for name, path in found.items() if PREFIX in path.parents}


def assumed_libraries() -> set[str]:
    """Those that auditwheel never grafts, as it takes every system to have them."""
    policies = json.loads(Path(sysconfig.get_path("purelib"), "auditwheel/policy/manylinux-policy.json").read_text())
    return {name for policy in policies for name in policy["lib_whitelist"]}


def private_name(soname: str) -> str:
    return "fx_" + soname[len("lib") :]


def made_private(binary: Path, sonames: set[str]) -> bytes:
    """The binary, with these libraries and their symbol versions under names that are no system's.

    A bare root has no libGL or glib, and an old one has too old a libstdc++. Every name keeps its length. The loader
    compares the stored hashes of two versions, which stay equal, so they need no change.
    """
    data = binary.read_bytes()
    section = re.search(r"\.dynstr +STRTAB +\w+ (\w+) (\w+)", run("readelf", "--wide", "--sections", binary))
    assert section, binary
    start = int(section[1], 16)
    end = start + int(section[2], 16)
    names = re.sub(rb"(?<=\0)(GLIBCXX|CXXABI|GCC|ZLIB)_", lambda version: version[0].lower(), data[start:end])
    for soname in sonames:
        names = names.replace(f"\0{soname}\0".encode(), f"\0{private_name(soname)}\0".encode())
    return data[:start] + names + data[end:]


def with_system_paths(data: bytes) -> bytes:
    """conda writes the environment's path into C strings, such as that of X11's compose tables."""
    prefix = re.escape(bytes(PREFIX))

    def moved(text: re.Match[bytes]) -> bytes:
        return re.sub(prefix, b"/usr", re.sub(prefix + rb"(?=/etc|/var)", b"", text[0])).ljust(len(text[0]), b"\0")

    return re.sub(prefix + rb"[^\0]*", moved, data)


def place(source: Path, target: Path, private: set[str]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    run("x86_64-conda-linux-gnu-strip", "--strip-unneeded", source, "-o", target)
    run("patchelf", "--remove-rpath", target)
    target.write_bytes(with_system_paths(made_private(target, private)))


def main(plain: Path, folder: Path, scratch: Path) -> None:
    run(sys.executable, "-m", "wheel", "unpack", plain, "--dest", scratch)
    (tree,) = scratch.glob("fxlens-*")
    home = tree / "fxlens_program"
    binaries = {home / "plugins" / name: PREFIX / "lib/qt6/plugins" / name for name in PLUGINS}
    binaries[home / "fxlens"] = (home / "fxlens").rename(scratch / "program")
    libraries = libraries_of(list(binaries.values()))
    private = assumed_libraries() & libraries.keys()
    for name, source in libraries.items():
        binaries[scratch / "libraries" / (private_name(name) if name in private else name)] = source
    for target, source in binaries.items():
        place(source, target, private)

    (home / "fonts").mkdir()
    for font in (Path(__file__).with_name("fonts.conf"), *(Path("/usr/share/fonts", name) for name in FONTS)):
        shutil.copy(font, home / "fonts")
    write_licences(next(tree.glob("*.dist-info")) / "licenses" / "bundled", PREFIX, set(binaries.values()))

    run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", scratch)
    run(
        *(sys.executable, "-m", "auditwheel", "repair", "--plat", f"{POLICY}_x86_64", "--only-plat"),
        *("--ldpaths", f"{scratch}/libraries:/lib/x86_64-linux-gnu", "--wheel-dir", str(folder)),
        *scratch.glob("*.whl"),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
