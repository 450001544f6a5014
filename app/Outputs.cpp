#include "app/Outputs.h"

#include "core/base/Error.h"

#include <algorithm>

namespace fxlens {

void Outputs::checkIsNew(const std::string& path) const
{
    if (std::ranges::count(m_files, realPathOf(path), &OutputFile::target) > 0)
        throw Error("two outputs have this name; choose another for one", 0, path);
}

void Outputs::commit()
{
    for (OutputFile& file : m_files)
        file.commit();
}

} // namespace fxlens
