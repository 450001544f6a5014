#pragma once

#include "core/workspace/SavedView.h"
#include "ui/scene/ScenePainter.h"

namespace fxlens {

/// The whole of an exported picture, from top to bottom: title, legend, drawing, findings.
/// Needs a QGuiApplication, and may be used on any thread.
class Sheet
{
public:
    struct FindingText {
        Severity severity;
        std::string text;
    };

    /// The selection is laid out anew, on its own. Throws Error if the scope is empty, and Cancelled when stopped.
    Sheet(const Scene& shown, const PictureOptions& options, std::span<const Entry> selection = {},
          const std::stop_token& stop = {});

    [[nodiscard]] const PictureOptions& options() const { return m_options; }
    /// Without what the options leave out.
    [[nodiscard]] const Scene& scene() const { return m_scene; }
    /// The part of its drawing that is shown.
    [[nodiscard]] const Rect& area() const { return m_area; }
    [[nodiscard]] const Theme& theme() const;
    /// Invalid if it is transparent.
    [[nodiscard]] QColor background() const;
    [[nodiscard]] const std::string& title() const { return m_title; }
    [[nodiscard]] const std::vector<FindingText>& findings() const { return m_findings; }
    [[nodiscard]] QSizeF size() const { return m_size; }

    /// Whether there is anything but background in a part of the sheet.
    [[nodiscard]] bool hasContentIn(const QRectF& part) const;
    /// Paints a part of the sheet at the painter's origin. Unless `exact`, it drops what is too small to see.
    void paint(QPainter& painter, const QRectF& part, double scale, bool exact = true) const;

private:
    void paintWords(QPainter& painter) const;
    [[nodiscard]] Rect toDrawing(const QRectF& part) const;

    PictureOptions m_options;
    Scene m_scene;
    Rect m_area;
    std::string m_title;
    std::vector<FindingText> m_findings;

    QStringList m_titleLines;
    std::vector<QStringList> m_findingLines;
    double m_textWidth = 0;
    double m_legendTop = 0;
    QRectF m_drawingRect;
    QSizeF m_size;
};

} // namespace fxlens
