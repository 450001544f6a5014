#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"

#include <QImage>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTemporaryDir>
#include <QXmlStreamReader>

using namespace fxlens::test;

namespace {

struct SvgText {
    QString text;
    QPointF place;
};

/// The contents of each element with this name. Empty if the XML is not well formed.
QList<SvgText> elementsOf(const QByteArray& svg, const QString& name)
{
    QList<SvgText> found;
    QXmlStreamReader xml(svg);
    while (!xml.atEnd()) {
        if (xml.readNext() != QXmlStreamReader::StartElement || xml.name() != name)
            continue;
        const QPointF place(xml.attributes().value("x").toDouble(), xml.attributes().value("y").toDouble());
        found.append({xml.readElementText(), place});
    }
    return xml.hasError() ? QList<SvgText>() : found;
}

QStringList textsOf(const QByteArray& svg, const QString& name = "text")
{
    QStringList texts;
    for (const SvgText& element : elementsOf(svg, name))
        texts << element.text;
    return texts;
}

QByteArray graphOf(const QJsonArray& nodes)
{
    const QByteArray list = QJsonDocument(nodes).toJson(QJsonDocument::Compact);
    return QByteArray::fromStdString(graphFile(list.mid(1).chopped(1).toStdString()));
}

QByteArray chainOf(int length)
{
    QJsonArray nodes;
    for (int index = 0; index < length; ++index)
        nodes << QJsonObject{{"name", QString("n%1").arg(index)},
                             {"inputs", index == 0 ? QJsonArray() : QJsonArray{QString("n%1").arg(index - 1)}}};
    return graphOf(nodes);
}

} // namespace

/// Each kind of picture, parsed back.
class TestExports : public QObject
{
    Q_OBJECT

    QTemporaryDir m_folder;
    const QByteArray m_sample = contentsOf(sourcePath("resources/samples/host-sync.txt"));

    [[nodiscard]] QString path(const QString& suffix) const { return m_folder.filePath("out." + suffix); }

    QByteArray exported(const QByteArray& graph, const QString& suffix, const QStringList& flags = {})
    {
        QFile::remove(path(suffix));
        const Outcome outcome = run(QStringList{"export", "-", "-o", path(suffix)} + flags, graph);
        if (outcome.status != 0)
            qWarning() << outcome.err;
        return contentsOf(path(suffix));
    }

private slots:
    void textStaysText_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<bool>("inPdf"); // which keeps only what an installed font has, and Arabic as its shapes
        QTest::newRow("markup") << "<b>&amp;</b>]]>" << true;
        QTest::newRow("quotes") << "a\"b'c\";x[y]{z}|" << true;
        QTest::newRow("backslashes") << "\\N\\G\\n\\l\\\\z\\" << true;
        QTest::newRow("format signs") << "%1%s$x(y))" << true;
        QTest::newRow("Greek and Cyrillic") << "λόγος·вес" << true;
        QTest::newRow("Arabic, Chinese and emoji") << "وزن权重🔥" << false;
    }

    void textStaysText()
    {
        QFETCH(QString, text);
        QFETCH(bool, inPdf);
        const QString name = "n" + text;
        const QByteArray graph = graphOf({QJsonObject{{"name", name}, {"op", "placeholder"}},
                                          QJsonObject{{"name", "b"}, {"module", "m"}, {"inputs", QJsonArray{name}}},
                                          QJsonObject{{"name", "c"}, {"module", "m"}, {"inputs", QJsonArray{"b"}}}});
        const QStringList flags{"--title", "T" + text,      "--note", name + "=1" + text + "\n2" + text,
                                "--note",  "b->c=3" + text, "--note", "m=4" + text};
        QStringList wanted;
        for (const QChar start : QString("nT1234"))
            wanted << start + text;

        const QByteArray svg = exported(graph, "svg", flags);
        QVERIFY(textsOf(svg, "title").contains(name));
        const Outcome drawn = runProgram("dot", {"-Tsvg"}, exported(graph, "dot", flags));
        QCOMPARE(drawn.status, 0);
        exported(graph, "pdf", flags);
        const QString pdf = runProgram("pdftotext", {path("pdf"), "-"}).out;
        for (const QString& line : wanted) {
            QVERIFY2(textsOf(svg).contains(line), qPrintable(line));
            QVERIFY2(textsOf(drawn.out).join('\n').contains(line), drawn.out);
            QVERIFY2(!inPdf || pdf.contains(line), qPrintable(pdf));
        }
    }

    void charactersThatXmlLacksAreReplaced()
    {
        const QStringList flags{"--note", QString("mean=a\x1b[0m") + QChar(0xFFFF), "--title", QString(QChar(0xFFFE))};
        QVERIFY(textsOf(exported(m_sample, "svg", flags)).join('\n').contains("a\\x1b[0m"));
        QCOMPARE(runProgram("dot", {"-Tsvg"}, exported(m_sample, "dot", flags)).status, 0);
    }

    void dotKeepsClustersColoursAndNotes()
    {
        const QByteArray dot = exported(QByteArray::fromStdString(layeredModel(2)), "dot",
                                        {"--depth", "all", "--highlight", "l1_mlp_mm", "--note", "layers.1.mlp=slow"});
        const QJsonArray objects =
            QJsonDocument::fromJson(runProgram("dot", {"-Tjson0"}, dot).out)["objects"].toArray();
        QMap<QString, QJsonValue> byName;
        QStringList clusters;
        for (const QJsonValue& object : objects)
            byName[object["name"].toString()] = object;
        for (const QJsonValue& object : objects) {
            if (object["nodes"].toArray().contains(byName["note 1"]["_gvid"]))
                clusters << object["label"].toString();
        }
        QCOMPARE(clusters, QStringList({"layers.1", "mlp"}));
        QCOMPARE(byName["note 1"]["label"], "slow");
        QVERIFY(byName["l1_mlp_mm"]["fillcolor"] != byName["l0_mlp_mm"]["fillcolor"]);
    }

    void partsCanBeLeftOut_data()
    {
        QTest::addColumn<QString>("part");
        QTest::addColumn<QString>("text");
        QTest::newRow("legend") << "legend"
                                << "Transfer";
        QTest::newRow("notes") << "notes"
                               << "my note";
        QTest::newRow("findings") << "findings"
                                  << "makes the host wait";
    }

    void partsCanBeLeftOut()
    {
        QFETCH(QString, part);
        QFETCH(QString, text);
        const QStringList flags{"--lens", "devices", "--note", "mean=my note"};
        for (const char* suffix : {"svg", "dot"}) {
            QVERIFY(exported(m_sample, suffix, flags).contains(text.toUtf8()));
            const QByteArray without = exported(m_sample, suffix, flags + QStringList("--no-" + part));
            QVERIFY(without.contains("quantile") && !without.contains(text.toUtf8()));
        }
    }

    void backgrounds()
    {
        const auto corner = [this](const char* background) {
            return QImage::fromData(exported(m_sample, "png", {"--background", background, "--scale", "0.5"}))
                .pixelColor(1, 1);
        };
        QCOMPARE(corner("light"), QColor(Qt::white));
        QVERIFY(corner("dark").lightness() < 40);
        QCOMPARE(corner("transparent").alpha(), 0);
    }

    void svgLooksLikeThePng()
    {
        const QStringList flags{"--lens", "devices", "--note", "mean=my note", "--scale", "1"};
        const QImage png = QImage::fromData(exported(m_sample, "png", flags));
        const QImage rendered = QImage::fromData(runProgram("rsvg-convert", {}, exported(m_sample, "svg", flags)).out);
        QCOMPARE(rendered.size(), png.size());
        // Blurred, since the two place glyphs a little differently.
        const auto blurred = [](const QImage& image) {
            return image.scaled(image.size() / 6, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
        };
        const QImage a = blurred(png);
        const QImage b = blurred(rendered);
        int inked = 0;
        int different = 0;
        for (int y = 0; y < a.height(); ++y) {
            for (int x = 0; x < a.width(); ++x) {
                inked += qGray(a.pixel(x, y)) < 230;
                different += std::abs(qGray(a.pixel(x, y)) - qGray(b.pixel(x, y))) > 40;
            }
        }
        QVERIFY2(inked > 1000 && different < inked / 10, qPrintable(QString("%1 of %2").arg(different).arg(inked)));
    }

    void svgIsExactAMillionPixelsDown()
    {
        const QByteArray chain = chainOf(20000);
        QMap<QString, double> tops;
        for (const SvgText& element : elementsOf(exported(chain, "svg", {"--flat"}), "text"))
            tops[element.text] = element.place.y();
        const QJsonArray boxes = run({"layout", "-", "--flat", "--json"}, chain).graph()["nodes"].toArray();
        const double span = boxes.last()["y"].toDouble() - boxes.first()["y"].toDouble();
        QVERIFY(span > 1e6);
        QVERIFY(std::abs(tops["n19999"] - tops["n0"] - span) < 0.011);
    }

    void pdfTilesOverPagesAndLosesNothing()
    {
        exported(chainOf(800), "pdf", {"--flat", "--note", "n799=the end"});
        const QString text = runProgram("pdftotext", {path("pdf"), "-"}).out;
        QCOMPARE(text.count('\f'), 3);
        QVERIFY(text.contains("Row 3, column 1") && text.contains("the end"));
        const QStringList words = text.simplified().split(' ');
        for (int index = 0; index < 800; ++index)
            QVERIFY2(words.contains(QString("n%1").arg(index)), QByteArray::number(index));
        QVERIFY(runProgram("pdfimages", {"-list", path("pdf")}).out.count('\n') == 2); // only its heading
    }

    void badRequestsSayWhy_data()
    {
        QTest::addColumn<QStringList>("flags");
        QTest::addColumn<QByteArray>("message");
        QTest::newRow("no such node") << QStringList{"--note", "nope=x"}
                                      << QByteArray("no node, edge or module 'nope'");
        QTest::newRow("no such edge") << QStringList{"--note", "mean->gelu=x"} << QByteArray("'mean->gelu'");
        QTest::newRow("no text") << QStringList{"--note", "mean"} << QByteArray("NODE=TEXT");
        QTest::newRow("highlight") << QStringList{"--highlight", "mean,nope"} << QByteArray("no node 'nope'");
        QTest::newRow("no selection") << QStringList{"--scope", "selection"} << QByteArray("nothing is selected");
        QTest::newRow("no view") << QStringList{"--scope", "view"} << QByteArray("no view is saved");
    }

    void badRequestsSayWhy()
    {
        QFETCH(QStringList, flags);
        QFETCH(QByteArray, message);
        const Outcome outcome = run(QStringList{"export", "-", "-o", path("svg")} + flags, m_sample);
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains(message), outcome.err);
    }

    void annotatedFixtureOpensWhole()
    {
        const QString fixture = fixturePath("workspace/version-1-annotated.fxlens");
        const QString again = m_folder.filePath("again.fxlens");
        const Outcome outcome = run({"export", fixture, "-o", path("svg"), "--save", again});
        QCOMPARE(outcome.err, "");
        for (const char* text : {"One projection", "the hot spot", "4 MiB a row"})
            QVERIFY2(textsOf(contentsOf(path("svg"))).contains(text), text);
        for (const char* part : {"annotations", "view"})
            QCOMPARE(QJsonDocument::fromJson(contentsOf(again))[part],
                     QJsonDocument::fromJson(contentsOf(fixture))[part]);
    }
};

QTEST_GUILESS_MAIN(TestExports)
#include "TestExports.moc"
