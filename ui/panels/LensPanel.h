#pragma once

#include <QWidget>

namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// A widget that shows a part of the analysis, and does no work while it is hidden.
class LensPanel : public QWidget
{
protected:
    explicit LensPanel(OpenDocument& document);

    /// Shows the document's analysis, of which there is one.
    virtual void refresh() = 0;
    /// True if `refresh` has seen the latest analysis.
    [[nodiscard]] bool isCurrent() const { return m_current; }

    void showEvent(QShowEvent* event) override;

    OpenDocument& m_document;

private:
    void refreshIfSeen();

    bool m_current = false;
};

} // namespace fxlens
