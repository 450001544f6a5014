#pragma once

#include <QString>
#include <span>

namespace fxlens {

class OpenDocument;

/// A graph from real PyTorch that is built into the program. scripts/generate_samples.py makes them.
struct Sample {
    const char* file;
    const char* title;
};

[[nodiscard]] std::span<const Sample> allSamples();
/// In the lens that shows it best.
void openSample(OpenDocument& document, const Sample& sample);

} // namespace fxlens
