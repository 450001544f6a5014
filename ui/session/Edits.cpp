#include "ui/session/Edits.h"

#include <utility>

namespace fxlens {

class Edits::Step : public QUndoCommand
{
public:
    Step(Edits& edits, const QString& description, Settings after, Merge merge)
        : QUndoCommand(description)
        , m_edits(edits)
        , m_before(edits.m_settings)
        , m_after(std::move(after))
        , m_merge(merge)
    {
    }

    void undo() override { apply(m_before); }
    void redo() override { apply(m_after); }

    [[nodiscard]] int id() const override { return m_merge == Merge::Yes ? 1 : -1; }
    bool mergeWith(const QUndoCommand* next) override
    {
        if (next->text() != text())
            return false;
        m_after = static_cast<const Step*>(next)->m_after;
        return true;
    }

    /// It is const because QUndoStack hands out nothing else.
    [[nodiscard]] std::array<Settings*, 2> settings() const { return {&m_before, &m_after}; }

private:
    void apply(const Settings& settings)
    {
        const Settings before = std::exchange(m_edits.m_settings, settings);
        m_edits.setAnnotationsOnly(m_edits.m_annotationsOnly.has_value());
        emit m_edits.changed(before);
    }

    Edits& m_edits;
    mutable Settings m_before;
    mutable Settings m_after;
    Merge m_merge;
};

void Edits::edit(const QString& description, Settings settings, Merge merge)
{
    if (m_annotationsOnly) {
        if (settings != Settings{.annotations = settings.annotations})
            return emit failed("Leave the comparison to edit the graph.");
        const Annotations annotations = settings.annotations;
        settings = m_settings;
        settings.annotations = annotations;
    }
    if (settings != m_settings)
        m_undoStack.push(new Step(*this, description, std::move(settings), merge));
}

void Edits::startAfresh(const Settings& settings)
{
    m_undoStack.clear();
    m_settings = settings;
}

void Edits::setAnnotationsOnly(bool only)
{
    m_annotationsOnly = only ? std::optional(Settings{.annotations = m_settings.annotations}) : std::nullopt;
}

std::vector<Settings> Edits::history() const
{
    std::vector<Settings> all{m_settings};
    for (int step = 0; step < m_undoStack.count(); ++step) {
        for (const Settings* settings : static_cast<const Step*>(m_undoStack.command(step))->settings()) {
            if (*settings != all.back())
                all.push_back(*settings);
        }
    }
    return all;
}

void Edits::followNodes(const std::function<void(Settings&)>& follow)
{
    for (int step = 0; step < m_undoStack.count(); ++step) {
        for (Settings* settings : static_cast<const Step*>(m_undoStack.command(step))->settings())
            follow(*settings);
    }
    const Settings before = m_settings;
    follow(m_settings);
    if (m_settings != before) // a saved workspace has the old names
        m_undoStack.resetClean();
}

} // namespace fxlens
