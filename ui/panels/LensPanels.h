#pragma once

#include <QStackedWidget>

namespace fxlens {

class Session;

/// The panel of the current lens.
class LensPanels : public QStackedWidget
{
public:
    explicit LensPanels(Session& session);
};

/// Each follows the session for as long as it lives.
[[nodiscard]] QWidget* makeStructurePanel(Session& session);
[[nodiscard]] QWidget* makeCyclesPanel(Session& session);
[[nodiscard]] QWidget* makeDevicesPanel(Session& session);
[[nodiscard]] QWidget* makeMemoryPanel(Session& session);
[[nodiscard]] QWidget* makeShardingPanel(Session& session);
[[nodiscard]] QWidget* makeAllowlistPanel(Session& session);
[[nodiscard]] QWidget* makeFusionPanel(Session& session);
[[nodiscard]] QWidget* makeCompatPanel(Session& session);

} // namespace fxlens
