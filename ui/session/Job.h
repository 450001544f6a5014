#pragma once

#include <QObject>
#include <functional>
#include <memory>
#include <stop_token>

namespace fxlens {

/// Work off the UI thread, of which the newest request wins.
class Job : public QObject
{
    Q_OBJECT

public:
    /// Runs on the UI thread, with the results that the work captured in it.
    using Finish = std::function<void()>;
    /// Runs on a worker thread. It owns its input, and must not touch widgets or whoever started it.
    using Work = std::function<Finish(const std::stop_token&)>;

    Job();
    /// Stops the work, and waits for it.
    ~Job() override;

    /// Stops any earlier work, whose result is then dropped.
    void start(Work work);
    void cancel();
    [[nodiscard]] bool isRunning() const { return m_running; }

signals:
    /// The work threw. Cancelled work reports nothing.
    void failed(const QString& message);
    /// Comes after the Finish or the failure.
    void runningChanged();

protected:
    void customEvent(QEvent* event) override;

private:
    struct Run;

    [[nodiscard]] Finish attempt(const Work& work, const std::stop_token& stop);

    std::vector<std::unique_ptr<Run>> m_runs; ///< The newest is last. The others have been stopped.
    bool m_running = false;
};

} // namespace fxlens
