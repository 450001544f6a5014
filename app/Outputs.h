#pragma once

#include "core/base/Error.h"
#include "core/workspace/OutputFile.h"

#include <algorithm>
#include <list>

namespace fxlens {

/// The files that a command writes. None takes its place until the command has succeeded.
class Outputs
{
public:
    /// Takes what an OutputFile does, and throws as it does.
    template <typename Contents>
    void add(const Destination& destination, const Contents& contents)
    {
        if (std::ranges::count(m_files, realPathOf(destination.path), &OutputFile::target) > 0)
            throw Error("two outputs have this name; choose another for one", 0, destination.path);
        m_files.emplace_back(destination, contents);
    }

    [[nodiscard]] bool empty() const { return m_files.empty(); }
    void commit() { std::ranges::for_each(m_files, &OutputFile::commit); }

private:
    std::list<OutputFile> m_files;
};

} // namespace fxlens
