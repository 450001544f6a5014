#pragma once

#include "core/workspace/Workspace.h"
#include "ui/window/SavedFile.h"

#include <QLockFile>

namespace fxlens {

/// A copy of one window's unsaved edits, in the user's data folder. A lock file marks it as in use, and a copy whose
/// lock has no living owner is an *orphan*: what a crash left behind.
class Recovery
{
public:
    struct Orphan {
        QString file;
        Workspace workspace;
        SavedFile saved; ///< The workspace file that the edits were made to, if any.
    };

    Recovery();
    /// Removes the copy: the window was closed in order.
    ~Recovery();

    /// Throws Error if the copy cannot be written.
    void keep(const Workspace& workspace, const SavedFile& saved);
    void forget();

    /// The newest that can be read.
    [[nodiscard]] std::optional<Orphan> findOrphan() const;
    static void remove(const Orphan& orphan);
    /// Removes the orphan once a copy with the same settings has been kept.
    void replaces(const Orphan& orphan) { m_replaced = orphan; }

private:
    QString m_file;
    QLockFile m_lock;
    std::optional<Orphan> m_replaced;
};

} // namespace fxlens
