# Sourced by the other scripts: installs what is missing, and builds. All output goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build/release

packages=(g++ cmake ninja-build pkg-config qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev graphviz libgraphviz-dev
    nlohmann-json3-dev libcli11-dev zlib1g-dev libzip-dev libprotobuf-dev fonts-inter fonts-dejavu-core)

# install_packages NAME...: installs those Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "fxlens needs these packages, and there is no sudo. As root: apt-get install ${missing[*]}" >&2
            echo "Without root, use conda-forge: see docs/install.md" >&2
            return 2
        fi
        as_root=(sudo)
    fi
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 </dev/null
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# build_target NAME
build_target() {
    # An active conda environment with Qt is that of environment.yml, and has everything.
    if command -v apt-get >/dev/null && [[ ! -d ${CONDA_PREFIX:-/nowhere}/lib/cmake/Qt6 ]]; then
        install_packages "${packages[@]}"
    fi
    if [[ ! -f $build/build.ninja ]] && ! cmake -S "$root" --preset release >&2 </dev/null; then
        cat >&2 <<'END'
fxlens could not be configured. It needs a C++20 compiler, CMake 3.22, Ninja, pkg-config, and the development files of
Qt 6.4 or later (Widgets, Svg, Test), Graphviz (cgraph, and the dot program), nlohmann_json, CLI11, zlib,
libzip and protobuf.
END
        return 2
    fi
    cmake --build "$build" --target "$1" --parallel "$(nproc)" >&2 </dev/null
}
