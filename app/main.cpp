#include "app/Commands.h"
#include "core/base/Error.h"

#include <cstdio>

namespace {

int fail(const std::string& message)
{
    std::fprintf(stderr, "fxlens: %s\n", fxlens::printable(message).c_str());
    return 2;
}

} // namespace

int main(int argc, char** argv)
{
    try {
        fxlens::Options options;
        const fxlens::Command command = fxlens::parseCommandLine(argc, argv, options);
        const int status = command ? command(options) : 0;
        return std::fflush(stdout) == 0 && !std::ferror(stdout) ? status : fail("cannot write to standard output");
    } catch (const fxlens::Error& error) {
        return fail(error.describe());
    } catch (const std::bad_alloc&) {
        return fail("there is not enough memory");
    } catch (const std::exception& error) {
        return fail(error.what());
    }
}
