#include "core/layout/engine/graphviz/ChildProcess.h"

#include "core/base/Error.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace fxlens {
namespace {

/// How long a request to stop may go unnoticed.
constexpr int PollMilliseconds = 10;

[[noreturn]] void fail(std::string_view action, int code)
{
    throw Error(concat("cannot ", action, ": ", std::generic_category().message(code)));
}

/// One of the child's standard streams. It is a socket, because writing to a pipe cannot opt out of SIGPIPE.
class Channel
{
public:
    Channel()
    {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, m_ends.data()) != 0)
            fail("talk to a child process", errno);
    }
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel()
    {
        closeOurs();
        closeTheirs();
    }

    [[nodiscard]] int ours() const { return m_ends[0]; }
    [[nodiscard]] int theirs() const { return m_ends[1]; }
    [[nodiscard]] bool isOpen() const { return ours() >= 0; }
    void closeOurs() { closeEnd(m_ends[0]); }
    void closeTheirs() { closeEnd(m_ends[1]); }

    /// Sends what fits and drops it from `text`. Closes when all is sent or the child has stopped reading.
    void sendSome(std::string_view& text)
    {
        const ssize_t count = send(ours(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count > 0)
            text.remove_prefix(static_cast<std::size_t>(count));
        if (text.empty() || isFailure(count))
            closeOurs();
    }

    /// Appends what has arrived to `text`. Closes at the end of the stream.
    void receiveSome(std::string& text)
    {
        std::array<char, 16384> buffer{};
        const ssize_t count = recv(ours(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (count > 0)
            text.append(buffer.data(), static_cast<std::size_t>(count));
        if (count == 0 || isFailure(count))
            closeOurs();
    }

private:
    static bool isFailure(ssize_t count) { return count < 0 && errno != EAGAIN && errno != EINTR; }

    static void closeEnd(int& end)
    {
        if (end >= 0)
            close(end);
        end = -1;
    }

    std::array<int, 2> m_ends{-1, -1};
};

/// Standard input, output and error.
using Streams = std::array<Channel, 3>;

/// A running program, which is killed and reaped unless it has been waited for.
class Child
{
public:
    Child(std::vector<std::string>& command, Streams& streams)
    {
        std::vector<char*> arguments;
        for (std::string& argument : command)
            arguments.push_back(argument.data());
        arguments.push_back(nullptr);
        Channel failure; // it closes without a word once the program runs
        const pid_t parent = getpid();
        m_id = fork();
        if (m_id == 0)
            become(arguments.data(), streams, parent, failure.theirs());
        int code = m_id < 0 ? errno : 0;
        failure.closeTheirs();
        while (recv(failure.ours(), &code, sizeof code, MSG_WAITALL) < 0 && errno == EINTR) {
        }
        if (code != 0)
            end();
        if (code == ENOENT)
            throw Error(concat("cannot run ", command.front(),
                               ": it is not on the PATH; install the graphviz package of apt or conda"));
        if (code != 0)
            fail(concat("run ", command.front()), code);
        for (Channel& stream : streams)
            stream.closeTheirs();
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { end(); }

    /// The status as `waitpid` gives it.
    int wait(const std::stop_token& stop)
    {
        int status = 0;
        while (waitpid(m_id, &status, WNOHANG) == 0) {
            throwIfStopped(stop);
            poll(nullptr, 0, 1);
        }
        m_id = 0;
        return status;
    }

private:
    /// Runs in the forked child, where nothing may allocate. Unlike posix_spawn, this can have the kernel kill the
    /// program when the calling thread ends, by whatever signal.
    [[noreturn]] static void become(char** arguments, const Streams& streams, pid_t parent, int failure)
    {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        int target = 0;
        for (const Channel& stream : streams) {
            dup2(stream.theirs(), target);
            fcntl(target++, F_SETFD, 0);
        }
        if (getppid() == parent)
            execvp(arguments[0], arguments);
        const int code = errno;
        send(failure, &code, sizeof code, MSG_NOSIGNAL);
        _exit(127);
    }

    void end()
    {
        if (m_id <= 0)
            return;
        kill(m_id, SIGKILL);
        while (waitpid(m_id, nullptr, 0) < 0 && errno == EINTR) {
        }
    }

    pid_t m_id = 0;
};

} // namespace

std::string runFilter(std::vector<std::string> command, std::string_view input, const std::stop_token& stop)
{
    throwIfStopped(stop);
    Streams streams;
    Child child(command, streams);
    auto& [in, out, err] = streams;
    std::string output;
    std::string complaint;
    while (out.isOpen() || err.isOpen()) {
        throwIfStopped(stop);
        std::array<pollfd, 3> events{{{in.ours(), POLLOUT}, {out.ours(), POLLIN}, {err.ours(), POLLIN}}};
        if (poll(events.data(), events.size(), PollMilliseconds) < 0 && errno != EINTR)
            fail(concat("wait for ", command.front()), errno);
        if (events[0].revents != 0)
            in.sendSome(input);
        if (events[1].revents != 0)
            out.receiveSome(output);
        if (events[2].revents != 0)
            err.receiveSome(complaint);
    }
    in.closeOurs();

    const int status = child.wait(stop);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return output;
    const std::string how = WIFEXITED(status) ? concat(" failed with status ", std::to_string(WEXITSTATUS(status)))
                                              : concat(" was ended by signal ", std::to_string(WTERMSIG(status)));
    const std::string_view reason = split(trimmed(complaint), '\n').front();
    throw Error(concat(command.front(), how, reason.empty() ? "" : ": ", printable(elided(reason, 200))));
}

} // namespace fxlens
