#include "ui/window/PictureActions.h"

#include "core/workspace/OutputFile.h"
#include "ui/canvas/Canvas.h"
#include "ui/export/Export.h"
#include "ui/page/Page.h"
#include "ui/session/Blank.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"
#include "ui/window/ExportDialog.h"

#include <QClipboard>
#include <QDialog>
#include <QGuiApplication>

namespace fxlens {

PictureActions::PictureActions(Canvas& canvas)
    : m_canvas(canvas)
{
}

bool PictureActions::checkScene()
{
    if (!m_canvas.view().scene())
        emit failed("There is no picture to export yet.");
    return m_canvas.view().scene() != nullptr;
}

PictureActions::SheetMaker PictureActions::sheetMaker() const
{
    return [scene = m_canvas.view().scene(), options = m_canvas.picture(), selection = m_canvas.view().selected()](
               const std::stop_token& stop) { return std::make_shared<const Sheet>(*scene, options, selection, stop); };
}

/// Each has a job of its own, so that a second export does not drop the first.
void PictureActions::start(const Job::Work& work)
{
    auto* job = new Job;
    job->setParent(this);
    connect(job, &Job::failed, this, &PictureActions::failed);
    job->start(work);
    connect(job, &Job::runningChanged, job, &QObject::deleteLater);
}

void PictureActions::showDialog()
{
    if (!checkScene())
        return;
    auto* dialog = m_canvas.window()->findChild<QDialog*>("exportDialog");
    (dialog ? dialog : makeExportDialog(m_canvas, *this))->open();
}

void PictureActions::exportTo(const QString& path)
{
    if (!checkScene())
        return;
    if (isPageName(path.toStdString()))
        return exportPage(path);
    start([this, makeSheet = sheetMaker(), path, inputs = m_canvas.document().inputs()](const std::stop_token& stop) {
        const FileKind kind = pictureKindOf(path.toStdString());
        writeFile({path.toStdString(), kind, inputs}, pictureBytes(*makeSheet(stop), kind));
        return [this, path] { emit done("Exported " + path); };
    });
}

void PictureActions::exportPage(const QString& path)
{
    const OpenDocument& document = m_canvas.document();
    if (document.comparison()) {
        emit failed("A comparison can be exported only as a picture.");
        return;
    }
    const GraphModel& own = *document.ownGraph().model;
    PageRequest request{.document = own.document,
                        .paths = document.paths(),
                        .settings = m_canvas.edits().settings(),
                        .view = m_canvas.view().savedView(),
                        .runsAgo = own.graph.info.runsAgo};
    if (request.view.picture.background == PictureOptions::Background::Dark)
        request.dark = true;
    if (!isBlank(own)) {
        request.model = m_canvas.view().scene()->layout().model;
        request.analysis = document.analysis();
        request.layout = m_canvas.view().scene()->layout().request;
    }
    start([this, request, path, inputs = document.inputs(),
           engine = document.computeEngine()](const std::stop_token& stop) {
        const Page page = makePage(request, *compute::makeEngine(engine), stop);
        writeFile({path.toStdString(), FileKind::Html, inputs}, page.html);
        return [this, path, isWhole = page.leftOut.empty()] {
            emit done("Exported " + path + (isWhole ? "" : ". The page lists what it leaves out."));
        };
    });
}

void PictureActions::copyImage()
{
    if (!checkScene())
        return;
    start([this, makeSheet = sheetMaker()](const std::stop_token& stop) {
        const auto sheet = makeSheet(stop);
        return [this, image = imageOf(*sheet, pngScale(*sheet))] {
            QGuiApplication::clipboard()->setImage(image);
            emit done(QString("Copied an image of %1 × %2 pixels").arg(image.width()).arg(image.height()));
        };
    });
}

} // namespace fxlens
