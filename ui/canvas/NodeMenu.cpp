#include "ui/canvas/NodeMenu.h"

#include "ui/canvas/Canvas.h"
#include "ui/canvas/CanvasInput.h"
#include "ui/canvas/NoteMenu.h"
#include "ui/canvas/PlacementMenu.h"
#include "ui/scene/QtText.h"
#include "ui/session/AllowlistEdits.h"
#include "ui/session/MenuText.h"
#include "ui/session/MergeEdits.h"
#include "ui/session/Session.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>

namespace fxlens {

void fillNodeMenu(QMenu& menu, Canvas& canvas, CanvasInput& input)
{
    Session& session = canvas.session();
    // A reload gives nodes other ids.
    const auto retire = [&menu] {
        menu.close();
        for (QAction* action : menu.actions()) // which the command palette may still hold
            action->setEnabled(false);
    };
    QObject::connect(&session, &Session::modelChanged, &menu, retire, Qt::SingleShotConnection);
    const Entry entry = canvas.scene() ? session.selection() : Entry();
    const QString name = entry.valid() ? displayed(session.model()->nameOf(entry), 60) : QString();
    const auto add = [&](const QString& text, bool enabled, const auto& action) {
        menu.addAction(text, &canvas, action)->setEnabled(enabled);
    };
    const auto focus = [&session, entry](Focus::Kind kind) {
        return [&session, entry, kind] { session.setFocus({kind, entry}); };
    };

    if (entry.first.valid()) {
        add(session.view().open.contains(entry.first) ? "&Close Group" : "&Open Group", true, [&canvas, entry] {
            if (const BoxId box = canvas.scene()->layout().view.boxOf(entry); box.valid())
                canvas.toggle(box);
        });
        add("Show Only This &Group", true, focus(Focus::Kind::Inside));
        menu.addSeparator();
    }
    add("Show What &Feeds It", entry.valid(), focus(Focus::Kind::Inputs));
    add("Show What &It Feeds", entry.valid(), focus(Focus::Kind::Users));
    add("Show the &Paths to Another Node…", entry.valid(), [&session, &input, entry, name] {
        input.pickNode("Click the node at the other end of the paths from " + name, [&session, entry](NodeId other) {
            session.setFocus({Focus::Kind::Between, entry, Entry::of(other)});
        });
    });
    add("Show &Everything", session.view().focus != Focus(), [&session] { session.setFocus({}); });
    menu.addSeparator();
    add("Add Dependency: Run &After…", entry.node.valid(), [&session, &input, entry, name] {
        input.pickNode("Click the node that " + name + " must run after", [&session, entry](NodeId needed) {
            session.setLens(findLens("cycles"));
            session.addDependency(entry.node, needed);
        });
    });
    add(entry.valid() && areMerged(session, session.selectedNodes()) ? "Remove from the &Kernel Tried"
                                                                     : "Try as One &Kernel",
        entry.valid(), [&session] { toggleMerge(session, session.selectedNodes()); });
    const auto addEdit = [&](const QString& verb, AllowlistAction action, const std::string& subject) {
        if (!subject.empty())
            add(verb + menuText(subject, 48), true, [&session, action, subject] {
                editAllowlist(session, {action, subject});
            });
    };
    if (entry.valid()) {
        menu.addSeparator();
        addEdit("&Disallow ", AllowlistAction::Disallow, selectedCallable(session));
        addEdit("A&llow ", AllowlistAction::Allow, selectedCallable(session));
        addEdit("&Reset ", AllowlistAction::Reset, selectedCallable(session));
        addEdit("Disable &Module ", AllowlistAction::Disable, selectedModule(session));
        menu.addSeparator();
    }
    addPlacementMenus(menu, session);
    add("Copy &Name", entry.valid(),
        [&session, entry] { QGuiApplication::clipboard()->setText(toQt(session.model()->nameOf(entry))); });
}

void popUpNodeMenu(Canvas& canvas, CanvasInput& input, const QPoint& point)
{
    auto* menu = new QMenu(&canvas);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    addAnnotateActions(*menu, canvas);
    menu->addSeparator();
    fillNodeMenu(*menu, canvas, input);
    menu->popup(point);
}

} // namespace fxlens
