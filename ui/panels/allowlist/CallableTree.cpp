#include "ui/panels/allowlist/CallableTree.h"

#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/scene/QtText.h"

#include <QHeaderView>
#include <QRegularExpression>
#include <set>

namespace fxlens {
namespace {

constexpr int MostMatches = 300;
enum Roles { NameRole = Qt::UserRole, IsCallableRole };

std::string nameOf(const QTreeWidgetItem& item)
{
    return item.data(0, NameRole).toString().toStdString();
}

std::vector<std::string> namesInUse(const AllowlistResult& result)
{
    std::vector<std::string> names;
    for (const CallableUse& use : result.callables)
        names.push_back(use.verdict.name);
    return names;
}

} // namespace

CallableTree::CallableTree()
{
    setObjectName("callables");
    setAccessibleName("Callables");
    setColumnCount(3);
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(12);
    setItemDelegate(new ShorteningDelegate(this));
    setMinimumHeight(170);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    setColumnWidth(1, 44);
    setColumnWidth(2, 104);
    setItemDelegateForColumn(1, makeFaintDelegate(this));
    setItemDelegateForColumn(2, makeFaintDelegate(this));
    connect(this, &QTreeWidget::itemExpanded, this, [this](QTreeWidgetItem* item) {
        if (item->childCount() == 0)
            addNamespace(item, nameOf(*item));
    });
}

void CallableTree::setResult(std::shared_ptr<const AllowlistResult> result)
{
    const auto old = std::exchange(m_result, std::move(result));
    if (!old || &old->allowlist.rules() != &m_result->allowlist.rules() || namesInUse(*old) != namesInUse(*m_result))
        return rebuild();
    for (QTreeWidgetItemIterator item(this); *item; ++item)
        showVerdict(**item);
}

void CallableTree::setFilter(const QString& text)
{
    m_filter = text.trimmed();
    if (m_result)
        rebuild();
}

void CallableTree::rebuild()
{
    clear();
    setRootIsDecorated(m_filter.isEmpty());
    const bool glob = m_filter.contains('*') || m_filter.contains('?');
    // The verdict spells out a short form such as `F.drop*`.
    const QString text = glob ? toQt(m_result->allowlist.verdict(m_filter.toStdString()).name) : m_filter;
    const QString exact =
        glob || m_filter.isEmpty()
            ? ""
            : "|^" + QRegularExpression::escape(toQt(m_result->allowlist.verdict(text.toStdString()).name));
    const QRegularExpression pattern(glob ? QRegularExpression::wildcardToRegularExpression(text)
                                          : QRegularExpression::escape(text) + exact,
                                     QRegularExpression::CaseInsensitiveOption);
    for (const CallableUse& use : m_result->callables) {
        if (topLevelItemCount() < MostMatches && pattern.match(toQt(use.verdict.name)).hasMatch())
            addName(invisibleRootItem(), use.verdict.name, use.verdict.name, true);
    }
    if (m_filter.isEmpty())
        addNamespace(new QTreeWidgetItem(this, {"All callables"}), "");
    else
        addMatches(pattern);
}

/// The shortest names first, since those are the public ones.
void CallableTree::addMatches(const QRegularExpression& pattern)
{
    std::vector<std::pair<std::size_t, std::string>> matches;
    for (const Spelling& spelling : m_result->allowlist.rules().spellings()) {
        if (std::string name = spelling.fullName(); pattern.match(toQt(name)).hasMatch())
            matches.emplace_back(name.size(), std::move(name));
    }
    std::sort(matches.begin(), matches.end());
    for (const auto& [length, name] : std::span(matches).first(std::min<std::size_t>(matches.size(), MostMatches))) {
        if (const CallableUse* use = useOf(name); !use || use->verdict.name != name)
            addName(invisibleRootItem(), name, name, true);
    }
    if (matches.size() > MostMatches)
        new QTreeWidgetItem(this, {toQt(concat("and ", withCommas(matches.size() - MostMatches), " more"))});
}

void CallableTree::addNamespace(QTreeWidgetItem* parent, std::string_view space)
{
    const RuleSet& rules = m_result->allowlist.rules();
    const std::string prefix = space.empty() ? "" : concat(space, ".");
    std::set<std::string_view> inner;
    std::vector<std::string_view> names;
    for (const Spelling& spelling : rules.spellings()) {
        if (std::string_view rest = spelling.space; spelling.space == space)
            names.push_back(spelling.name);
        else if (consume(rest, prefix))
            inner.insert(rest.substr(0, rest.find('.')));
    }
    for (const std::string_view name : inner)
        addName(parent, concat(prefix, name), name, false)->setChildIndicatorPolicy(QTreeWidgetItem::ShowIndicator);
    for (const std::string_view name : names) {
        if (!inner.contains(name))
            addName(parent, concat(prefix, name), name, true);
    }
}

QTreeWidgetItem* CallableTree::addName(QTreeWidgetItem* parent, const std::string& name, std::string_view label,
                                       bool callable)
{
    auto* item = new QTreeWidgetItem({displayed(label)});
    item->setData(0, NameRole, toQt(name));
    item->setData(0, IsCallableRole, callable);
    item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    showVerdict(*item);
    parent->addChild(item);
    return item;
}

const CallableUse* CallableTree::useOf(const std::string& name) const
{
    const std::string preferred = m_result->allowlist.verdict(name).name;
    const auto& uses = m_result->callables;
    const auto found =
        std::find_if(uses.begin(), uses.end(), [&](const CallableUse& use) { return use.verdict.name == preferred; });
    return found == uses.end() ? nullptr : &*found;
}

void CallableTree::showVerdict(QTreeWidgetItem& item) const
{
    if (!item.data(0, IsCallableRole).toBool())
        return;
    const Verdict verdict = m_result->allowlist.verdict(nameOf(item));
    const CallableUse* use = useOf(verdict.name);
    item.setText(1, use ? toQt(withCommas(use->count)) : QString());
    item.setText(2, toQt(concat(verdict.verdict, verdict.inferred ? "?" : "")));
    item.setIcon(2, verdict.edit ? swatchIcon(themeOf(*this).colour(*verdict.edit == AllowlistAction::Allow ? Hue::Green
                                                                                                            : Hue::Red))
                                 : QIcon());
}

std::string CallableTree::selectedName() const
{
    return selectedItems().isEmpty() ? "" : nameOf(*selectedItems().front());
}

NodeId CallableTree::selectedNode() const
{
    const CallableUse* use = selectedName().empty() ? nullptr : useOf(selectedName());
    return use ? use->first : NodeId();
}

} // namespace fxlens
