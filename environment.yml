# What fxlens needs to build and to run its tests, for those without root. See docs/install.md.
name: fxlens
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - qt6-main
  - libgl-devel
  - graphviz
  - expat
  - nlohmann_json
  - cli11
  - zlib
  - libzip
  - libprotobuf
  - fonts-conda-forge
  - poppler
  - librsvg
