#include "ui/session/Query.h"

#include "core/base/Error.h"
#include "core/torch/ops/DeviceMap.h"
#include "ui/scene/QtText.h"

#include <QRegularExpression>

namespace fxlens {
namespace {

enum class Field : std::uint8_t { Op, Module, Dtype, Shape, Device, File, Any };

/// One word of a query. It remembers its answer for each distinct target, group, value and stack.
class Term
{
public:
    Term(const GraphModel& model, Field field, const QString& text, bool isPattern)
        : m_model(model)
        , m_field(field)
        , m_text(text)
    {
        if (isPattern)
            m_pattern = QRegularExpression(text, QRegularExpression::CaseInsensitiveOption);
        else if (field == Field::Shape) // whole sizes, so that 40 does not find 4096
            m_pattern =
                QRegularExpression(R"((?<!\w))" + QRegularExpression::escape(QString(text).remove(' ')) + R"((?!\w))");
        if (m_pattern && !m_pattern->isValid())
            throw Error(m_pattern->errorString().toStdString());
        if (field == Field::Device)
            m_devices.emplace(model.graph, model.operators);
    }

    bool matches(NodeId node)
    {
        const Graph& graph = m_model.graph;
        const auto inTarget = [&] {
            return remembered(graph.targetId(node).index, [&] { return in(graph.target(node)); });
        };
        switch (m_field) {
        case Field::Any:
            return in(graph.name(node)) || inTarget() || in((*m_model.parameters)[node]);
        case Field::Op:
            if (!isCall(graph.op(node)))
                return in(opName(graph.op(node)));
            return m_text == toQt(opName(graph.op(node))) || remembered(graph.targetId(node).index, [&] {
                       const bool byTarget = m_text.contains('.') || graph.op(node) == Op::CallModule;
                       return in(m_model.operators[node].name) || (byTarget && in(graph.target(node)));
                   });
        case Field::Module: {
            const GroupId group = m_model.tree.groupOf[node];
            return remembered(group.index, [&] { return in(m_model.tree.groups[group].path); }) ||
                   in(m_model.tree.modulePath(node));
        }
        case Field::Device:
            return in(m_devices->deviceOf(node));
        case Field::File:
            return graph.stackId(node).valid() &&
                   remembered(graph.stackId(node).index, [&] { return inStack(graph.stack(node)); });
        case Field::Dtype:
        case Field::Shape:
            break;
        }
        const auto outputs = graph.outputs(node);
        return std::any_of(outputs.begin(), outputs.end(),
                           [&](ValueId id) { return remembered(id.index, [&] { return inValue(graph.value(id)); }); });
    }

private:
    [[nodiscard]] bool in(std::string_view text) const
    {
        if (text.empty())
            return false;
        return m_pattern ? m_pattern->match(toQt(text)).hasMatch() : toQt(text).contains(m_text, Qt::CaseInsensitive);
    }

    [[nodiscard]] bool inValue(const Value& value) const
    {
        if (m_field == Field::Shape) {
            std::string shape = value.shape ? extentsText(*value.shape) : "";
            std::erase(shape, ' ');
            return in(shape);
        }
        const Dtype* wanted = m_pattern ? nullptr : findDtype(m_text.toStdString());
        return wanted ? value.dtype == wanted->name : in(value.dtype); // float16 is not bfloat16
    }

    [[nodiscard]] bool inStack(std::span<const Frame> stack) const
    {
        return std::any_of(stack.begin(), stack.end(),
                           [&](const Frame& frame) { return in(concat(frame.file, ":", std::to_string(frame.line))); });
    }

    template <typename Test>
    bool remembered(std::uint32_t key, Test test)
    {
        if (key >= m_answers.size())
            m_answers.resize(key + 1);
        if (!m_answers[key])
            m_answers[key] = test();
        return *m_answers[key];
    }

    const GraphModel& m_model;
    Field m_field;
    QString m_text;
    std::optional<QRegularExpression> m_pattern;
    std::optional<DeviceMap> m_devices;
    std::vector<std::optional<bool>> m_answers;
};

std::vector<Term> parse(const GraphModel& model, const QString& query)
{
    const QStringList fields{"op", "module", "dtype", "shape", "device", "file"};
    const QRegularExpression word("(?:(" + fields.join('|') +
                                  R"re():)?(?:/((?:\\.|[^/\\])+)/(?!\S)|"([^"]*)"?|(\[[^\]]*\]?|\S*)))re");
    std::vector<Term> terms;
    for (const QRegularExpressionMatch& match : word.globalMatch(query)) {
        const Field field = match.hasCaptured(1) ? static_cast<Field>(fields.indexOf(match.captured(1))) : Field::Any;
        const QString text = match.captured(2) + match.captured(3) + match.captured(4);
        if (!text.isEmpty())
            terms.emplace_back(model, field, text, match.hasCaptured(2));
    }
    return terms;
}

} // namespace

std::vector<NodeId> findNodes(const GraphModel& model, const QString& query, const std::stop_token& stop)
{
    std::vector<Term> terms = parse(model, query);
    std::vector<NodeId> hits;
    if (terms.empty())
        return hits;
    for (const NodeId node : model.graph.nodes()) {
        throwIfStopped(stop);
        if (std::all_of(terms.begin(), terms.end(), [node](Term& term) { return term.matches(node); }))
            hits.push_back(node);
    }
    return hits;
}

} // namespace fxlens
