#include "ui/canvas/NoteMenu.h"

#include "core/layout/view/Anchors.h"
#include "ui/canvas/Canvas.h"
#include "ui/canvas/NoteDialog.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"
#include "ui/session/NoteEdits.h"
#include "ui/session/Session.h"

#include <QMenu>

namespace fxlens {
namespace {

QAction* followSelection(QAction* action, Session& session, const std::function<bool()>& applies)
{
    action->setObjectName(objectNameFor(action->text()));
    action->setEnabled(applies());
    QObject::connect(&session, &Session::selectionChanged, action,
                     [action, applies] { action->setEnabled(applies()); });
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

void addHighlightMenu(QMenu& parent, Session& session)
{
    QMenu* menu = parent.addMenu("&Highlight");
    const auto applies = [&session] { return session.selection().valid(); };
    followSelection(menu->menuAction(), session, applies);
    const auto add = [&](const QString& text, std::optional<Hue> hue) {
        return followSelection(menu->addAction(text, &session, [&session, hue] { highlightSelection(session, hue); }),
                               session, applies);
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
    Session& session = canvas.session();
    QMenu* menu = parent.addMenu("Add Note on an &Edge");
    followSelection(menu->menuAction(), session, [&session] {
        return session.selection().node.valid() && !session.model()->graph.inputs(session.selection().node).empty();
    });
    QObject::connect(menu, &QMenu::aboutToShow, &canvas, [menu, &canvas, &session] {
        menu->clear();
        const NodeId user = session.selection().node;
        const auto inputs = user.valid() ? session.model()->graph.inputs(user) : std::span<const NodeId>();
        for (const NodeId input : inputs.first(std::min(MostInputs, inputs.size()))) {
            const Anchor anchor = anchorOf(session.model()->graph, {input, user});
            menu->addAction("From " + menuText(anchor.name, 60) + "…", &canvas,
                            [&canvas, anchor] { askForNewNote(canvas, anchor); });
        }
    });
}

} // namespace

void addAnnotateActions(QMenu& menu, Canvas& canvas)
{
    Session& session = canvas.session();
    QAction* add = menu.addAction("Add No&te…", &canvas, [&canvas, &session] {
        askForNewNote(canvas, anchorOf(*session.model(), session.selection()));
    });
    withKey(followSelection(add, session, [&session] { return session.model() != nullptr; }), Qt::Key_N, menu);
    addEdgeMenu(menu, canvas);
    addHighlightMenu(menu, session);
}

void addSelectedNoteActions(QMenu& menu, Canvas& canvas)
{
    Session& session = canvas.session();
    const auto add = [&](const QString& text, const std::function<void(std::size_t)>& act) {
        return followSelection(menu.addAction(text, &canvas,
                                              [&session, act] {
                                                  if (const auto index = session.selectedNote())
                                                      act(*index);
                                              }),
                               session, [&session] { return session.selectedNote().has_value(); });
    };
    withKey(add("Ed&it Note…", [&canvas](std::size_t index) { askToEditNote(canvas, index); }), Qt::Key_F2, menu);
    add("&Put Note Back", [&session](std::size_t index) { moveNote(session, index, std::nullopt); });
    withKey(add("&Delete Note", [&session](std::size_t index) { removeNote(session, index); }), Qt::Key_Delete, menu);
}

void addEdgeNoteAction(QMenu& menu, Canvas& canvas, Edge edge)
{
    const Anchor anchor = anchorOf(canvas.session().model()->graph, edge);
    menu.addAction("Add Note on " + menuText(describeAnchor(anchor), 60) + "…", &canvas,
                   [&canvas, anchor] { askForNewNote(canvas, anchor); });
}

} // namespace fxlens
