#include "core/layout/view/Anchors.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {
namespace {

void fill(QTreeWidget* list, const OpenDocument& document, const Edits& edits)
{
    constexpr int MostRowsInView = 5;
    list->clear();
    const GraphModel& model = *document.model();
    const std::vector<Note>& notes = edits.settings().annotations.notes;
    const std::string key = notes.empty() ? "" : graphKey(*model.document, model.index);
    for (const Note& note : notes) {
        const bool here = note.graph.empty() || note.graph == key;
        const std::string anchor = describeAnchor(note.anchor);
        const std::string place = !here ? "in " + note.graph
                                  : isWholeGraph(note.anchor) || entryOf(model, note.anchor).valid() ? anchor
                                                                                                     : "not found";
        QTreeWidgetItem* row = addRow(list, {displayed(split(note.text, '\n').front()), displayed(place)});
        row->setToolTip(0, plainTooltip(displayed(anchor) + '\n' + toQt(elided(note.text, limits::NoteCharacters))));
    }
    list->setFixedHeight(list->sizeHintForRow(0) * std::min(list->topLevelItemCount(), MostRowsInView) + 4);
}

} // namespace

QWidget* makeNotesList(OpenDocument& document, Edits& edits, View& view)
{
    auto* section = new QWidget;
    QTreeWidget* list = makeList("Notes", 2);
    makeColumn(section, {makeHeading("Notes"), list}, QMargins(0, 0, 0, 8));
    section->hide();

    const auto followSelection = [list, &view] {
        const auto index = view.selectedNote();
        list->setCurrentItem(index ? list->topLevelItem(static_cast<int>(*index)) : nullptr);
    };
    QObject::connect(&document, &OpenDocument::analysisChanged, list,
                     [section, list, &document, &edits, followSelection] {
                         section->setVisible(!edits.settings().annotations.notes.empty());
                         if (!section->isHidden())
                             fill(list, document, edits);
                         followSelection();
                     });
    QObject::connect(&view, &View::selectionChanged, list, followSelection);
    onRowChosen(list, [&view](int row) { view.selectNote(static_cast<std::size_t>(row), View::Reveal::Yes); });
    return section;
}

} // namespace fxlens
