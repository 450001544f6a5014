#pragma once

#include "core/settings/Settings.h"

#include <QUndoStack>
#include <functional>

namespace fxlens {

/// The user's settings, and the steps that led to them. It knows neither the document nor the view.
class Edits : public QObject
{
    Q_OBJECT

public:
    enum class Merge : bool { No, Yes };

    /// Those that apply to the graph on show.
    [[nodiscard]] const Settings& settings() const { return m_annotationsOnly ? *m_annotationsOnly : m_settings; }
    /// All of them, whether or not a comparison hides some.
    [[nodiscard]] const Settings& ownSettings() const { return m_settings; }
    /// One step that can be undone. `description` completes "Undo …". Edits that merge, such as a slider's,
    /// are one step while they follow one another with the same description.
    void edit(const QString& description, Settings settings, Merge merge = Merge::No);
    [[nodiscard]] QUndoStack& undoStack() { return m_undoStack; }

    // For the document, which announces these changes together with its own.

    void startAfresh(const Settings& settings);
    /// Hides and guards all else, so that no edit lands on a node of a comparison's merged graph.
    void setAnnotationsOnly(bool only);
    /// The user's settings, and those of every step that can be undone or redone.
    [[nodiscard]] std::vector<Settings> history() const;
    /// Has `follow` rename the nodes in all of those.
    void followNodes(const std::function<void(Settings&)>& follow);

signals:
    /// By an edit, an undo or a redo. `before` is what `ownSettings` was.
    void changed(const fxlens::Settings& before);
    void failed(const QString& message);

private:
    class Step;

    Settings m_settings;
    std::optional<Settings> m_annotationsOnly;
    QUndoStack m_undoStack;
};

} // namespace fxlens
