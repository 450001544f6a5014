#pragma once

#include <QWidget>
#include <functional>

class QTreeView;

namespace fxlens {

/// Rows of text that the user adds, edits in place, reorders and removes.
class RuleTable : public QWidget
{
public:
    using Rows = QList<QStringList>;
    struct Contents {
        QStringList headings;
        Rows rows;
        QStringList blank;        ///< What a new row starts as.
        QStringList choices;      ///< Offered in all columns but the first. May be empty.
        QList<qsizetype> matches; ///< How many things each row applies to. Empty if that is not known.
        bool operator==(const Contents&) const = default;
    };

    /// `commit` is given all rows after an edit, and says whether it takes them.
    RuleTable(const QString& name, const QString& addText, std::function<bool(const Rows&)> commit);

    void setContents(const Contents& contents);

private:
    class Model;
    class Delegate;

    void fitHeight();
    void editCell(int row, int column);

    Model* m_model;
    QTreeView* m_view;
};

} // namespace fxlens
