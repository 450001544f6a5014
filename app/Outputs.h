#pragma once

#include "core/workspace/OutputFile.h"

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
        checkIsNew(destination.path);
        m_files.emplace_back(destination, contents);
    }

    [[nodiscard]] bool empty() const { return m_files.empty(); }
    void commit();

private:
    void checkIsNew(const std::string& path) const;

    std::list<OutputFile> m_files;
};

} // namespace fxlens
