#include "ui/page/Page.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/MadeGraph.h"
#include "core/graph/Naming.h"
#include "core/layout/view/Anchors.h"
#include "core/lenses/LensInputs.h"
#include "core/lenses/TwinAnalyser.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/page/Diagrams.h"
#include "ui/page/PageFrame.h"
#include "ui/page/Summary.h"
#include "ui/scene/QtText.h"

#include <QFileInfo>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace fxlens {
namespace page {
namespace {

/// The last picture and the lists come on top of these bytes.
constexpr Cost MostCost{.bytes = 4'400'000, .work = 900'000'000};
constexpr std::size_t MostGraphs = 300;
constexpr std::size_t MostNodesChecked = 2'000'000;
constexpr std::size_t MostFindings = 500;
constexpr std::size_t MostSentences = 30;

class PageWriter
{
public:
    PageWriter(const PageRequest& request, compute::Engine& engine, const std::stop_token& stop)
        : m_request(request)
        , m_document(*request.document)
        , m_options(request.view.picture)
        , m_stop(stop)
        , m_pool(m_document)
        , m_engine(engine)
        , m_settings(request.settings)
        , m_inputs(m_document, m_settings, engine, stop)
    {
        if (!m_options.notes)
            m_settings.annotations = {.title = m_settings.annotations.title};
        m_annotations = m_settings.annotations;
        for (Note& note : m_annotations.notes) // before the painter breaks a path into lines
            note.text = m_pool.redacted(elided(note.text, limits::NoteCharacters));
        m_isListed.resize(m_annotations.notes.size());
    }

    Page write()
    {
        std::vector<std::size_t> graphs;
        for (std::size_t index = 0; index < m_document.graphs.size(); ++index) {
            const Graph& graph = m_document.graphs[index];
            if (m_request.onlyGraph ? index == m_request.onlyGraph
                                    : !isDerived(graph) && graph.info.standsIn(m_request.runsAgo))
                graphs.push_back(index);
        }
        const GraphInfo mainInfo =
            m_document.graphs.empty() ? GraphInfo() : m_document.graphs[m_document.mainGraph(m_request.runsAgo)].info;
        Json overview;
        m_findings = summarise({m_document, m_settings, m_noFlags, m_engine, m_request.runsAgo, graphs, mainInfo,
                                [this](std::size_t graph) { return m_inputs.of(graph); }},
                               overview);
        if (!m_options.findings)
            m_findings.clear();
        m_leftOut = overview["leftOut"].get<Lines>();
        overview.erase("leftOut");
        m_cost.bytes = overview.dump(-1, ' ', false, Json::error_handler_t::replace).size();
        addGraphs(graphs);

        Json data = {{"title", title()},
                     {"overview", std::move(overview)},
                     {"lenses", Json::array({"Structure"})},
                     {"lens", 0},
                     {"startsWithDiagram", m_request.startsWithDiagram}};
        for (const Lens& lens : allLenses()) {
            if (lens.id == m_request.view.lens)
                data["lens"] = data["lenses"].size();
            data["lenses"].push_back(lens.title);
        }
        if (m_options.findings)
            addFindings(data);
        data["notes"] = remarksJson(m_notes);
        if (m_leftOut.size() > MostSentences) {
            m_leftOut[MostSentences - 1] =
                concat("Parts of ", withCommas(m_leftOut.size() - MostSentences + 1), " more graphs.");
            m_leftOut.resize(MostSentences);
        }
        data["leftOut"] = m_leftOut;
        const std::size_t count = m_graphs.size();
        data["graphs"] = std::move(m_graphs);
        return {pageHtml(m_pool.redacted(title()), m_request.dark, m_pool.written(std::move(data)), m_pool.list()),
                count, m_leftOut};
    }

private:
    [[nodiscard]] std::string title() const
    {
        Lines names;
        for (const std::string& path : m_request.paths) {
            const QString name = m_pool.redacted.nameOf(QFileInfo(toQt(path)).absoluteFilePath());
            if (path != "-" && names.size() < 3)
                names.push_back(name.toStdString());
        }
        const std::string files =
            names.empty() ? "fxlens" : join(names, ", ") + (m_request.paths.size() > 3 ? ", …" : "");
        return printable(elided(m_annotations.title.empty() ? files : m_annotations.title, 300));
    }

    /// The first picture's graph comes first, then those that findings of the program lead to, then the rest.
    void addGraphs(const std::vector<std::size_t>& listed)
    {
        if (!m_request.model)
            return;
        const bool isStep = m_request.model->document != m_request.document;
        const std::size_t first = isStep ? m_document.graphs.size() : m_request.model->index;
        std::vector<std::size_t> order;
        for (const Remark& finding : m_findings) {
            if (finding.graph && !m_request.onlyGraph && order.size() < 8)
                order.push_back(*finding.graph);
        }
        const std::size_t wanted = order.size();
        order.insert(order.end(), listed.begin(), listed.end());
        const auto own = static_cast<double>(m_request.model->graph.nodeCount() + 1);
        double all = own;
        for (const std::size_t index : order)
            all += index == first ? 0 : static_cast<double>(m_document.graphs[index].nodeCount() + 200);
        addFindingsOf(first, m_request.model->graph, *m_request.analysis);
        addGraph(first, m_request.model, *m_request.analysis, m_request.layout, std::max(own / all, 0.6));

        TwinAnalyser analyser(m_document, m_settings, TwinAnalyser::Wanted::Everything);
        const std::vector<std::string> keys = graphKeys(m_document);
        const bool hasEdits = m_settings != Settings();
        std::set<std::size_t> done{first};
        std::set<const void*> drawn{m_request.model->graph.storage()};
        std::size_t checked = 0;
        std::size_t twins = 0;
        std::size_t undrawn = 0;
        std::size_t unchecked = 0;
        for (std::size_t turn = 0; turn < order.size(); ++turn) {
            throwIfStopped(m_stop);
            const std::size_t index = order[turn];
            const Graph& graph = m_document.graphs[index];
            if (!done.insert(index).second)
                continue;
            if (checked > MostNodesChecked) {
                ++unchecked;
                continue;
            }
            const bool isTwin = drawn.contains(graph.storage());
            checked += 100 + (isTwin && !hasEdits ? 0 : graph.nodeCount());
            const Analysis analysis = analyser.analyse(m_inputs.of(index));
            const bool warns = addFindingsOf(index, graph, analysis);
            const bool isWanted =
                turn < wanted || std::ranges::count(m_annotations.notes, keys[index], &Note::graph) > 0;
            const double share = isWanted || warns ? 1 : 0.9; // the rest is kept for graphs with something to see
            if (isTwin && !isWanted && !warns) {
                ++twins;
            } else if (spentShare() >= share) {
                ++undrawn;
            } else {
                drawn.insert(graph.storage());
                const auto model =
                    std::make_shared<const GraphModel>(m_request.document, index, !m_request.view.flat, m_stop);
                LayoutRequest layout;
                layout.view.open = initialOpenGroups(*model);
                layout.addedDependencies = addedDependencies(m_settings, graph, index);
                layout.backEdges = analysis.overview->backEdges;
                layout.engine = m_request.layout.engine;
                layout.stubs = m_request.layout.stubs;
                addGraph(index, model, analysis, layout,
                         1.0 / static_cast<double>(std::min<std::size_t>(order.size() - turn, 4)));
            }
        }
        const auto say = [this](std::size_t count, std::string_view before, std::string_view after) {
            if (count > 0)
                m_leftOut.insert(m_leftOut.begin(), concat(before, counted(count, "graph"), after));
        };
        std::size_t others = 0;
        for (std::size_t index = 0; index < m_document.graphs.size(); ++index)
            others += done.contains(index) || isDerived(m_document.graphs[index]) ? 0 : 1;
        say(others, "",
            m_request.onlyGraph ? " that were not asked for." : " of other runs, or of attempts that never ran.");
        say(twins, "The diagrams of ", " that repeat one that is here, as the graphs of ranks do.");
        say(undrawn, "The diagrams of ", m_options.findings ? ". Their findings are listed." : ".");
        say(unchecked, "", " with their findings, which fxlens check lists.");
    }

    [[nodiscard]] double spentShare() const
    {
        const auto share = [](std::size_t part, std::size_t most) {
            return static_cast<double>(part) / static_cast<double>(most);
        };
        return std::max({share(m_cost.bytes, MostCost.bytes), share(m_cost.work, MostCost.work),
                         share(m_graphs.size(), MostGraphs)});
    }

    /// Returns whether there is a warning or an error that no twin of the graph had.
    bool addFindingsOf(std::size_t index, const Graph& graph, const Analysis& analysis)
    {
        bool warns = false;
        for (std::size_t lens = 0; m_options.findings && lens < analysis.reports.size(); ++lens) {
            for (const Finding& finding : analysis.reports[lens]->findings) {
                const NodeId node = finding.nodes.empty() ? NodeId() : finding.nodes.front();
                if ((finding.isToldInside && !m_request.onlyGraph) ||
                    !m_told.emplace(graph.storage(), node, finding.message).second)
                    continue;
                const Frame* source = sourceOf(graph, finding);
                m_findings.push_back(
                    {finding.severity, finding.message, source ? source->shortPlace() : "", lens + 1, index, node});
                warns |= finding.severity != Severity::Note;
            }
        }
        return warns;
    }

    /// It may take `share` of what is left.
    void addGraph(std::size_t index, const std::shared_ptr<const GraphModel>& model, const Analysis& analysis,
                  const LayoutRequest& layout, double share)
    {
        constexpr std::size_t MostWanted = 30;
        const std::string key = m_annotations.notes.empty() ? "" : graphKey(*model->document, model->index);
        std::vector<std::pair<std::size_t, Entry>> notes;
        std::vector<Entry> wanted;
        for (std::size_t at = 0; at < m_annotations.notes.size(); ++at) {
            const Note& note = m_annotations.notes[at];
            const bool isHere = note.graph.empty() ? !m_isListed[at] : note.graph == key;
            const Entry entry = isHere ? entryOf(*model, note.anchor) : Entry();
            if (isHere && (entry.valid() || isWholeGraph(note.anchor))) {
                notes.emplace_back(at, entry);
                wanted.push_back(entry);
                m_cost.bytes += note.text.size();
            }
        }
        for (const Severity severity : {Severity::Error, Severity::Warning}) {
            for (const Remark& finding : m_findings) {
                if (finding.graph == index && finding.severity == severity && wanted.size() < MostWanted)
                    wanted.push_back(Entry::of(finding.node));
            }
        }
        std::erase(wanted, Entry());

        const auto partOf = [share](std::size_t most, std::size_t spent) {
            return static_cast<std::size_t>(share * static_cast<double>(most - std::min(most, spent)));
        };
        Diagrams diagrams(model, analysis, m_annotations, m_options, m_pool);
        diagrams.draw(layout, wanted, {partOf(MostCost.bytes, m_cost.bytes), partOf(MostCost.work, m_cost.work)},
                      m_stop);
        for (Remark& finding : m_findings) {
            if (finding.graph == index)
                finding.item = diagrams.numberOf(Entry::of(finding.node));
        }
        for (const auto& [at, entry] : notes) {
            const Note& note = m_annotations.notes[at];
            m_isListed[at] = true;
            m_notes.push_back({.message = note.text,
                               .place = describeAnchor(note.anchor),
                               .graph = index,
                               .item = diagrams.numberOf(entry)});
        }

        const std::string label = elided(graphLabel(model->graph.info), 200);
        Json graph = {{"id", index},
                      {"label", label},
                      {"size", counted(model->graph.nodeCount(), "node")},
                      {"lenses", lensesJson(index, analysis)}};
        diagrams.write(graph);
        for (const std::string& sentence : diagrams.leftOut())
            m_leftOut.push_back(concat(label, ": ", sentence));
        m_graphs.push_back(std::move(graph));
        m_cost = {m_cost.bytes + diagrams.cost().bytes + 300, m_cost.work + diagrams.cost().work};
    }

    /// For the structure and each lens, the number of its summary, its lines, and its legend.
    Json lensesJson(std::size_t index, const Analysis& analysis)
    {
        constexpr std::size_t MostLines = 40;
        Json list = Json::array();
        for (std::size_t at = 0; at <= allLenses().size(); ++at) {
            const Lens* lens = at == 0 ? nullptr : &allLenses()[at - 1];
            const Report& report = *analysis.reportOf(lens);
            const bool isProgram = index < m_document.graphs.size() && !madeOf(m_document.graphs[index]);
            Lines lines = lens && lens->text && isProgram ? lens->text(m_inputs.of(index), report, m_noFlags) : Lines();
            if (lines.size() > MostLines) {
                lines.resize(MostLines + 1);
                lines.back() = "…";
            }
            for (std::string& line : lines)
                line = elided(line, 600);
            Json legend = Json::array();
            for (const Category& category : report.marks.legend) {
                if (m_options.legend)
                    legend.push_back({elided(category.label, 40), category.hue, category.sample});
            }
            list.push_back(m_pool.add({{"summary", elided(report.summary, 600)},
                                       {"lines", lines},
                                       {"title", legend.empty() ? "" : report.marks.legendTitle},
                                       {"legend", legend}}));
        }
        return list;
    }

    void addFindings(Json& data)
    {
        std::ranges::stable_sort(m_findings, std::greater(), &Remark::severity);
        for (const Severity severity : {Severity::Note, Severity::Warning, Severity::Error})
            data["counts"].push_back(std::ranges::count(m_findings, severity, &Remark::severity));
        if (m_findings.size() > MostFindings) {
            m_leftOut.insert(m_leftOut.begin(), concat("All but the worst ", withCommas(MostFindings), " of ",
                                                       counted(m_findings.size(), "finding"), "."));
            m_findings.resize(MostFindings);
        }
        for (Remark& finding : m_findings)
            finding.message = elided(finding.message, 700);
        data["findings"] = remarksJson(m_findings);
    }

    Json remarksJson(const std::vector<Remark>& remarks) const
    {
        Json list = Json::array();
        for (const Remark& remark : remarks) {
            const bool isOfFiles = remark.graph && *remark.graph < m_document.graphs.size();
            list.push_back({remark.severity, remark.message, elided(remark.place, 80), remark.lens,
                            remark.graph ? Json(*remark.graph) : Json(), remark.item,
                            isOfFiles ? elided(graphLabel(m_document.graphs[*remark.graph].info), 80) : ""});
        }
        return list;
    }

    const PageRequest& m_request;
    const Document& m_document;
    const PictureOptions& m_options;
    const std::stop_token& m_stop;
    Pool m_pool;
    compute::Engine& m_engine;
    Settings m_settings;
    LensInputs m_inputs;
    Annotations m_annotations; ///< Redacted.
    GivenFlags m_noFlags;

    Json m_graphs = Json::array();
    std::vector<Remark> m_findings;
    std::set<std::tuple<const void*, NodeId, std::string>> m_told;
    std::vector<Remark> m_notes;
    std::vector<bool> m_isListed; ///< For each note.
    Lines m_leftOut;
    Cost m_cost;
};

} // namespace
} // namespace page

bool isPageName(const std::string& path)
{
    return toQt(path).endsWith(".html", Qt::CaseInsensitive);
}

Page makePage(const PageRequest& request, compute::Engine& engine, const std::stop_token& stop)
{
    return page::PageWriter(request, engine, stop).write();
}

} // namespace fxlens
