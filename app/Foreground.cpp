#include "app/Foreground.h"

#include "core/base/Error.h"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace fxlens {

int runInForeground(std::vector<std::string> command)
{
    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t index = 0; index < command.size(); ++index)
        arguments[index] = command[index].data();

    sigset_t awaited;
    sigset_t blockedBefore;
    sigemptyset(&awaited);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
        sigaddset(&awaited, signal);
    std::signal(SIGCHLD, SIG_DFL); // if it is ignored, the status is lost
    sigprocmask(SIG_BLOCK, &awaited, &blockedBefore);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blockedBefore);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (failure != 0)
        throw Error(concat("cannot run ", command.front(), ": ", std::strerror(failure)));

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t sender{};
        const int signal = sigwaitinfo(&awaited, &sender);
        // The terminal's keys have reached the whole process group. Its hangup goes to the session's leader alone.
        const bool hasItAlready = sender.si_code == SI_KERNEL && !(signal == SIGHUP && getsid(0) == getpid());
        if (signal > 0 && signal != SIGCHLD && !hasItAlready && sender.si_pid != child)
            kill(child, signal);
    }
    return status;
}

void endAs(int status)
{
    if (WIFEXITED(status))
        std::_Exit(WEXITSTATUS(status));
    const int signal = WTERMSIG(status);
    const rlimit noCore{}; // which could replace the child's
    setrlimit(RLIMIT_CORE, &noCore);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    std::signal(signal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    std::raise(signal);
    std::_Exit(128 + signal); // the first process of a container is not ended by its own signals
}

} // namespace fxlens
