#pragma once

#include <QMap>
#include <QSplitter>

class QSettings;

namespace fxlens {

/// Panes around one that takes the rest. Each has the size that it wants, unless together they would take more than
/// their share. One that the user has dragged keeps that size.
class Splitter : public QSplitter
{
    Q_OBJECT

public:
    static constexpr int AsHinted = 0;
    static constexpr int TheRest = QWIDGETSIZE_MAX;

    struct Pane {
        QWidget* widget;
        int wanted = AsHinted; ///< Of the panes on show, the one that wants most takes the rest.
    };

    Splitter(const QString& name, Qt::Orientation orientation, const QList<Pane>& panes, double share);

    /// These two carry the sizes that the user has chosen.
    void save(QSettings& settings) const;
    void restore(const QSettings& settings);

protected:
    bool event(QEvent* event) override;

private:
    [[nodiscard]] int along(QSize size) const { return orientation() == Qt::Horizontal ? size.width() : size.height(); }
    [[nodiscard]] QString keyOf(int pane) const { return QString("panes/%1%2").arg(objectName()).arg(pane); }
    void arrange();

    QList<Pane> m_panes;
    double m_share;
    int m_largest = -1;
    QMap<int, int> m_dragged;
};

} // namespace fxlens
