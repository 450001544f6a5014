#include "core/io/onnx/OnnxReader.h"
#include "tests/fuzz/Harness.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace fxlens;

/// ONNX, from a file in memory.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    return fuzz::check(data, size, [](std::string_view bytes) {
        const File file(fdopen(memfd_create("model", 0), "rb"));
        if (pwrite(fileno(file.get()), bytes.data(), bytes.size(), 0) != std::ssize(bytes))
            std::abort();
        return readOnnx(file, {});
    });
}
