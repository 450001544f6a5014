#include "core/torch/ops/Rules.h"

#include "core/base/Text.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace fxlens::memory {
namespace {

constexpr std::string_view TableText =
#include "resources/rules/memory.json.inc"
    ;

/// One part of the table: a value of `Kind` for each operator that it lists.
template <typename Kind>
class Section
{
public:
    /// `words` are the keys, between spaces and in the order of `Kind`.
    Section(const nlohmann::json& lists, std::string_view words)
    {
        const std::vector<std::string_view> keys = split(words, ' ');
        for (std::size_t kind = 0; kind < keys.size(); ++kind) {
            for (const auto& name : lists.value(std::string(keys[kind]), nlohmann::json::array()))
                m_kinds[name.template get<std::string>()] = static_cast<Kind>(kind);
        }
    }

    [[nodiscard]] Kind find(std::string_view target, std::string_view name, Kind otherwise) const
    {
        const auto found = m_kinds.find(m_kinds.contains(target) ? target : name);
        return found == m_kinds.end() ? otherwise : found->second;
    }

private:
    std::map<std::string, Kind, std::less<>> m_kinds;
};

struct Table {
    nlohmann::json json = nlohmann::json::parse(TableText);
    Section<Sharing> sharing{json.at("sharing"),
                             "never always each_operand if_viewable if_contiguous if_unconverted if_not_training "
                             "if_same_count if_basic_index if_real holds_unreduced copies_storage unknown"};
    Section<StrideRule> strides{
        json.at("strides"),
        "contiguous permute transpose transpose_last reverse move expand slice select keeps_order keeps_channels_last"};
    Section<FlopRule> flops{
        json.at("flops"),
        "none unknown product added_product vector added_vector added_outer matmul einsum tensordot convolution "
        "plain_convolution transposed_convolution convolution_backward attention attention_backward "
        "flex_attention_backward kernel_attention kernel_attention_backward recurrent"};
    Section<TrafficRule> traffic{json.at("traffic"), "all none skips_first gathers scatters"};
    Section<Companions> companions{
        json.at("companions"),
        "none indices mask twin scalar layer_statistics group_statistics batch_statistics attention"};
    Section<Sparsity> sparsity{json.at("sparsity"), "none gives takes takes_second keeps"};
    std::set<std::string, std::less<>> productWords = json.at("product_words");
    Section<bool> noTensor{json, "none no_tensor"};
    TrainingNames names{json.at("names").at("incoming_gradient"), json.at("names").at("forward_input"),
                        json.at("names").at("backward_operator")};
};

const Table& table()
{
    static const Table instance;
    return instance;
}

/// What the schema says, for an operator that the table does not list.
Sharing declaredSharing(const Operator& op)
{
    const bool writes = writesFirst(op);
    const auto takesList = [](const FunctionSchema& schema) {
        return !schema.parameters.empty() && schema.parameters[0].type == Parameter::Type::Tensors;
    };
    if (writes && (op.has(Trait::Collective) || std::ranges::any_of(op.schemas, takesList)))
        return Sharing::EachOperand;
    if (!op.schemas.empty() && op.schemas[0].key.starts_with("F.")) // whose `unfold` is not the view of that name
        return writes ? Sharing::Always : Sharing::Never;
    const auto givesView = [](const FunctionSchema& schema) {
        return !schema.results.empty() && schema.results[0].aliasSet != 0 && !schema.parameters.empty() &&
               schema.results[0].aliasSet == schema.parameters[0].aliasSet;
    };
    const bool declaresView = !op.schemas.empty() && std::ranges::all_of(op.schemas, givesView);
    return writes || op.has(Trait::View) || declaresView ? Sharing::Always : Sharing::Never;
}

/// PyTorch's names are regular enough to tell a product, also one that a later version adds.
bool namesProduct(std::string_view name)
{
    return std::ranges::any_of(split(name, '_'),
                               [](std::string_view word) { return table().productWords.contains(word); });
}

Rule ruleFor(std::string_view target, const Operator& op)
{
    // Another library may use one of PyTorch's names for something else.
    const bool known = op.traits != 0;
    const std::string_view name = known ? std::string_view(op.name) : "";
    Rule rule{.sharing = table().sharing.find(target, name, declaredSharing(op)),
              .strides = table().strides.find(
                  target, name, op.has(Trait::Pointwise) ? StrideRule::KeepsOrder : StrideRule::Contiguous),
              .traffic = table().traffic.find(target, name, TrafficRule::All),
              .companions = table().companions.find(target, name, Companions::None),
              .sparsity = table().sparsity.find(
                  target, target.starts_with("torch._C.") ? std::string_view(op.name) : name, Sparsity::None),
              .givesNoTensor =
                  table().noTensor.find(target, name, op.has(Trait::ReadsValues) || op.has(Trait::ChecksMetadata))};
    const bool computesNone = (known && !namesProduct(name)) || rule.givesNoTensor;
    rule.flops =
        table().flops.find(target, name.substr(0, name.size() - (op.has(Trait::InPlace) && name.ends_with('_'))),
                           computesNone ? FlopRule::None : FlopRule::Unknown);
    return rule;
}

} // namespace

Rules::Rules(const Graph& graph, const Operators& operators)
    : m_rules{Rule{}, Rule{.flops = FlopRule::Unknown}}
{
    constexpr std::uint32_t NoCall = 0;
    constexpr std::uint32_t ModuleCall = 1;
    Column<StringId, std::uint32_t> byTarget(graph.stringCount(), NoCall);
    m_indices.reserve(graph.nodeCount());
    for (const NodeId node : graph.nodes()) {
        if (!isCall(graph.op(node)) || graph.op(node) == Op::CallModule) {
            m_indices.add(isCall(graph.op(node)) ? ModuleCall : NoCall);
            continue;
        }
        std::uint32_t& index = byTarget[graph.targetId(node)];
        if (index == NoCall) {
            index = static_cast<std::uint32_t>(m_rules.size());
            m_rules.push_back(ruleFor(graph.target(node), operators[node]));
        }
        m_indices.add(index);
    }
}

bool writesFirst(const Operator& op)
{
    return op.has(Trait::InPlace) || (op.has(Trait::Collective) && op.name.ends_with('_'));
}

const TrainingNames& trainingNames()
{
    return table().names;
}

} // namespace fxlens::memory
