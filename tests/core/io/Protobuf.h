#pragma once

#include <QByteArrayList>

/// Writes ONNX models in protobuf's wire format. The field numbers are those of onnx.proto.
namespace fxlens::test {

inline QByteArray varint(quint64 value)
{
    QByteArray bytes;
    for (; value > 0x7F; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

inline QByteArray number(quint64 field, qint64 value)
{
    return varint(field << 3) + varint(value);
}

inline QByteArray bytes(quint64 field, const QByteArray& value)
{
    return varint(field << 3 | 2) + varint(value.size()) + value;
}

inline QByteArray onnxNode(const QByteArray& type, const QByteArrayList& inputs, const QByteArrayList& outputs,
                           const QByteArray& more = {})
{
    QByteArray node = bytes(4, type) + more;
    for (const QByteArray& input : inputs)
        node += bytes(1, input);
    for (const QByteArray& output : outputs)
        node += bytes(2, output);
    return node;
}

inline QByteArray onnxModel(const QByteArray& graph, const QByteArray& more = {})
{
    return number(1, 10) + bytes(2, "pytorch") + bytes(3, "2.9.1") + bytes(7, graph) + more;
}

} // namespace fxlens::test
