#include "ui/page/Shapes.h"

#include "ui/scene/PathEngine.h"
#include "ui/scene/QtText.h"
#include "ui/scene/ScenePainter.h"

#include <cmath>

namespace fxlens::page {
namespace {

/// To a tenth of a pixel.
std::string lengthText(double length)
{
    const long tenths = std::lround(std::abs(length) * 10);
    std::string text = std::to_string(tenths / 10);
    if (tenths % 10 != 0)
        text.append(1, '.').append(1, static_cast<char>('0' + tenths % 10));
    return length < 0 && tenths > 0 ? '-' + text : text;
}

std::string pointText(QPointF point)
{
    return lengthText(point.x()).append(",").append(lengthText(point.y()));
}

/// What SvgDevice is to a file, this is to a page. The painter is neither scaled nor clipped.
class ShapeRecorder : public QPaintDevice, public PathEngine
{
public:
    explicit ShapeRecorder(Pool& pool)
        : m_pool(pool)
    {
    }

    [[nodiscard]] std::size_t drawing()
    {
        endLayer(m_loose);
        endBoxes();
        return m_pool.addWritten('[' + m_layers + ']');
    }

    [[nodiscard]] QPaintEngine* paintEngine() const override { return m_engine; }
    bool begin(QPaintDevice*) override { return true; }
    bool end() override { return true; }

    void writeText(QPointF baseline, const QString& text) override
    {
        const QString shown = toQt(m_pool.redacted(text.toStdString()));
        const QFont& font = painter()->font();
        const std::size_t look = m_pool.addWritten(
            concat(R"({"fill":")", painter()->pen().color().name().toStdString(), R"(","font-size":)",
                   std::to_string(font.pixelSize()), R"(,"font-weight":)", std::to_string(font.weight()),
                   font.styleHint() == QFont::Monospace ? R"(,"class":"code"})" : "}"));
        const auto [entry, isNew] = m_texts.try_emplace({look, m_pool.addText(shown.toStdString())});
        if (isNew) {
            const QFontMetricsF metrics(font);
            const double width = metrics.horizontalAdvance(shown);
            entry->second = m_pool.addWritten(
                concat(R"({"a":)", std::to_string(look), R"(,"t":)", std::to_string(entry->first.second), R"(,"w":)",
                       lengthText(shown == text ? width : std::min(width, metrics.horizontalAdvance(text))), "}"));
        }
        if (m_isInBox && !shown.isEmpty() && shown.back().isDigit())
            append(m_numbered, painter()->transform().map(baseline), entry->second);
        else
            place(baseline, entry->second);
    }

    void beginItem(const std::function<QString()>&) override
    {
        endLayer(m_loose);
        m_isInBox = true;
    }

    void endItem() override
    {
        if (!m_box.empty())
            append(m_boxes, m_origin, m_pool.addWritten('[' + std::exchange(m_box, {}) + ']'));
        m_isInBox = false;
    }

protected:
    [[nodiscard]] int metric(PaintDeviceMetric metric) const override
    {
        if (metric == PdmDpiX || metric == PdmDpiY || metric == PdmPhysicalDpiX || metric == PdmPhysicalDpiY)
            return 96;
        return metric == PdmDevicePixelRatioScaled ? static_cast<int>(devicePixelRatioFScale()) : 1;
    }

private:
    static void append(std::string& list, QPointF at, std::size_t part)
    {
        list.append(list.empty() ? "" : ",").append(pointText(at)).append(",").append(std::to_string(part));
    }

    void endLayer(std::string& list)
    {
        if (!list.empty())
            append(m_layers, {}, m_pool.addWritten('[' + std::exchange(list, {}) + ']'));
    }

    void endBoxes()
    {
        endLayer(m_boxes);
        endLayer(m_numbered);
    }

    void place(QPointF at, std::size_t shape)
    {
        at = painter()->transform().map(at);
        if (!m_isInBox) {
            endBoxes();
            return append(m_loose, at, shape);
        }
        if (m_box.empty())
            m_origin = at;
        append(m_box, at - m_origin, shape);
    }

    void writePath(const QPainterPath& path, const QBrush& brush) override
    {
        if (path.isEmpty())
            return;
        std::string look =
            concat(R"({"fill":")", brush.style() == Qt::NoBrush ? "none" : brush.color().name().toStdString(), "\"");
        if (const QPen& pen = painter()->pen(); pen.style() != Qt::NoPen) {
            look += concat(R"(,"stroke":")", pen.color().name().toStdString(), R"(","stroke-width":)",
                           lengthText(pen.widthF()));
            std::vector<std::string> dashes;
            for (const double length : pen.dashPattern())
                dashes.push_back(lengthText(length * pen.widthF()));
            if (!dashes.empty())
                look += concat(R"(,"stroke-dasharray":")", join(dashes, " "), "\"");
        }
        const QPointF origin = path.elementAt(0);
        std::string data;
        for (int index = 0; index < path.elementCount(); ++index) {
            const QPainterPath::Element element = path.elementAt(index);
            data += element.isMoveTo() ? 'M' : element.isLineTo() ? 'L' : element.isCurveTo() ? 'C' : ' ';
            data += pointText(QPointF(element) - origin);
        }
        place(origin, m_pool.addWritten(
                          concat(R"({"a":)", std::to_string(m_pool.addWritten(look + '}')), R"(,"d":")", data, "\"}")));
    }

    QPaintEngine* m_engine = this;
    Pool& m_pool;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> m_texts; ///< By their attributes and words.
    std::string m_layers;
    std::string m_loose; ///< A layer of what is in no box, such as links. Lenses share it.
    std::string m_boxes;
    /// The words on those boxes that end in a number, such as `_17`. Without them, equal blocks share their boxes.
    std::string m_numbered;
    std::string m_box; ///< The one that is being painted, and its origin.
    QPointF m_origin;
    bool m_isInBox = false;
};

} // namespace

std::size_t addDrawing(const Scene& scene, const Rect& area, Pool& pool)
{
    ShapeRecorder recorder(pool);
    QPainter painter(static_cast<QPaintDevice*>(&recorder));
    const Camera camera{.origin = {area.left, area.top}, .size = {area.width(), area.height()}};
    paintScene({painter, scene, Theme::of(false), camera, {}, true});
    return recorder.drawing();
}

} // namespace fxlens::page
