#pragma once

#include "core/groups/GraphCache.h"
#include "core/torch/dtensor/plan/Presets.h"

#include <QWidget>

class QMenu;

namespace fxlens {

class GraphModel;
class Edits;
class OpenDocument;
class View;

/// The two menus that replace a plan as a whole: presets, and its file and script.
class PlanMenus : public QWidget
{
public:
    /// `report` is told after each action why it failed or what it left out, or nothing.
    PlanMenus(OpenDocument& document, Edits& edits, View& view, std::function<void(const QString&)> report);

private:
    void fillPresets(QMenu& menu);
    void fillPlan(QMenu& menu);
    void apply(const sharding::PresetName& preset, std::optional<std::size_t> dimension);
    void load();
    void save();

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    std::function<void(const QString&)> m_report;
    std::shared_ptr<const GraphModel> m_model;
    std::optional<GraphCache> m_cache; ///< For presets. The lenses' own belongs to another thread.
};

} // namespace fxlens
