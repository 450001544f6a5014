#include "tests/core/compute/EngineCheck.h"
#include "tests/gpu/Bench.h"

#include <cstdio>
#include <cstdlib>

using namespace fxlens::compute;

namespace {

enum Status { Agrees = 0, Differs = 1, CannotRun = 2 };

Status check()
{
    constexpr unsigned Rounds = 2000;
    constexpr Index DeepNodes = 4'000'000;
    const auto engine = makeEngine(EngineChoice::Cuda);
    const std::string difference =
        test::compareWithReference(*engine, Rounds) + test::checkDeepGraph(*engine, DeepNodes);
    if (!difference.empty()) {
        std::printf("FAILED: %s\n", difference.c_str());
        return Differs;
    }
    std::printf("The CUDA engine agrees on %u random graphs and on one of %u nodes.\n", Rounds, DeepNodes);
    return Agrees;
}

/// Without a GPU it still prints the CPU's times.
Status bench(std::size_t maxEdges)
{
    std::unique_ptr<Engine> cuda;
    try {
        cuda = makeEngine(EngineChoice::Cuda);
    } catch (const EngineError& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    return !test::runBench(cuda.get(), maxEdges) ? Differs : cuda ? Agrees : CannotRun;
}

} // namespace

int main(int argc, char** argv)
{
    try {
        if (argc == 1)
            return check();
        const std::size_t maxEdges = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 100'000'000;
        if (argc <= 3 && std::string_view(argv[1]) == "--bench" && maxEdges > 0)
            return bench(maxEdges);
        std::fputs("usage: tests/gpu/run [--bench [MAX_EDGES]]\n", stderr);
    } catch (const EngineError& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    return CannotRun;
}
