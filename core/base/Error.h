#pragma once

#include "core/base/Text.h"

#include <cstddef>
#include <stdexcept>
#include <stop_token>
#include <string>

namespace fxlens {

/// A failure that the user can act on: bad input, bad usage, an output that cannot be written.
class Error : public std::runtime_error
{
public:
    /// `line` counts from 1; 0 means that no line is to blame. Readers leave `file` to whoever opened it.
    explicit Error(const std::string& cause, std::size_t line = 0, std::string file = {})
        : std::runtime_error(cause)
        , m_file(std::move(file))
        , m_line(line)
    {
    }

    [[nodiscard]] const std::string& file() const { return m_file; }
    [[nodiscard]] std::size_t line() const { return m_line; }
    /// `FILE:LINE: cause`, without the parts that are not known.
    [[nodiscard]] std::string describe() const { return located(m_file, m_line, what()); }

private:
    std::string m_file;
    std::size_t m_line;
};

/// Unwinds a job whose result is no longer wanted.
struct Cancelled : std::exception {
};

inline void throwIfStopped(const std::stop_token& stop)
{
    if (stop.stop_requested())
        throw Cancelled();
}

} // namespace fxlens
