#include "ui/export/SvgDevice.h"

#include "ui/scene/PathEngine.h"

#include <QXmlStreamWriter>

namespace fxlens {
namespace {

QString number(double value)
{
    QString text = QString::number(value, 'f', 2);
    while (text.endsWith('0'))
        text.chop(1);
    return text.endsWith('.') ? text.chopped(1) : text;
}

/// XML has no way to spell these two characters. Control characters are spelt out before they get here.
QString xmlText(QString text)
{
    return text.replace(QChar(0xFFFE), QChar::ReplacementCharacter).replace(QChar(0xFFFF), QChar::ReplacementCharacter);
}

QString pathData(const QPainterPath& path)
{
    QString data;
    QPointF start;
    for (int index = 0; index < path.elementCount(); ++index) {
        const QPainterPath::Element element = path.elementAt(index);
        data += element.isMoveTo() ? 'M' : element.isLineTo() ? 'L' : element.isCurveTo() ? 'C' : ' ';
        data += number(element.x) + ' ' + number(element.y);
        if (element.isMoveTo())
            start = element;
        else if (start == element && (index + 1 == path.elementCount() || path.elementAt(index + 1).isMoveTo()))
            data += 'Z';
    }
    return data;
}

QString familiesOf(const QFont& font)
{
    return font.families().join(", ") +
           (font.styleHint() == QFont::Monospace ? ", Menlo, Consolas, monospace" : ", Helvetica, Arial, sans-serif");
}

} // namespace

class SvgEngine : public PathEngine
{
public:
    SvgEngine(QIODevice& file, QSizeF size, QString title)
        : m_xml(&file)
        , m_size(size)
        , m_title(std::move(title))
    {
    }

    bool begin(QPaintDevice*) override
    {
        m_xml.setAutoFormatting(true);
        m_xml.setAutoFormattingIndent(0);
        m_xml.writeStartDocument();
        m_xml.writeStartElement("svg");
        m_xml.writeDefaultNamespace("http://www.w3.org/2000/svg");
        m_xml.writeAttribute("width", number(m_size.width()));
        m_xml.writeAttribute("height", number(m_size.height()));
        m_xml.writeAttribute("viewBox", "0 0 " + number(m_size.width()) + ' ' + number(m_size.height()));
        m_xml.writeAttribute("text-rendering", "geometricPrecision");
        m_xml.writeAttribute("stroke-linejoin", "round");
        m_xml.writeAttribute("style", "font-kerning:none;font-variant-ligatures:none"); // as Qt has measured it
        m_xml.writeTextElement("title", xmlText(m_title));
        return true;
    }

    bool end() override
    {
        m_xml.writeEndDocument();
        return true;
    }

    void writeText(QPointF baseline, const QString& text) override
    {
        const QString shown = text.trimmed();
        if (shown.isEmpty())
            return;
        const QFont& font = painter()->font();
        const QFontMetricsF metrics(font);
        const QPointF start = painter()->transform().map(
            baseline + QPointF(metrics.horizontalAdvance(text.left(text.indexOf(shown))), 0));
        followClip();
        m_xml.writeStartElement("text");
        m_xml.writeAttribute("x", number(start.x()));
        m_xml.writeAttribute("y", number(start.y()));
        m_xml.writeAttribute("textLength", number(metrics.horizontalAdvance(shown) * scale()));
        m_xml.writeAttribute("lengthAdjust", "spacingAndGlyphs");
        m_xml.writeAttribute("fill", painter()->pen().color().name());
        m_xml.writeAttribute("font-family", familiesOf(font));
        m_xml.writeAttribute("font-size", number(font.pixelSize() * scale()));
        if (font.weight() != QFont::Normal)
            m_xml.writeAttribute("font-weight", QString::number(font.weight()));
        if (shown.contains("  "))
            m_xml.writeAttribute("xml:space", "preserve");
        m_xml.writeCharacters(xmlText(shown));
        m_xml.writeEndElement();
    }

    void beginItem(const std::function<QString()>& tooltip) override
    {
        followClip();
        m_xml.writeStartElement("g");
        if (const QString text = tooltip(); !text.isEmpty())
            m_xml.writeTextElement("title", xmlText(text));
    }

    void endItem() override { m_xml.writeEndElement(); }

private:
    [[nodiscard]] double scale() const { return painter()->transform().m11(); }

    /// The clip does not change within an item, so the two kinds of group nest.
    void followClip()
    {
        if (painter()->hasClipping() == m_clipping)
            return;
        m_clipping = !m_clipping;
        if (!m_clipping)
            return m_xml.writeEndElement();
        QPainterPath outline;
        outline.addRect(painter()->transform().mapRect(painter()->clipBoundingRect()));
        const QString id = "clip" + QString::number(++m_clips);
        m_xml.writeStartElement("clipPath");
        m_xml.writeAttribute("id", id);
        m_xml.writeEmptyElement("path");
        m_xml.writeAttribute("d", pathData(outline));
        m_xml.writeEndElement();
        m_xml.writeStartElement("g");
        m_xml.writeAttribute("clip-path", "url(#" + id + ')');
    }

    void writePath(const QPainterPath& path, const QBrush& brush) override
    {
        if (path.isEmpty())
            return;
        followClip();
        m_xml.writeEmptyElement("path");
        m_xml.writeAttribute("d", pathData(painter()->transform().map(path)));
        m_xml.writeAttribute("fill", brush.style() == Qt::NoBrush ? "none" : brush.color().name());
        const QPen& pen = painter()->pen();
        if (pen.style() == Qt::NoPen)
            return;
        const double width = pen.widthF() * scale();
        m_xml.writeAttribute("stroke", pen.color().name());
        if (width != 1)
            m_xml.writeAttribute("stroke-width", number(width));
        QStringList dashes;
        for (const double length : pen.dashPattern())
            dashes << number(length * width);
        if (!dashes.isEmpty())
            m_xml.writeAttribute("stroke-dasharray", dashes.join(' '));
    }

    QXmlStreamWriter m_xml;
    QSizeF m_size;
    QString m_title;
    bool m_clipping = false;
    int m_clips = 0;
};

SvgDevice::SvgDevice(QIODevice& file, QSizeF size, const QString& title)
    : m_size(size)
    , m_engine(std::make_unique<SvgEngine>(file, size, title))
{
}

SvgDevice::~SvgDevice() = default;

QPaintEngine* SvgDevice::paintEngine() const
{
    return m_engine.get();
}

int SvgDevice::metric(PaintDeviceMetric metric) const
{
    switch (metric) {
    case PdmWidth:
        return static_cast<int>(std::min<double>(m_size.width(), INT_MAX));
    case PdmHeight:
        return static_cast<int>(std::min<double>(m_size.height(), INT_MAX));
    case PdmDpiX:
    case PdmDpiY:
    case PdmPhysicalDpiX:
    case PdmPhysicalDpiY:
        return 96;
    case PdmDevicePixelRatioScaled:
        return static_cast<int>(devicePixelRatioFScale());
    default:
        return 1;
    }
}

} // namespace fxlens
