#include "ui/panels/Shortening.h"

#include "ui/scene/QtText.h"
#include "ui/scene/Theme.h"

#include <QAbstractItemView>
#include <QHelpEvent>
#include <QStylePainter>
#include <QToolTip>
#include <algorithm>
#include <vector>

namespace fxlens {
namespace {

class ElidedLine : public QLabel
{
protected:
    void paintEvent(QPaintEvent*) override
    {
        QStylePainter(this).drawItemText(contentsRect(), Qt::AlignLeft | Qt::AlignVCenter, palette(), isEnabled(),
                                         shownText(), foregroundRole());
    }

    bool event(QEvent* event) override
    {
        if (event->type() != QEvent::ToolTip || shownText() == text())
            return QLabel::event(event);
        QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainTooltip(text()), this);
        return true;
    }

private:
    [[nodiscard]] QString shownText() const
    {
        return fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width());
    }
};

/// Letters and digits, with the punctuation before them.
struct NameWord {
    QStringView text;
    int width = 0;
    bool tells = false;
    bool isKept = true;
};

std::vector<NameWord> wordsOfName(const QString& name, const QStringList& others, const QFontMetrics& metrics)
{
    constexpr qsizetype LongestWord = 16; // a hash or a mangled name has no punctuation
    std::vector<bool> departs(static_cast<std::size_t>(name.size()));
    for (const QString& other : others) {
        if (other != name && !other.isEmpty())
            departs[std::min<std::size_t>(std::ranges::mismatch(name, other).in1 - name.begin(), departs.size() - 1)] =
                true;
    }
    std::vector<NameWord> words;
    for (qsizetype begin = 0, end = 0; begin < name.size(); begin = end) {
        while (end < name.size() && !name[end].isLetterOrNumber())
            ++end;
        const auto goesOn = [&] { // a compile id such as 0/2 is one word
            return name[end].isLetterOrNumber() || (name[end] == '/' && name[end - 1].isDigit());
        };
        for (const qsizetype last = std::min(name.size(), end + LongestWord); end < last && goesOn();)
            ++end;
        words.push_back({QStringView(name).sliced(begin, end - begin),
                         metrics.horizontalAdvance(name.sliced(begin, end - begin)),
                         std::count(departs.begin() + begin, departs.begin() + end, true) > 0});
    }
    return words;
}

/// First goes the far end, then what the names share, then all but the last word that tells.
std::vector<std::size_t> orderOfDropping(const std::vector<NameWord>& words)
{
    constexpr std::size_t Context = 2;
    const auto found = std::find_if(words.rbegin(), words.rend(), [](const NameWord& word) { return word.tells; });
    const std::size_t last = found == words.rend() ? 0 : static_cast<std::size_t>(words.rend() - found) - 1;
    const std::size_t near = std::min(last + Context, words.size() - 1);
    std::vector<std::size_t> order;
    const auto addBefore = [&](bool tells) {
        for (std::size_t word = 0; word < last; ++word) {
            if (words[word].tells == tells)
                order.push_back(word);
        }
    };
    for (std::size_t word = words.size() - 1; word > near; --word)
        order.push_back(word);
    addBefore(false);
    for (std::size_t word = near; word > last; --word)
        order.push_back(word);
    addBefore(true);
    return order;
}

} // namespace

QString shortened(const QString& name, const QStringList& others, const QFontMetrics& metrics, int width)
{
    if (name.isEmpty() || metrics.horizontalAdvance(name) <= width)
        return name;
    std::vector<NameWord> words = wordsOfName(name, others, metrics);
    if (std::ranges::none_of(words, &NameWord::tells)) // a sentence says most at its start, and a path at its end
        return metrics.elidedText(name, name.contains(' ') ? Qt::ElideRight : Qt::ElideMiddle, width);
    const int ellipsis = metrics.horizontalAdvance("…");
    int used = 0;
    for (const NameWord& word : words)
        used += word.width;
    const auto isGone = [&](std::size_t word) { return word < words.size() && !words[word].isKept; };
    for (const std::size_t word : orderOfDropping(words)) {
        words[word].isKept = false;
        used += ellipsis * (1 - int{isGone(word - 1)} - int{isGone(word + 1)}) - words[word].width;
        if (used < width - 1) // the widths are rounded
            break;
    }
    // The end is left for the last line to cut, which uses all the room that there is.
    for (std::size_t word = words.size() - 1; isGone(word); --word)
        words[word].isKept = true;
    QString text;
    for (std::size_t word = 0; word < words.size(); ++word) {
        QStringView own = words[word].text;
        while (isGone(word - 1) && own.size() > 1 && (own.front().isPunct() || own.front().isSpace()))
            own = own.sliced(1);
        text += !isGone(word) ? own : QStringView(isGone(word - 1) ? u"" : u"…");
    }
    return metrics.elidedText(text, Qt::ElideRight, width);
}

QString shortened(const QModelIndex& cell, const QFontMetrics& metrics, int width, int role)
{
    constexpr int Reach = 64;
    QString name = cell.data(role).toString();
    if (metrics.horizontalAdvance(name) <= width)
        return name;
    QStringList others;
    const int end = std::min(cell.row() + Reach, cell.model()->rowCount(cell.parent()));
    for (int row = std::max(0, cell.row() - Reach); row < end; ++row)
        others << cell.siblingAtRow(row).data(role).toString();
    return shortened(name, others, metrics, width);
}

QLabel* makeLine(const QString& text)
{
    auto* line = new ElidedLine;
    line->setTextFormat(Qt::PlainText);
    line->setText(text);
    line->setProperty("role", "note");
    line->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return line;
}

QStyleOptionViewItem ShorteningDelegate::fitted(QStyleOptionViewItem option, const QModelIndex& index) const
{
    initStyleOption(&option, index);
    if (needsShaping(option.text))
        option.font = shaped(option.font);
    const QStyle& style = *option.widget->style();
    const int margins = 2 * (style.pixelMetric(QStyle::PM_FocusFrameHMargin, nullptr, option.widget) + 1);
    const int width = style.subElementRect(QStyle::SE_ItemViewItemText, &option, option.widget).width() - margins;
    if (const QFontMetrics metrics(option.font); metrics.horizontalAdvance(option.text) > width)
        option.text = shortened(index, metrics, width - 1);
    return option;
}

void ShorteningDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const QStyleOptionViewItem shown = fitted(option, index);
    option.widget->style()->drawControl(QStyle::CE_ItemViewItem, &shown, painter, option.widget);
}

bool ShorteningDelegate::helpEvent(QHelpEvent* event, QAbstractItemView* view, const QStyleOptionViewItem& option,
                                   const QModelIndex& index)
{
    const QString whole = index.data().toString();
    if (event->type() != QEvent::ToolTip || index.data(Qt::ToolTipRole).isValid() ||
        fitted(option, index).text == whole)
        return QStyledItemDelegate::helpEvent(event, view, option, index);
    QToolTip::showText(event->globalPos(), plainTooltip(whole), view);
    return true;
}

} // namespace fxlens
