#include "app/SettingsFlags.h"

#include "core/lenses/Lenses.h"
#include "core/settings/FieldTable.h"

#include <cstdio>

namespace fxlens {

Settings withFlags(Settings settings, const Options& options, const Document& document,
                   std::optional<std::size_t> graph)
{
    const FlagInput input{options.flags, document, graph,
                          [](const std::string& note) { std::fprintf(stderr, "fxlens: note: %s\n", note.c_str()); }};
    for (const Field& field : fieldsOf(settings)) {
        if (field.apply && options.flags.find(field.flags.front().name))
            field.apply(options.flags.all(field.flags.front().name), input);
    }
    for (const Lens& lens : allLenses()) {
        if (lens.applyFlags)
            lens.applyFlags(settings, input);
    }
    return settings;
}

} // namespace fxlens
