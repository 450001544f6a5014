#include "app/Commands.h"
#include "core/base/Error.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <malloc.h>
#include <sys/resource.h>

namespace {

int fail(const std::string& message)
{
    std::fprintf(stderr, "fxlens: %s\n", fxlens::printable(message).c_str());
    return 2;
}

void prepareForLimits()
{
    // So that a write fails instead of ending the process. Unlike SIG_IGN, a handler is not passed on to children.
    for (const int signal : {SIGPIPE, SIGXFSZ})
        std::signal(signal, [](int) {});
    // glibc reserves 64 MiB for each thread's heap. A thread that cannot have them tries again at every allocation.
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

} // namespace

int main(int argc, char** argv)
{
    prepareForLimits();
    try {
        fxlens::Outputs outputs;
        fxlens::Options options{.outputs = &outputs};
        const fxlens::Command command = fxlens::parseCommandLine(argc, argv, options);
        const int status = command ? command(options) : 0;
        if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
            if (!outputs.empty())
                return fail("cannot write to standard output, so no file was written");
            return errno == EPIPE ? 2 : fail("cannot write to standard output"); // `head` needs no remark
        }
        outputs.commit();
        return status;
    } catch (const fxlens::Error& error) {
        return fail(error.describe());
    } catch (const std::bad_alloc&) {
        return fail("there is not enough memory");
    } catch (const std::exception& error) {
        return fail(error.what());
    }
}
