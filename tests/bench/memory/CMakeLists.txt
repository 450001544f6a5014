fxlens_benchmark(memory BenchMemory.cpp fxlens_io fxlens_lenses)
target_sources(bench_memory PRIVATE ${PROJECT_SOURCE_DIR}/tests/gpu/Workloads.cpp)
