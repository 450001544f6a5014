#include "ui/panels/NotesList.h"

#include "core/layout/view/Anchors.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Session.h"

#include <QLabel>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace fxlens {
namespace {

void fill(QTreeWidget* list, const Session& session)
{
    constexpr int MostRowsInView = 5;
    list->clear();
    const GraphModel& model = *session.model();
    const std::vector<Note>& notes = session.settings().annotations.notes;
    const std::string key = notes.empty() ? "" : graphKey(*model.document, model.index);
    for (const Note& note : notes) {
        const bool here = note.graph.empty() || note.graph == key;
        const std::string anchor = describeAnchor(note.anchor);
        const std::string place = !here ? "in " + note.graph
                                  : isWholeGraph(note.anchor) || entryOf(model, note.anchor).valid() ? anchor
                                                                                                     : "not found";
        QTreeWidgetItem* row = addRow(list, {displayed(split(note.text, '\n').front()), displayed(place, 18)});
        row->setToolTip(0, plainTooltip(displayed(anchor) + '\n' + toQt(elided(note.text, limits::NoteCharacters))));
    }
    list->setFixedHeight(list->sizeHintForRow(0) * std::min(list->topLevelItemCount(), MostRowsInView) + 4);
}

} // namespace

QWidget* makeNotesList(Session& session)
{
    auto* section = new QWidget;
    QTreeWidget* list = makeList("Notes", 2);
    auto* layout = new QVBoxLayout(section);
    layout->setContentsMargins(0, 0, 0, 8);
    layout->addWidget(makeHeading("Notes"));
    layout->addWidget(list);
    section->hide();

    const auto followSelection = [list, &session] {
        const auto index = session.selectedNote();
        list->setCurrentItem(index ? list->topLevelItem(static_cast<int>(*index)) : nullptr);
    };
    QObject::connect(&session, &Session::analysisChanged, list, [section, list, &session, followSelection] {
        section->setVisible(!session.settings().annotations.notes.empty());
        if (!section->isHidden())
            fill(list, session);
        followSelection();
    });
    QObject::connect(&session, &Session::selectionChanged, list, followSelection);
    onRowChosen(list, [&session](int row) { session.selectNote(static_cast<std::size_t>(row), Session::Reveal::Yes); });
    return section;
}

} // namespace fxlens
