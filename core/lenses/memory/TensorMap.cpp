#include "core/lenses/memory/TensorMap.h"

#include "core/graph/Limits.h"
#include "core/lenses/devices/DeviceMap.h"

#include <algorithm>

namespace fxlens::memory {
namespace {

using Kind = Argument::Kind;

/// PyTorch's kernels take no more dimensions than this, and layouts are not followed past it.
constexpr std::size_t MaxRank = 64;

bool isTrue(Argument argument)
{
    return argument.is(Kind::Bool) && argument.boolean();
}

/// Values for the symbols at which no two sizes are equal by chance, none is 1, and common divisions come out even.
std::vector<std::optional<std::int64_t>> standIns(const SymbolTable& symbols)
{
    constexpr std::int64_t Primes[] = {11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
    std::vector<std::optional<std::int64_t>> values;
    for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol)
        values.emplace_back(24 * Primes[symbol % std::size(Primes)]);
    return values;
}

} // namespace

class TensorMap::Builder : Context
{
public:
    Builder(const Context& context, Sizes& sizes, TensorMap& map)
        : Context(context)
        , m_sizes(sizes)
        , m_map(map)
        , m_tensors(map.m_tensors)
        , m_takenApart(graph.nodeCount(), false)
        , m_byAttribute(graph.stringCount())
    {
        for (const NodeId node : graph.nodes()) {
            for (const ValueId value : graph.outputs(node))
                enterTerms(graph.value(value));
            m_describesInputs |= graph.op(node) == Op::Placeholder && graph.output(node);
            const auto isItem = [&](NodeId user) { return rules[user].sharing == Sharing::IfBasicIndex; };
            if (graph.outputs(node).size() > 1 && std::ranges::none_of(graph.users(node), isItem))
                m_takenApart[node] = true;
            graph.forEachLeaf(node, [&](Argument leaf) {
                if (leaf.node().valid() && leaf.output() > 0)
                    m_takenApart[leaf.node()] = true;
            });
        }
        m_terms = sizes.evaluate(standIns(sizes.symbols()));
    }

    void add(NodeId node)
    {
        findOperands(node);
        if (const auto position = itemPosition(node); position && isTuple(graph.args(node)[0].node()))
            addItem(node, *position);
        else if (graph.op(node) != Op::Output)
            addResults(node);
        m_map.m_firsts.push_back(m_tensors.size());
    }

private:
    void enterTerms(const Value& value)
    {
        const std::size_t known = m_sizes.ids().last;
        if (m_sizes.size(&value).index < known || !value.stride)
            return;
        for (const Extent& stride : *value.stride)
            m_sizes.term(stride);
    }

    /// Empty for a node that comes later in the file.
    [[nodiscard]] IdRange<TensorId> resultsSoFar(NodeId node) const
    {
        return node.valid() && node.index + 1 < m_map.m_firsts.size() ? m_map.results(node) : IdRange<TensorId>{};
    }

    [[nodiscard]] TensorId resultAt(NodeId node, std::size_t position) const
    {
        const auto [first, last] = resultsSoFar(node);
        const auto results = std::span(m_tensors).subspan(first, last - first);
        const auto found = std::ranges::lower_bound(results, position, {}, &Tensor::position);
        return found != results.end() && found->position == position ? TensorId(&*found - m_tensors.data())
                                                                     : TensorId();
    }

    void findOperands(NodeId node)
    {
        const auto use = [&](NodeId producer, std::size_t position) {
            const auto results = resultsSoFar(producer);
            if (results.first == results.last)
                return;
            const TensorId tensor = m_takenApart[producer] ? resultAt(producer, position) : TensorId(results.first);
            if (!tensor.valid())
                return;
            m_map.m_operands.append(tensor);
            m_tensors[tensor].lastUse = std::max(m_tensors[tensor].lastUse, node);
        };
        bool named = false;
        graph.forEachLeaf(node, [&](Argument leaf) {
            named |= leaf.node().valid();
            use(leaf.node(), leaf.output());
        });
        for (const NodeId input : named ? std::span<const NodeId>() : graph.inputs(node))
            use(input, 0);
        m_map.m_operands.endRow();
    }

    /// The index of a `getitem` that takes one numbered item from a node.
    [[nodiscard]] std::optional<std::uint32_t> itemPosition(NodeId node) const
    {
        const auto args = graph.args(node);
        if (rules[node].sharing != Sharing::IfBasicIndex || args.size() != 2 || !args[0].node().valid() ||
            !args[1].is(Kind::Integer) || m_takenApart[args[0].node()])
            return std::nullopt;
        const auto count = static_cast<std::int64_t>(graph.outputs(args[0].node()).size());
        const std::int64_t index = args[1].integer() + (args[1].integer() < 0 ? count : 0);
        return index >= 0 && index < std::int64_t{limits::Items} ? std::optional<std::uint32_t>(index) : std::nullopt;
    }

    /// The described items of a call that is not described itself, by position.
    [[nodiscard]] std::map<std::uint32_t, const Value*> itemsOf(NodeId node) const
    {
        std::map<std::uint32_t, const Value*> items;
        for (const NodeId user : graph.users(node)) {
            if (const auto position = itemPosition(user); position && graph.output(user))
                items.emplace(*position, graph.output(user));
        }
        return items;
    }

    [[nodiscard]] bool isTuple(NodeId node) const
    {
        return graph.outputs(node).size() > 1 || std::ranges::binary_search(m_printedTuples, node);
    }

    /// An item that is not described, of a tuple whose others are, is None or a tuple of its own.
    void addItem(NodeId node, std::uint32_t position)
    {
        if (const TensorId element = resultAt(graph.args(node)[0].node(), position); element.valid()) {
            const Tensor& tensor = m_tensors[element];
            push({node, 0, tensor.value, element, tensor.storage, node, tensor.layout});
        } else if (graph.outputs(node).size() > 1 || (!graph.output(node) && !itemsOf(node).empty())) {
            addResults(node, false);
        } else if (graph.output(node) && graph.output(node)->isTensor()) {
            addTensor(node, 0, graph.output(node), false);
        }
    }

    void addResults(NodeId node, bool mayShare = true)
    {
        const auto outputs = graph.outputs(node);
        for (std::uint32_t position = 0; position < outputs.size(); ++position) {
            const Value& value = graph.value(outputs[position]);
            if (value.isTensor())
                addTensor(node, position, &value, mayShare);
            else if (outputs.size() == 1 && value.sym.empty())
                addUndescribed(node);
        }
        if (!outputs.empty())
            return;
        auto items = itemsOf(node);
        if (items.empty())
            return addUndescribed(node);
        if (rules[node].companions != Companions::None)
            addCompanions(node, items);
        m_printedTuples.push_back(node);
        for (const auto& [position, value] : items) {
            if (value->isTensor())
                addTensor(node, position, value, mayShare);
        }
    }

    /// Fills in the items that follow from one that the file describes.
    void addCompanions(NodeId node, std::map<std::uint32_t, const Value*>& items)
    {
        const Companions rule = rules[node].companions;
        const bool statistics = rule == Companions::LayerStatistics || rule == Companions::GroupStatistics;
        const auto [position, known] = *items.begin();
        if (!known->shape || position > (statistics ? 0 : 1))
            return;
        Value value{
            .dtype = known->dtype, .shape = known->shape, .device = known->device, .placements = known->placements};
        Extents& shape = *value.shape;
        if (position == 1) {
            const auto operands = m_map.operands(node);
            const Value* operand = operands.empty() ? nullptr : m_tensors[operands[0]].value;
            value.dtype = operand ? operand->dtype : "";
        } else if (rule == Companions::Indices || rule == Companions::Mask) {
            value.dtype = rule == Companions::Indices ? "int64" : "bool";
        } else if (rule == Companions::LayerStatistics) {
            shape.resize(shape.size() -
                         std::min(shape.size(), graph.items(graph.argument(node, "normalized_shape", 1)).size()));
            if (value.dtype.ends_with("16") && devices.onAccelerator(node))
                value.dtype = "float32";
        } else if (rule == Companions::GroupStatistics) {
            const Argument groups = graph.argument(node, "group", 6);
            shape.resize(2);
            shape[1].emplace<std::int64_t>(groups.is(Kind::Integer) ? groups.integer() : Unknown);
        }
        const Value* kept = &m_map.m_companions.emplace_back(std::move(value));
        items.emplace(1 - position, kept);
        if (statistics)
            items.emplace(2, kept);
    }

    void addUndescribed(NodeId node)
    {
        const auto operands = m_map.operands(node);
        const Operator& op = operators[node];
        const Rule& rule = rules[node];
        const bool onScalars = operands.empty() && !graph.inputs(node).empty() &&
                               (op.has(Trait::Pointwise) || op.has(Trait::NoTensorWork));
        if (rule.givesNoTensor || onScalars || namesGraph[node] ||
            (graph.op(node) == Op::Placeholder && isNeverData(node)))
            return;
        if (rule.sharing == Sharing::EachOperand) {
            for (std::uint32_t position = 0; position < operands.size(); ++position)
                addTensor(node, position, m_tensors[operands[position]].value, true);
        } else {
            addTensor(node, 0, op.has(Trait::InPlace) && !operands.empty() ? m_tensors[operands[0]].value : nullptr,
                      true);
        }
    }

    /// A file that describes its tensor inputs leaves out objects such as a device mesh. They are only passed on, or
    /// tell a view how to look at another tensor.
    [[nodiscard]] bool isNeverData(NodeId input) const
    {
        return m_describesInputs && std::ranges::all_of(graph.users(input), [&](NodeId user) {
                   return graph.op(user) == Op::Output ||
                          (rules[user].sharing == Sharing::Always && !operators[user].has(Trait::InPlace) &&
                           firstOperand(graph, user) != input);
               });
    }

    void addTensor(NodeId node, std::uint32_t position, const Value* value, bool mayShare)
    {
        const TensorId self(m_tensors.size());
        const auto operands = m_map.operands(node);
        const bool byPlace = rules[node].sharing == Sharing::EachOperand && position < operands.size();
        const TensorId operand = operands.empty() ? TensorId() : operands[byPlace ? position : 0];
        Tensor tensor{node, position, value, self, m_sizes.size(value), node};

        if (graph.op(node) == Op::GetAttr && graph.outputs(node).size() == 1 && !graph.target(node).empty()) {
            TensorId& first = m_byAttribute[graph.targetId(node)];
            tensor.base = first = first.valid() ? first : self;
        } else if (const TensorId out = resultAt(graph.argument(node, "out").node(), 0); out.valid()) {
            tensor.base = out;
        } else if (mayShare && operand.valid() && shares(node, operand, value)) {
            // A list that is unpacked has its own results, one for each of this node's.
            const TensorId element = operators[node].has(Trait::NoTensorWork) && position > 0 && !byPlace
                                         ? resultAt(m_tensors[operand].node, position)
                                         : TensorId();
            tensor.base = element.valid() ? element : operand;
        }
        const Layout* from = operand.valid() ? m_map.layout(operand) : nullptr;
        if (tensor.base != self)
            tensor.storage = m_tensors[tensor.base].storage;
        else if (rules[node].sharing == Sharing::CopiesStorage && from && !isBroadcast(*from))
            tensor.storage = m_tensors[operand].storage;
        tensor.layout = layoutFor(tensor, tensor.base != self);
        push(tensor);
    }

    /// What is used whole lives until its last user.
    void push(Tensor tensor)
    {
        if (const auto users = graph.users(tensor.node); !users.empty() && !m_takenApart[tensor.node])
            tensor.lastUse = std::max(tensor.node, users.back());
        m_tensors.add(tensor);
    }

    bool shares(NodeId node, TensorId operand, const Value* result)
    {
        const Rule& rule = rules[node];
        if (rule.inplacePosition != SIZE_MAX && isTrue(graph.argument(node, "inplace", rule.inplacePosition)))
            return true;
        const Layout* layout = m_map.layout(operand);
        const Value* source = m_tensors[operand].value;
        const auto sizes = result ? numbers(result->shape) : std::nullopt;
        const bool guesses = !layout || !source || !source->stride;
        switch (rule.sharing) {
        case Sharing::Never:
        case Sharing::CopiesStorage:
            return false;
        case Sharing::Always:
        case Sharing::EachOperand:
            return true;
        case Sharing::IfViewable:
            m_map.m_guessCount += guesses;
            return result && (!layout || !sizes || viewed(*layout, *sizes));
        case Sharing::IfContiguous:
            m_map.m_guessCount += guesses;
            return layout && hasFormat(node, *layout);
        case Sharing::IfUnconverted:
            return source && result && isUnconverted(node, operand, *result);
        case Sharing::IfNotTraining:
            return isIdleDropout(node);
        case Sharing::IfSameCount:
            return m_map.operands(node).size() == 1 && layout && sizes && countOf(layout->sizes) == countOf(*sizes);
        case Sharing::IfBasicIndex:
            return isBasicIndex(node, source, result);
        }
        return false;
    }

    [[nodiscard]] static double countOf(const Numbers& sizes)
    {
        double count = 1;
        for (const std::int64_t size : sizes)
            count *= static_cast<double>(size);
        return count;
    }

    [[nodiscard]] bool hasFormat(NodeId node, const Layout& layout) const
    {
        return sameLayout(layout, layoutInFormat(graph, node, layout.sizes));
    }

    bool isUnconverted(NodeId node, TensorId operand, const Value& result)
    {
        const Tensor& source = m_tensors[operand];
        // Whichever overload it is, `copy` is the second truth value among the positional arguments.
        int flags = 0;
        for (const Argument argument : graph.args(node)) {
            if (argument.is(Kind::Bool) && ++flags == 2 && argument.boolean())
                return false;
        }
        const Layout* layout = m_map.layout(operand);
        if (isTrue(graph.argument(node, "copy")) || source.value->dtype != result.dtype ||
            source.value->placements != result.placements ||
            (namesFormat(graph, node) && layout &&
             !hasFormat(node, layoutOfNew(graph, source.node, StrideRule::KeepsChannelsLast, layout, layout->sizes))))
            return false;
        const std::string_view from = devices.deviceOf(source.node);
        const std::string_view to = devices.deviceOf(node);
        m_map.m_guessCount += from.empty() != to.empty();
        return from == to || from.empty() || to.empty();
    }

    [[nodiscard]] bool isIdleDropout(NodeId node) const
    {
        const Argument probability = graph.argument(node, "p", 1);
        const auto isFalse = [](Argument argument) { return argument.is(Kind::Bool) && !argument.boolean(); };
        return isFalse(graph.argument(node, "train", 2)) || isFalse(graph.argument(node, "training")) ||
               (probability.is(Kind::Real) && probability.real() == 0) ||
               (probability.is(Kind::Integer) && probability.integer() == 0);
    }

    [[nodiscard]] bool isBasicIndex(NodeId node, const Value* source, const Value* result) const
    {
        for (const TensorId index : m_map.operands(node).subspan(1)) {
            const Value* value = m_tensors[index].value;
            if (!value || !value->shape || !value->shape->empty() || value->dtype == "bool")
                return false;
        }
        const Argument index = graph.argument(node, "index", 1);
        const auto items = index.is(Kind::List) ? graph.items(index) : std::span<const Argument>();
        if (std::ranges::any_of(items, [](Argument item) { return item.is(Kind::List); }))
            return false;
        // `x[0, 1]` drops dimensions and `x[[0, 1]]` does not, and both are read as lists.
        const bool allNumbers =
            !items.empty() && std::ranges::all_of(items, [](Argument item) { return item.is(Kind::Integer); });
        return !allNumbers || !source || !result || !source->shape || !result->shape ||
               result->shape->size() < source->shape->size();
    }

    [[nodiscard]] std::optional<Numbers> numbers(const std::optional<Extents>& extents) const
    {
        if (!extents || extents->size() > MaxRank)
            return std::nullopt;
        Numbers values;
        for (const Extent& extent : *extents) {
            const auto* number = std::get_if<std::int64_t>(&extent);
            const TermId term = number ? TermId() : m_sizes.term(extent);
            if (values.emplace_back(number ? *number : term.index < m_terms.size() ? m_terms[term] : Unknown) < 0)
                return std::nullopt;
        }
        return values;
    }

    std::uint32_t layoutFor(const Tensor& tensor, bool isView)
    {
        if (!tensor.value)
            return 0;
        if (tensor.value->stride) {
            const auto [entry, isNew] = m_printedLayouts.try_emplace(tensor.value, 0);
            if (isNew) {
                const auto sizes = numbers(tensor.value->shape);
                const auto strides = numbers(tensor.value->stride);
                if (sizes && strides && sizes->size() == strides->size())
                    entry->second = keep(Layout{*sizes, *strides});
            }
            return entry->second;
        }
        const auto sizes = numbers(tensor.value->shape);
        const StrideRule rule = rules[tensor.node].strides;
        if (!sizes || (isView && !m_map.layout(tensor.base)))
            return 0;
        if (isView)
            return keep(layoutOfView(graph, tensor.node, rule, *m_map.layout(tensor.base), *sizes));
        return keep(layoutOfNew(graph, tensor.node, rule, leadingOperand(tensor.node, *sizes), *sizes));
    }

    /// The operand whose order in memory a new result takes: the first that is not broadcast, or else the first.
    [[nodiscard]] const Layout* leadingOperand(NodeId node, const Numbers& sizes) const
    {
        const auto all = m_map.operands(node);
        const auto operands =
            all.first(std::min<std::size_t>(all.size(), operators[node].has(Trait::Pointwise) ? 3 : 1));
        for (const TensorId operand : operands) {
            if (const Layout* layout = m_map.layout(operand); layout && layout->sizes == sizes && !isBroadcast(*layout))
                return layout;
        }
        return operands.empty() ? nullptr : m_map.layout(operands[0]);
    }

    std::uint32_t keep(std::optional<Layout> layout)
    {
        if (!layout)
            return 0;
        m_map.m_layouts.push_back(std::move(*layout));
        return static_cast<std::uint32_t>(m_map.m_layouts.size() - 1);
    }

    Sizes& m_sizes;
    TensorMap& m_map;
    Column<TensorId, Tensor>& m_tensors;
    TermValues m_terms;
    bool m_describesInputs = false;
    /// Nodes whose users name single results, as in ONNX, instead of taking them from a tuple.
    Column<NodeId, bool> m_takenApart;
    std::vector<NodeId> m_printedTuples; ///< In rising order.
    Column<StringId, TensorId> m_byAttribute;
    std::unordered_map<const Value*, std::uint32_t> m_printedLayouts;
};

TensorMap::TensorMap(const Context& context, Sizes& sizes)
{
    Builder builder(context, sizes, *this);
    for (const NodeId node : context.graph.nodes())
        builder.add(node);
}

const Layout* TensorMap::layout(TensorId tensor) const
{
    return m_tensors[tensor].layout == 0 ? nullptr : &m_layouts[m_tensors[tensor].layout];
}

} // namespace fxlens::memory
