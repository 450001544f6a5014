#include "ui/session/AllowlistEdits.h"

#include "core/lenses/allowlist/AllowlistLens.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"
#include "ui/session/Session.h"

namespace fxlens {

std::string selectedCallable(const Session& session)
{
    const NodeId node = session.selection().node;
    return node.valid() ? callableOf(session.model()->graph, node) : "";
}

std::string selectedModule(const Session& session)
{
    const Entry& entry = session.selection();
    if (entry.node.valid())
        return std::string(session.model()->tree.modulePath(entry.node));
    if (!entry.valid() || entry.isStack() || session.model()->tree.groups[entry.first].kind != GroupKind::Module)
        return {};
    const std::string& path = session.model()->tree.groups[entry.first].path;
    return path.substr(0, path.find('@')); // which marks a module's second call
}

void editAllowlist(Session& session, const AllowlistEdit& edit)
{
    Settings settings = session.settings();
    settings.allowlist = withAction(settings.allowlist, *chooseRules(settings, session.model()->graph).rules, edit);
    QString description = menuText(concat(actionName(edit.action), " ", edit.pattern), 50);
    description[0] = description[0].toUpper();
    session.setLens(findLens("allowlist"));
    session.edit(description, std::move(settings));
}

} // namespace fxlens
