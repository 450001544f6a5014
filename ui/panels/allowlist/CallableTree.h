#pragma once

#include "core/lenses/allowlist/AllowlistLens.h"

#include <QTreeWidget>

namespace fxlens {

/// Every callable of a rule set with its verdict, by namespace, after those that the graph uses with their counts.
/// A namespace's rows are made when it is first opened.
class CallableTree : public QTreeWidget
{
public:
    CallableTree();

    /// Keeps the open rows and the current one, unless the rule set or the graph's callables are others.
    void setResult(std::shared_ptr<const AllowlistResult> result);
    /// Shows only the names that hold `text`, or that match it if it is a glob, as a flat list.
    void setFilter(const QString& text);

    /// The callable or namespace of the selected row. Empty if there is none.
    [[nodiscard]] std::string selectedName() const;
    /// The first node that calls the selected row's callable, or an invalid id.
    [[nodiscard]] NodeId selectedNode() const;

private:
    void rebuild();
    void addMatches(const QRegularExpression& pattern);
    void addNamespace(QTreeWidgetItem* parent, std::string_view space);
    QTreeWidgetItem* addName(QTreeWidgetItem* parent, const std::string& name, std::string_view label, bool callable);
    void showVerdict(QTreeWidgetItem& item) const;
    [[nodiscard]] const CallableUse* useOf(const std::string& name) const;

    std::shared_ptr<const AllowlistResult> m_result;
    QString m_filter;
};

} // namespace fxlens
