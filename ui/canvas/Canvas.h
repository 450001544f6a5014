#pragma once

#include "core/workspace/SavedView.h"
#include "ui/scene/ScenePainter.h"

#include <QWidget>
#include <functional>

class QMenu;

namespace fxlens {

class Edits;
class OpenDocument;
class Search;
class View;

/// Shows the view's scene through a camera, and keeps the picture steady as layouts come and go.
/// CanvasInput turns mouse and keys into calls on it.
class Canvas : public QWidget
{
    Q_OBJECT

public:
    Canvas(OpenDocument& document, Edits& edits, View& view, Search& search, QWidget* parent = nullptr);

    [[nodiscard]] OpenDocument& document() const { return m_document; }
    [[nodiscard]] Edits& edits() const { return m_edits; }
    [[nodiscard]] View& view() const { return m_view; }
    /// Null while the open graph has no picture.
    [[nodiscard]] const Scene* scene() const;
    [[nodiscard]] const Theme& theme() const { return *m_theme; }
    void setTheme(const Theme& theme);

    [[nodiscard]] const Camera& camera() const { return m_camera; }
    void moveCamera(Point origin, double scale);
    void panBy(QPointF pixels);
    /// The point under `pixel` stays there.
    void zoomAt(QPointF pixel, double factor);
    void centreOn(Point point);
    void fit();
    /// Moves as little as it takes to show the selection, and zooms in from below `leastScale`.
    void revealSelection(double leastScale = 0);

    /// The part of the widget that the overlays leave to the picture: below the band, and beside any gutter.
    [[nodiscard]] QRectF stage() const;
    /// The part of the drawing that is on it.
    [[nodiscard]] Rect areaInView() const;
    void setBandHeight(int height);
    /// The column at the right for the minimap. Empty while all of the drawing is in view.
    [[nodiscard]] QRect gutter() const;

    /// Invalid where there is none.
    [[nodiscard]] BoxId boxAt(QPointF pixel) const;
    /// In the widget's coordinates. Null if the entry is not in the picture.
    [[nodiscard]] QRectF pixelRectOf(const Entry& entry) const;
    void setHovered(BoxId box);
    /// Null unless a note is selected and drawn.
    [[nodiscard]] const PlacedNote* selectedNote() const;
    /// Draws that note this far from its place, until the next scene.
    void shiftSelectedNote(Point shift);
    /// The view's options for exports, with the area in view if they ask for it.
    [[nodiscard]] PictureOptions picture() const;

    /// Opens a folded box or closes a frame. What is under `pointer` stays there.
    void toggle(BoxId box, std::optional<QPointF> pointer = {});
    /// Shows this camera with the next picture of the view, instead of keeping things in place.
    void restoreCamera(Point centre, double scale);
    /// Likewise, with the camera that a graph opens with.
    void returnToStart();

    /// Where a menu that the keyboard asks for belongs on the screen: at the selection.
    [[nodiscard]] QPoint menuPoint() const;
    /// Shows a context menu at a point of the screen.
    void popUp(QPoint point, const std::function<void(QMenu&)>& fill);

signals:
    /// For the selection, at a point of the screen.
    void menuRequested(QPoint point);
    void cameraChanged();
    void pictureChanged();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// The top left corner of an entry's box, or its centre, is to be at `pixel`.
    struct Pin {
        Entry entry;
        QPointF pixel;
        bool centred = false;
    };

    /// What the camera keeps showing as the stage changes, until the user moves it.
    enum class Resting : std::uint8_t { No, AtStart, OnWhole };

    void forgetModel(bool sameGraph);
    void takeScene();
    void settle();
    void showStart();
    [[nodiscard]] std::optional<Pin> steadiestPin() const;
    [[nodiscard]] double fittingScale() const;
    [[nodiscard]] double stretchAt(double scale) const;
    [[nodiscard]] int gutterWidth() const;
    /// Moves the camera so that `point` is at `pixel`.
    void place(Point point, QPointF pixel, double scale);
    void followStage();
    void paintEdges(QPainter& painter) const;
    void updateHighlight();

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    Search& m_search;
    const Theme* m_theme = &Theme::of(false);
    std::shared_ptr<const Scene> m_scene; ///< During a reload, still that of the old document.
    Camera m_camera;
    Highlight m_highlight;
    Focus m_drawnFocus;
    int m_bandHeight = 0;

    Resting m_resting = Resting::AtStart;
    bool m_startWaiting = false;
    std::optional<double> m_revealWaiting; ///< Its least scale.
    std::optional<Pin> m_pin;
    std::optional<std::pair<Point, double>> m_cameraWaiting; ///< Its centre and scale.
};

} // namespace fxlens
