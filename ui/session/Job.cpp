#include "ui/session/Job.h"

#include "core/base/Error.h"
#include "ui/scene/QtText.h"

#include <QCoreApplication>
#include <mutex>
#include <thread>

namespace fxlens {

/// Each request has a thread, so that a slow read or a running `dot` never holds up the next. The result crosses under
/// a standard mutex, and not in a QFuture, so that the thread sanitizer can follow it without an instrumented Qt.
struct Job::Run {
    std::mutex mutex;
    std::optional<Finish> finish; ///< Set once the work is over.
    std::jthread thread;

    [[nodiscard]] bool isOver()
    {
        const std::scoped_lock lock(mutex);
        return finish.has_value();
    }
};

Job::Job() = default;
Job::~Job() = default;

Job::Finish Job::attempt(const Work& work, const std::stop_token& stop)
{
    QString message;
    try {
        return work(stop);
    } catch (const Error& error) {
        message = displayed(error.describe(), 2000);
    } catch (const std::bad_alloc&) {
        message = "There is not enough memory.";
    } catch (const std::exception& error) {
        message = displayed(error.what());
    }
    return [this, message] { emit failed(message); };
}

void Job::start(Work work)
{
    if (!m_runs.empty())
        m_runs.back()->thread.request_stop();
    Run& run = *m_runs.emplace_back(std::make_unique<Run>());
    run.thread = std::jthread([this, &run, work = std::move(work)](const std::stop_token& stop) mutable {
        Finish finish = attempt(std::exchange(work, nullptr), stop);
        if (stop.stop_requested()) // a large result is freed here, and not on the UI thread
            finish = nullptr;
        const std::scoped_lock lock(run.mutex);
        run.finish = std::move(finish);
        QCoreApplication::postEvent(this, new QEvent(QEvent::User));
    });
    m_running = true;
    emit runningChanged();
}

void Job::cancel()
{
    if (!std::exchange(m_running, false))
        return;
    m_runs.back()->thread.request_stop();
    emit runningChanged();
}

void Job::customEvent(QEvent*)
{
    const bool finishes = m_running && m_runs.back()->isOver();
    const Finish finish = finishes ? *std::move(m_runs.back()->finish) : Finish();
    m_running = m_running && !finishes;
    // A run that is awaited stays, even if it has ended since the look above: its own event is yet to come.
    const Run* awaited = m_running ? m_runs.back().get() : nullptr;
    std::erase_if(m_runs, [awaited](const auto& run) { return run.get() != awaited && run->isOver(); });
    if (!finishes)
        return;
    finish();
    emit runningChanged();
}

} // namespace fxlens
