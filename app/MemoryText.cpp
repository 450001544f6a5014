#include "app/MemoryText.h"

#include "app/Results.h"
#include "core/base/Text.h"
#include "core/lenses/memory/Sweep.h"

namespace fxlens {
namespace {

std::string symbolText(const Symbol& symbol, const MemoryResult& result, compute::Engine& engine)
{
    std::string text = symbol.value ? concat(symbol.name, " is ", withCommas(static_cast<std::uint64_t>(*symbol.value)))
                                    : concat(symbol.name, " needs a value: --symbol ", symbol.name, "=N");
    if (const auto largest = largestFit(result, symbol.name, engine); largest && largest->point.fit == Fit::Fits)
        text += concat("; it fits up to ", withCommas(static_cast<std::uint64_t>(largest->point.value)));
    return text;
}

} // namespace

void printMemoryDetails(const MemoryResult& result, compute::Engine& engine)
{
    constexpr std::size_t MostSymbols = 12;
    if (result.gpu && result.gpu->capacity && result.fit != Fit::DoesNotFit) { // which is a finding
        printLine(concat(result.fit == Fit::Fits ? "  Fits in " : "  Not known to fit in ",
                         formatBytes(static_cast<double>(*result.gpu->capacity)),
                         result.fit == Fit::Fits ? "" : ", since some sizes are left out"));
    }
    if (result.flops && result.bytesMoved) {
        printLine(concat("  ", result.complete && result.unknownFlops == 0 ? "" : "At least ",
                         formatFlops(*result.flops), " and ", formatBytes(*result.bytesMoved), " moved"));
    }
    for (const Symbol& symbol : std::span(result.symbols).first(std::min(result.symbols.size(), MostSymbols)))
        printLine("  " + symbolText(symbol, result, engine));
}

} // namespace fxlens
