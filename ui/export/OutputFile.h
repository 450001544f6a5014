#pragma once

#include <QString>
#include <functional>

class QIODevice;

namespace fxlens {

/// Has `write` fill a file, which is replaced whole or left alone. Throws Error, with the path, on failure.
void replaceFile(const QString& path, const std::function<void(QIODevice&)>& write);

struct Workspace;

/// Likewise for a workspace. It refuses to replace one of the workspace's own sources.
void saveWorkspace(const Workspace& workspace, const QString& path);

struct ShardingPlan;

/// Likewise for a sharding plan, which may replace none of `sources`.
void savePlan(const ShardingPlan& plan, const QString& path, const std::vector<std::string>& sources);

} // namespace fxlens
