#include "tests/support/Support.h"

#include <QDirIterator>
#include <QRegularExpression>
#include <QTest>

using namespace fxlens::test;

namespace {

/// A folder may include only from itself and from the levels before its own.
int levelOf(const QString& path)
{
    static const QList<QStringList> levels{{"core/base", "resources"},
                                           {"core/graph"},
                                           {"core/groups", "core/settings", "core/compute", "core/io"},
                                           {"core/torch", "core/diff"},
                                           {"core/run"},
                                           {"core/lenses", "core/layout"},
                                           {"core/workspace", "core/comparison"},
                                           {"ui"},
                                           {"app"}};
    for (int level = 0; level < levels.size(); ++level) {
        for (const QString& folder : levels[level]) {
            if (path.startsWith(folder + '/'))
                return level;
        }
    }
    return -1;
}

QString folderOf(const QString& path)
{
    return path.section('/', 0, path.startsWith("core/") ? 1 : 0);
}

} // namespace

class TestLayers : public QObject
{
    Q_OBJECT

private slots:
    void includesPointOneWay()
    {
        const QRegularExpression include("^#include ([<\"])(.*)[>\"]", QRegularExpression::MultilineOption);
        const QDir root(sourcePath("."));
        QStringList faults;
        int count = 0;
        for (const char* top : {"app", "core", "ui"}) {
            QDirIterator files(root.filePath(top), {"*.h", "*.cpp", "*.cu", "*.cuh"}, QDir::Files,
                               QDirIterator::Subdirectories);
            for (; files.hasNext(); ++count) {
                const QString path = root.relativeFilePath(files.next());
                for (const auto& match : include.globalMatch(QString::fromUtf8(contentsOf(root.filePath(path))))) {
                    const QString header = match.captured(2);
                    bool isAllowed = !path.startsWith("core/") || !header.startsWith('Q');
                    if (match.captured(1) == "\"" && !header.endsWith(".moc") && folderOf(header) != folderOf(path))
                        isAllowed = levelOf(header) >= 0 && levelOf(header) < levelOf(path);
                    if (!isAllowed || (path.startsWith("core/torch/") && header == "core/settings/Settings.h"))
                        faults << path + " includes " + header;
                }
            }
        }
        QVERIFY(count > 100);
        QVERIFY2(faults.isEmpty(), qPrintable(faults.join('\n')));
    }
};

QTEST_APPLESS_MAIN(TestLayers)
#include "TestLayers.moc"
