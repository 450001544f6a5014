#include "core/io/onnx/Wire.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"

#include <bit>
#include <sys/stat.h>

namespace fxlens::onnx {

Wire::Wire(int descriptor, const ReadJob& job)
    : m_job(job)
    , m_file(descriptor)
    , m_stream(&m_file)
{
    struct stat status {
    };
    require(fstat(descriptor, &status) == 0);
    // protobuf takes a limit of INT_MAX to mean that there is none.
    if (static_cast<std::size_t>(status.st_size) >= limits::BinaryBytes)
        throw Error("it is larger than 2 GiB, which is the limit for ONNX; export it with external_data=True");
    m_size = static_cast<int>(status.st_size);
    static_cast<void>(m_stream.PushLimit(m_size));
}

void Wire::require(bool holds) const
{
    if (!holds)
        throw Error(concat("this ONNX file is damaged or cut off at byte ", withCommas(m_stream.CurrentPosition())));
}

void Wire::count()
{
    constexpr std::size_t FieldsPerReport = 65536;
    limits::require(++m_fields, limits::Items, "ONNX fields");
    if (m_fields % FieldsPerReport == 0) {
        throwIfStopped(m_job.stop);
        if (m_job.progress)
            m_job.progress(static_cast<double>(m_stream.CurrentPosition()) / m_size);
    }
}

bool Wire::next()
{
    if (m_unread)
        skip();
    if (m_stream.BytesUntilLimit() == 0)
        return false;
    m_tag = m_stream.ReadTag();
    require(field() != 0);
    count();
    m_unread = true;
    return true;
}

void Wire::take(Type wanted)
{
    require(m_packed || type() == wanted);
    m_unread = false;
}

int Wire::length()
{
    take(Type::Delimited);
    int length = 0;
    require(m_stream.ReadVarintSizeAsInt(&length));
    if (m_depth == 0 && length > m_stream.BytesUntilLimit()) {
        throw Error(concat("this ONNX file is cut off: at least ",
                           counted(length - m_stream.BytesUntilLimit(), "more byte"), " should follow"));
    }
    require(length <= m_stream.BytesUntilLimit());
    return length;
}

void Wire::skip()
{
    if (type() == Type::Varint)
        integer();
    else
        require(m_stream.Skip(type() == Type::Fixed64 ? 8 : type() == Type::Fixed32 ? 4 : length()));
    m_unread = false;
}

std::int64_t Wire::integer()
{
    take(Type::Varint);
    std::uint64_t value = 0;
    require(m_stream.ReadVarint64(&value));
    return static_cast<std::int64_t>(value);
}

float Wire::real()
{
    take(Type::Fixed32);
    std::uint32_t bits = 0;
    require(m_stream.ReadLittleEndian32(&bits));
    return std::bit_cast<float>(bits);
}

std::string Wire::string()
{
    constexpr int LongestText = 1 << 20;
    const int size = length();
    if (size > LongestText) {
        require(m_stream.Skip(size));
        return concat("<", formatBytes(size), ">");
    }
    m_textBytes += static_cast<std::size_t>(size);
    limits::require(m_textBytes, limits::TextBytes, "bytes of text");
    std::string text;
    require(m_stream.ReadString(&text, size));
    return text;
}

int Wire::enter()
{
    const int outerLimit = m_stream.PushLimit(length());
    // A subgraph is in an attribute of a node.
    limits::require(++m_depth / 3, limits::Nesting, "graphs within each other");
    return outerLimit;
}

void Wire::leave(int outerLimit)
{
    m_stream.PopLimit(outerLimit);
    --m_depth;
}

} // namespace fxlens::onnx
