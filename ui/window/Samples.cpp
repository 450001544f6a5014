#include "ui/window/Samples.h"

#include "ui/session/Session.h"

#include <QResource>

namespace fxlens {

std::span<const Sample> allSamples()
{
    static constexpr Sample Samples[] = {
        {"host-sync.txt", "A step that waits for the GPU", "devices"},
        {"transformer.txt", "A six-layer transformer", ""},
        {"tensor-parallel.txt", "A tensor-parallel MLP", "sharding"},
        {"gated-block.txt", "A block that each fuser cuts differently", "fusion"},
        {"cycle.txt", "A graph with a cycle", "cycles"},
        {"deadlock.json", "A deadlock among eight ranks", "cycles"},
    };
    return Samples;
}

void openSample(Session& session, const Sample& sample)
{
    const std::string text = QResource(QString(":/samples/") + sample.file).uncompressedData().toStdString();
    session.open({.sources = {.textName = sample.file, .text = text}, .view = {.lens = sample.lens}});
}

} // namespace fxlens
