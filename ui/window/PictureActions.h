#pragma once

#include "ui/session/Job.h"

namespace fxlens {

class Canvas;
class Sheet;

/// The ways in which a picture leaves the window. Each draws what the view's picture options say, off the UI thread.
class PictureActions : public QObject
{
    Q_OBJECT

public:
    using SheetMaker = std::function<std::shared_ptr<const Sheet>(const std::stop_token&)>;

    explicit PictureActions(Canvas& canvas);

    void showDialog();
    void exportTo(const QString& path);
    void copyImage();

    /// Makes the sheet for what is shown now, on any thread. The view must have a scene.
    [[nodiscard]] SheetMaker sheetMaker() const;

signals:
    void done(const QString& message);
    void failed(const QString& message);

private:
    void exportPage(const QString& path);
    [[nodiscard]] bool checkScene();
    void start(const Job::Work& work);

    Canvas& m_canvas;
};

} // namespace fxlens
