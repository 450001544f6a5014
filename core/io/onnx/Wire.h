#pragma once

#include "core/io/ReadJob.h"

#include <cstdint>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

namespace fxlens::onnx {

/// Walks the fields of a protobuf message in a regular file. Failures throw Error.
///
/// Classes that protoc generates keep every field that they meet, a gigabyte of weights included. Here a field that
/// is not asked for costs one seek.
class Wire
{
public:
    Wire(int descriptor, const ReadJob& job);

    /// Moves to the next field of the current message, passing over what is unread of this one. False at its end.
    bool next();
    [[nodiscard]] std::uint32_t field() const { return m_tag >> 3; }

    std::int64_t integer();
    float real();
    /// Text longer than any name or trace is a payload, and gives only its size: `<2.0 MiB>`.
    std::string string();

    /// Calls `readField` on each field of the message that the current field holds.
    template <typename ReadField>
    void message(ReadField readField)
    {
        const int outer = enter();
        while (next())
            readField();
        leave(outer);
    }

    /// Calls `readNumber` for each number of a repeated field, whether it is packed or not.
    template <typename ReadNumber>
    void numbers(ReadNumber readNumber)
    {
        if (type() != Type::Delimited)
            return readNumber();
        const int outer = enter();
        for (m_packed = true; m_stream.BytesUntilLimit() > 0; count())
            readNumber();
        m_packed = false;
        leave(outer);
    }

private:
    enum class Type : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

    [[nodiscard]] Type type() const { return static_cast<Type>(m_tag & 7); }
    void take(Type wanted);
    int length();
    void skip();
    int enter();
    void leave(int outerLimit);
    void count();
    void require(bool holds) const;

    const ReadJob& m_job;
    google::protobuf::io::FileInputStream m_file;
    google::protobuf::io::CodedInputStream m_stream;
    int m_size = 0;
    std::uint32_t m_tag = 0;
    bool m_unread = false;
    bool m_packed = false;
    std::size_t m_depth = 0;
    std::size_t m_fields = 0;
    std::size_t m_textBytes = 0;
};

} // namespace fxlens::onnx
