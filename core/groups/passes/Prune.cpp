#include "core/base/Text.h"
#include "core/groups/passes/Passes.h"

namespace fxlens::grouping {

void prune(Draft& draft)
{
    const std::vector<DraftId> groups = draft.preorder();
    for (auto id = groups.rbegin(); id != groups.rend(); ++id) {
        for (Entry& entry : draft.groups[*id].entries) {
            if (!entry.isGroup() || draft.groups[entry.group].entries.size() != 1)
                continue;
            DraftGroup& outer = draft.groups[entry.group];
            const Entry only = outer.entries.front();
            if (!only.isGroup()) {
                entry = only;
                continue;
            }
            DraftGroup& inner = draft.groups[only.group];
            if (inner.kind != GroupKind::Module) {
                outer.entries = std::move(inner.entries);
            } else if (outer.kind != GroupKind::Phase) {
                if (outer.kind == GroupKind::Module)
                    inner.name = concat(outer.name, ".", inner.name);
                entry = only;
            }
        }
    }
}

} // namespace fxlens::grouping
