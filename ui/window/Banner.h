#pragma once

#include <QFrame>
#include <QTimer>

class QLabel;
class QProgressBar;
class QPushButton;

namespace fxlens {

class OpenDocument;
class View;

/// A strip that floats at the top of its parent, for slow work with its Cancel button, for failures, and for hints.
/// It never takes the focus and never blocks.
class Banner : public QFrame
{
public:
    Banner(OpenDocument& document, View& view, QWidget* parent);

    void floatOver(QWidget& widget);

    /// Stays until it is dismissed, or until a graph is loaded.
    void showProblem(const QString& message);
    /// Stays until it is replaced; an empty one removes it.
    void showPrompt(const QString& prompt);
    /// Goes away by itself.
    void showBriefly(const QString& message);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    [[nodiscard]] QString activity() const;
    void refresh();

    OpenDocument& m_document;
    View& m_view;
    QLabel* m_label;
    QProgressBar* m_progress;
    QPushButton* m_button;
    QTimer m_slowTimer; ///< Work shows only once it has lasted a tick, so that quick jobs do not flicker.
    QTimer m_briefTimer;
    bool m_slow = false;
    QString m_problem;
    QString m_prompt;
};

} // namespace fxlens
