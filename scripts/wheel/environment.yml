# What the wheel is built with, and bundles: compilers for glibc 2.28, and libraries that need no more than that.
channels:
  - conda-forge
dependencies:
  - gxx_linux-64 14.*
  - sysroot_linux-64 2.28.*
  - cuda-nvcc_linux-64 12.* # whose runtime takes older drivers than that of CUDA 13
  - cmake
  - ninja
  - pkg-config
  - qt6-main 6.12.*
  - libgl-devel
  - graphviz
  - expat
  - nlohmann_json
  - cli11
  - zlib
  - libzip
  - libprotobuf
  - patchelf
  - python 3.13.*
  - pip
  - pip:
      - auditwheel==6.8.*
      - scikit-build-core
      - wheel
