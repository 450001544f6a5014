#include "core/lenses/report/Figures.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/lenses/step/StepPicture.h"
#include "core/settings/Gpus.h"
#include "ui/panels/Parts.h"
#include "ui/panels/ScriptPreview.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QEvent>
#include <QRegularExpression>
#include <array>
#include <cmath>

namespace fxlens {
namespace {

QString stepHeadline(const step::Result& result)
{
    constexpr std::array<const char*, 4> Words{"May not fit: ", "Fits: ", "Tight: ", "Does not fit: "};
    const std::optional<Gpu> gpu = chosenGpu(result.settings.memory);
    if (!gpu || !gpu->capacity)
        return toQt("Peak " + step::peakText(result));
    return toQt(concat(Words[static_cast<std::size_t>(result.fit)], step::peakText(result), " of ",
                       formatBytes(static_cast<double>(*gpu->capacity))));
}

QString stepFigures(const step::Result& result)
{
    const step::Outcome& outcome = result.outcome;
    Lines lines{concat("Predicted for ", step::subjectText(result), result.run.isRead ? ", as the file ran" : "")};
    if (!outcome.seconds) {
        lines.emplace_back("Choose a GPU that has a rate for each dtype to see the time");
        return toQt(join(lines, "\n"));
    }
    lines.push_back(concat(formatSeconds(*outcome.seconds), " a step · ",
                           step::numberText(outcome.tokensPerSecond.value_or(*outcome.samplesPerSecond)),
                           outcome.tokensPerSecond ? " tokens/s" : " samples/s", " for each GPU"));
    std::vector<std::string> parts;
    if (outcome.utilisation)
        parts.push_back(concat("MFU ", formatPercent(*outcome.utilisation)));
    if (!outcome.collectives.empty())
        parts.push_back(formatSeconds(*outcome.exposedSeconds) + " of communication exposed");
    if (!parts.empty())
        lines.push_back(join(parts, " · "));
    return toQt(join(lines, "\n"));
}

class StepPanel : public QWidget
{
public:
    StepPanel(OpenDocument& document, Edits& edits)
        : m_document(document)
    {
        auto* script = named(new QPushButton("Python Script…"), "stepScript");
        auto* find = withRole(named(new QPushButton("Find a Plan"), "findPlan"), "primary");
        auto* buttons = makeRow(nullptr, {grown(find), grown(script)});
        makeColumn(this, {m_headline, m_figures, m_missing, buttons, makeStepControls(document, edits), fixedRoom(4),
                          m_traffic, m_assumed, spareRoom(1)});
        connect(find, &QPushButton::clicked, this, [this] { findPlans(*this); });
        connect(script, &QPushButton::clicked, this, [this] { showScriptPreview(m_document, *this); });
        connect(&document, &OpenDocument::stepChanged, this, &StepPanel::refresh);
    }

protected:
    void changeEvent(QEvent* event) override
    {
        if (event->type() == QEvent::PaletteChange)
            colourHeadline();
    }

private:
    void refresh()
    {
        const step::Attempt& attempt = m_document.step();
        const step::Result* result = attempt.result.get();
        m_headline->setText(result ? stepHeadline(*result) : "No training step");
        colourHeadline();
        showText(*m_figures, result ? stepFigures(*result) : "");
        showText(*m_missing,
                 displayed(result ? join(result->run.missing, " ") : "The reason: " + attempt.problem + ".", 1200));
        showText(*m_assumed, result ? displayed(join(result->run.assumed, " "), 1200) : "");
        Lines traffic;
        for (const auto& [kind, sent] : result ? result->outcome.collectives : decltype(step::Outcome::collectives)())
            traffic.push_back(concat(withCommas(static_cast<std::uint64_t>(sent.count)), " × ", kind, " of ",
                                     formatBytes(static_cast<double>(sent.bytes)), " in all"));
        showText(*m_traffic, toQt(join(traffic, "\n")));
    }

    void colourHeadline()
    {
        constexpr std::array Hues{Hue::Grey, Hue::Green, Hue::Orange, Hue::Red};
        const step::Fit fit = m_document.step().result ? m_document.step().result->fit : step::Fit::Unknown;
        const Theme& theme = themeOf(*this);
        const QColor colour = fit == step::Fit::Unknown ? theme.text : theme.ink(Hues[static_cast<std::size_t>(fit)]);
        if (const QString sheet = "color: " + colour.name(); sheet != m_headline->styleSheet())
            m_headline->setStyleSheet(sheet);
    }

    OpenDocument& m_document;
    QLabel* m_headline = withRole(named(makeNote(), "stepHeadline"), "verdict");
    QLabel* m_figures = named(makeNote(), "stepFigures");
    QLabel* m_missing = withRole(named(makeNote(), "stepMissing"), "problem");
    QLabel* m_traffic = named(makeNote(), "stepTraffic");
    QLabel* m_assumed = makeNote();
};

} // namespace

bool showsStepPanels(const OpenDocument& document, const View& view)
{
    return document.showsStep() && view.lens() && step::showsSteps(view.lens());
}

QWidget* makeStepPanel(OpenDocument& document, Edits& edits)
{
    return new StepPanel(document, edits);
}

QWidget* makeVerdicts(OpenDocument& document, QWidget* graphVerdict)
{
    auto* verdicts = new QWidget;
    QLabel* verdict = withRole(named(makeNote(), "stepVerdict"), "headline");
    auto* link = withRole(named(new QPushButton("Show the Training Step"), "showStep"), "link");
    QBoxLayout* column = makeColumn(verdicts, {graphVerdict, verdict, {link, 0, Qt::AlignLeft}}, QMargins(), 4);
    const auto refresh = [=, &document] {
        const step::Attempt& step = document.step();
        QString text = step.result ? toQt(step::verdictOf(*step.result)) : QString();
        showText(*verdict, text.replace(QRegularExpression(" (?=[KMGTPE]iB)"), "\u00A0")); // a figure keeps its unit
        link->setVisible(step.hasWeights);
        if (const int place = step.isTraining ? 2 : 0; column->indexOf(graphVerdict) != place) {
            column->removeWidget(graphVerdict);
            column->insertWidget(place, graphVerdict);
            graphVerdict->setStyleSheet(step.isTraining ? "font-size: 12px; font-weight: 400" : "");
        }
    };
    QObject::connect(link, &QPushButton::clicked, verdicts, [&document] { document.showStep(); });
    QObject::connect(&document, &OpenDocument::stepChanged, verdicts, refresh);
    QObject::connect(&document, &OpenDocument::modelChanged, verdicts, refresh);
    return verdicts;
}

} // namespace fxlens
