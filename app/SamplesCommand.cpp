#include "app/Results.h"
#include "ui/window/Samples.h"

namespace fxlens {

int runSamples(const Options& options)
{
    const std::string folder = options.output.empty() ? "samples" : options.output;
    for (const std::string& path : writeSamples(folder))
        printLine(concat("Kept ", path, ", which differs from the sample. Delete it to get that back."));
    printLine(concat("The samples are in ", folder, ". These folders hold a program and what it wrote:"));
    for (const Sample& sample : questionSamples()) {
        std::string name = sample.file;
        name.resize(12, ' ');
        printLine(concat("  ", name, sample.title));
    }
    return 0;
}

} // namespace fxlens
