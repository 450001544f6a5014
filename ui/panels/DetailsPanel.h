#pragma once

#include <QTextBrowser>

namespace fxlens {

class Session;

/// All that is known about the selection, with links to its inputs, users and source lines.
class DetailsPanel : public QTextBrowser
{
public:
    explicit DetailsPanel(Session& session);

protected:
    void changeEvent(QEvent* event) override;

private:
    void refresh();
    void follow(const QUrl& link);

    Session& m_session;
    std::string m_planned; ///< The placements on show.
};

} // namespace fxlens
