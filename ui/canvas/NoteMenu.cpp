#include "ui/canvas/NoteMenu.h"

#include "core/layout/view/Anchors.h"
#include "ui/canvas/Canvas.h"
#include "ui/canvas/NoteDialog.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"
#include "ui/session/NoteEdits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QMenu>

namespace fxlens {
namespace {

QAction* followSelection(QAction* action, View& view, const std::function<bool()>& applies)
{
    action->setObjectName(objectNameFor(action->text()));
    action->setEnabled(applies());
    QObject::connect(&view, &View::selectionChanged, action, [action, applies] { action->setEnabled(applies()); });
    return action;
}

/// A key works through the menu bar's action alone. In a context menu it is only a reminder.
QAction* withKey(QAction* action, const QKeySequence& key, const QMenu& menu)
{
    action->setShortcut(key);
    const QWidget* top = &menu;
    while (qobject_cast<const QMenu*>(top->parentWidget()))
        top = top->parentWidget();
    if (top->testAttribute(Qt::WA_DeleteOnClose))
        action->setShortcutContext(Qt::WidgetShortcut);
    return action;
}

void addHighlightMenu(QMenu& parent, OpenDocument& document, Edits& edits, View& view)
{
    QMenu* menu = parent.addMenu("&Highlight");
    const auto applies = [&view] { return view.selection().valid(); };
    followSelection(menu->menuAction(), view, applies);
    const auto add = [&](const QString& text, std::optional<Hue> hue) {
        return followSelection(
            menu->addAction(text, menu,
                            [&document, &edits, &view, hue] { highlightSelection(document, edits, view, hue); }),
            view, applies);
    };
    for (const auto& [text, hue] : {std::pair{"&Yellow", Hue::Yellow},
                                    {"&Green", Hue::Green},
                                    {"&Blue", Hue::Sky},
                                    {"&Purple", Hue::Purple},
                                    {"&Red", Hue::Red}}) {
        QPixmap swatch(12, 12);
        swatch.fill(Theme::of(false).colour(hue));
        add(text, hue)->setIcon(swatch);
    }
    withKey(menu->actions().front(), Qt::Key_H, *menu);
    withKey(add("&None", std::nullopt), Qt::SHIFT | Qt::Key_H, *menu);
}

void addEdgeMenu(QMenu& parent, Canvas& canvas)
{
    static constexpr std::size_t MostInputs = 30;
    OpenDocument& document = canvas.document();
    View& view = canvas.view();
    QMenu* menu = parent.addMenu("Add Note on an &Edge");
    followSelection(menu->menuAction(), view, [&document, &view] {
        return view.selection().node.valid() && !document.model()->graph.inputs(view.selection().node).empty();
    });
    QObject::connect(menu, &QMenu::aboutToShow, &canvas, [menu, &canvas, &document, &view] {
        menu->clear();
        const NodeId user = view.selection().node;
        const auto inputs = user.valid() ? document.model()->graph.inputs(user) : std::span<const NodeId>();
        for (const NodeId input : inputs.first(std::min(MostInputs, inputs.size()))) {
            const Anchor anchor = anchorOf(document.model()->graph, {input, user});
            menu->addAction("From " + menuText(anchor.name, 60) + "…", &canvas,
                            [&canvas, anchor] { askForNewNote(canvas, anchor); });
        }
    });
}

} // namespace

void addAnnotateActions(QMenu& menu, Canvas& canvas)
{
    OpenDocument& document = canvas.document();
    Edits& edits = canvas.edits();
    View& view = canvas.view();
    QAction* add = menu.addAction("Add No&te…", &canvas, [&canvas, &document, &view] {
        askForNewNote(canvas, anchorOf(*document.model(), view.selection()));
    });
    withKey(followSelection(add, view, [&document] { return document.model() != nullptr; }), Qt::Key_N, menu);
    addEdgeMenu(menu, canvas);
    addHighlightMenu(menu, document, edits, view);
}

void addSelectedNoteActions(QMenu& menu, Canvas& canvas)
{
    Edits& edits = canvas.edits();
    View& view = canvas.view();
    const auto add = [&](const QString& text, const std::function<void(std::size_t)>& act) {
        return followSelection(menu.addAction(text, &canvas,
                                              [&view, act] {
                                                  if (const auto index = view.selectedNote())
                                                      act(*index);
                                              }),
                               view, [&view] { return view.selectedNote().has_value(); });
    };
    withKey(add("Ed&it Note…", [&canvas](std::size_t index) { askToEditNote(canvas, index); }), Qt::Key_F2, menu);
    add("&Put Note Back", [&edits](std::size_t index) { moveNote(edits, index, std::nullopt); });
    withKey(add("&Delete Note", [&edits](std::size_t index) { removeNote(edits, index); }), Qt::Key_Delete, menu);
}

void addEdgeNoteAction(QMenu& menu, Canvas& canvas, Edge edge)
{
    const Anchor anchor = anchorOf(canvas.document().model()->graph, edge);
    menu.addAction("Add Note on " + menuText(describeAnchor(anchor), 60) + "…", &canvas,
                   [&canvas, anchor] { askForNewNote(canvas, anchor); });
}

} // namespace fxlens
