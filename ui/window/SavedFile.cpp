#include "ui/window/SavedFile.h"

#include "core/base/Error.h"
#include "core/io/InputFile.h"

#include <QCryptographicHash>
#include <filesystem>

namespace fxlens {

SavedFile SavedFile::at(const std::string& path)
{
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) // a pipe can be read only once
        return {};
    try {
        return holding(path, InputFile(path).readAll({}));
    } catch (const Error&) {
        return {std::filesystem::absolute(path).string(), {}};
    }
}

SavedFile SavedFile::holding(const std::string& path, std::string_view contents)
{
    const QByteArrayView bytes(contents.data(), std::ssize(contents));
    return {std::filesystem::absolute(path).string(),
            QCryptographicHash::hash(bytes, QCryptographicHash::Sha1).toHex().toStdString()};
}

bool SavedFile::conflictsWith(const std::string& destination) const
{
    std::error_code absent;
    return std::filesystem::equivalent(path, destination, absent) && at(path).version != version;
}

} // namespace fxlens
