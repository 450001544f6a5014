#pragma once

#include <span>
#include <string>
#include <vector>

namespace fxlens {

class OpenDocument;
struct Workspace;

/// Output of real PyTorch that is built into the program. scripts/generate_samples.py makes it.
struct Sample {
    const char* file; ///< Or a folder, in resources/samples.
    const char* title;
    const char* lens;
    const char* story = "";                ///< What is in it, for those that answer a question.
    void (*prepare)(Workspace&) = nullptr; ///< Sets what else its answer needs.
};

/// One for each walk-through of the manual, whose question is its title.
[[nodiscard]] std::span<const Sample> questionSamples();
[[nodiscard]] std::span<const Sample> otherSamples();
/// On the view that shows it best.
void openSample(OpenDocument& document, const Sample& sample);
/// Where a sample that is a folder is unpacked to be opened. It ends in a slash.
[[nodiscard]] std::string sampleCache();

/// Writes the files of every sample under `folder`, and replaces nothing. Returns the paths at which something else
/// already was. Throws Error.
[[nodiscard]] std::vector<std::string> writeSamples(const std::string& folder);

} // namespace fxlens
