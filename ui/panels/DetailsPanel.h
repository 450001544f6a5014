#pragma once

#include "ui/panels/DetailsText.h"

#include <QTextBrowser>

namespace fxlens {

class OpenDocument;
class View;

/// All that is known about the selection, with links to its inputs, users and source lines.
class DetailsPanel : public QTextBrowser
{
public:
    explicit DetailsPanel(OpenDocument& document, View& view);

protected:
    void changeEvent(QEvent* event) override;

private:
    void refresh();
    void follow(const QUrl& link);

    OpenDocument& m_document;
    View& m_view;
    LensDetails m_ofLenses; ///< Those on show.
};

} // namespace fxlens
