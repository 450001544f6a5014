#include "ui/export/OutputFile.h"

#include "core/base/Error.h"
#include "core/workspace/PlanFile.h"
#include "core/workspace/Workspace.h"

#include <QFileInfo>
#include <QSaveFile>

namespace fxlens {
namespace {

void protectSources(const std::vector<std::string>& sources, const QString& path, const std::string& noun)
{
    for (const std::string& source : sources) {
        if (QFileInfo::exists(path) && QFileInfo(QString::fromStdString(source)) == QFileInfo(path))
            throw Error("it is the graph's own file; choose another name for the " + noun, 0, source);
    }
}

} // namespace

void replaceFile(const QString& path, const std::function<void(QIODevice&)>& write)
{
    QSaveFile file(path);
    if (file.open(QIODevice::WriteOnly)) {
        write(file);
        // Qt 6.4's commit does not notice a failure to write the last buffered bytes, and would keep a short file.
        if (file.flush() && file.commit())
            return;
    }
    throw Error("cannot write it: " + file.errorString().toStdString(), 0, path.toStdString());
}

void saveWorkspace(const Workspace& workspace, const QString& path)
{
    protectSources(workspace.sources.paths, path, "workspace");
    replaceFile(path, [&](QIODevice& file) {
        file.write(QByteArray::fromStdString(workspaceText(workspace, path.toStdString())));
    });
}

void savePlan(const ShardingPlan& plan, const QString& path, const std::vector<std::string>& sources)
{
    protectSources(sources, path, "plan");
    replaceFile(path, [&](QIODevice& file) { file.write(QByteArray::fromStdString(planText(plan))); });
}

} // namespace fxlens
