#include "core/torch/dtensor/rules/Strategies.h"

#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/planner/Costs.h"
#include "core/torch/dtensor/planner/Planner.h"

#include <algorithm>
#include <cmath>

namespace fxlens::dtensor {
namespace {

/// Combinations times inputs.
constexpr std::size_t MaxWork = 4'000'000;
/// Costs that differ by less are a tie.
constexpr double Tolerance = 1e-9;

/// Adds with compensation for rounding, as Python's `sum` does. The last bit decides between equal candidates.
class Sum
{
public:
    void add(double term)
    {
        const double total = m_total + term;
        if (std::isfinite(total))
            m_lost += m_total >= term ? (m_total - total) + term : (term - total) + m_total;
        m_total = total;
    }
    [[nodiscard]] double value() const { return m_total + m_lost; }

private:
    double m_total = 0;
    double m_lost = 0;
};

} // namespace

/// Goes through the combinations of ways in DTensor's order, in which the last mesh dimension varies fastest.
class Strategies::Search
{
public:
    explicit Search(const Strategies& strategies)
        : m_list(strategies)
        , m_mesh(strategies.m_trace.mesh)
        , m_amongStrided(std::ranges::any_of(strategies.m_shardKinds, &Placement::isStrided))
        , m_options(m_mesh.dimensions())
        , m_current(m_mesh.dimensions())
    {
    }

    std::vector<Placements> run()
    {
        // Strided shards are dear to plan for and free to gather, so it pays to look for a free move first.
        if (!search(Pass::Staying) && !(m_amongStrided && search(Pass::Free)) && !search(Pass::Affordable) &&
            !search(Pass::Any))
            refuse(m_list.m_inPlace ? "an in-place operator cannot change the placements of the tensor that it writes"
                                    : "no strategy fits the placements of the inputs");

        Trace& trace = m_list.m_trace;
        trace.outcome.tie |= m_tie;
        m_current = m_best;
        for (std::size_t input = 0; input < m_planners.size(); ++input) {
            const Placements& to = gather(&Strategy::inputs, input);
            if (to != m_list.m_inputs[input].placements)
                trace.record(m_list.m_inputs[input], to, m_planners[input].plan(to));
        }
        std::vector<Placements> outputs;
        for (std::size_t output = 0; output < m_list.m_outputs; ++output)
            outputs.push_back(gather(&Strategy::outputs, output));
        return outputs;
    }

private:
    /// Which combinations are looked at: those that move nothing, those that cost nothing, those of finite cost, or
    /// all.
    enum class Pass : std::uint8_t { Staying, Free, Affordable, Any };

    /// A way on one mesh dimension.
    struct Option {
        const Strategy* way = nullptr;
        double leastCost = 0;
        std::vector<std::size_t> offsets; ///< For each input, its share of an index into `m_costs`.
    };

    static constexpr double Unpriced = -1;
    static constexpr double Unfit = -2;

    bool search(Pass pass)
    {
        m_pass = pass;
        m_planners.clear();
        for (const Tensor& input : m_list.m_inputs) {
            if (pass != Pass::Staying)
                m_planners.emplace_back(m_mesh, input.shape, input.elementBytes(), input.placements);
        }
        std::size_t work = m_list.m_inputs.size();
        for (std::size_t meshDim = 0; meshDim < m_options.size(); ++meshDim) {
            listOptions(meshDim);
            work *= m_options[meshDim].size();
            if (work > MaxWork)
                giveUp("the mesh has too many dimensions to try every strategy");
        }
        if (work == 0)
            return false;
        if (pass != Pass::Staying)
            indexCosts();
        visit(0, 0);
        return !m_best.empty();
    }

    [[nodiscard]] bool isWanted(double cost) const
    {
        return m_pass == Pass::Any || (m_pass == Pass::Affordable ? cost != Infinite : cost == 0);
    }

    void listOptions(std::size_t meshDim)
    {
        const Tensors& inputs = m_list.m_inputs;

        const Placement& first = inputs[0].placements[meshDim];
        m_options[meshDim].clear();
        for (const Strategy& way : m_list.m_ways) {
            bool fits = !m_list.m_inPlace || (way.inputs[0] == first && way.outputs[0] == first);
            double leastCost = 0;
            for (std::size_t input = 0; fits && input < inputs.size(); ++input) {
                if (m_pass == Pass::Staying)
                    fits = way.inputs[input] == inputs[input].placements[meshDim];
                else if (m_pass != Pass::Any)
                    leastCost +=
                        m_planners[input].leastCost(static_cast<int>(meshDim), way.inputs[input], m_amongStrided);
            }
            if (fits && isWanted(leastCost))
                m_options[meshDim].push_back({&way, leastCost});
        }
    }

    /// Many combinations want an input in the same place, so each input has a table of costs by its placements.
    void indexCosts()
    {
        m_costs.clear();
        for (std::size_t input = 0; input < m_list.m_inputs.size(); ++input) {
            std::size_t stride = 1;
            for (std::vector<Option>& options : m_options) {
                Placements seen;
                for (Option& option : options) {
                    const std::size_t index = std::ranges::find(seen, option.way->inputs[input]) - seen.begin();
                    if (index == seen.size())
                        seen.push_back(option.way->inputs[input]);
                    option.offsets.push_back(index * stride);
                }
                stride *= seen.size();
            }
            m_costs.emplace_back(stride, Unpriced);
        }
    }

    // Recurses over the dimensions of the mesh.
    void visit(std::size_t meshDim, double leastCost)
    {
        if (meshDim == m_options.size()) {
            weigh();
            return;
        }
        for (const Option& option : m_options[meshDim]) {
            m_current[meshDim] = &option;
            if (leastCost + option.leastCost <= m_bestCost * (1 + Tolerance))
                visit(meshDim + 1, leastCost + option.leastCost);
        }
    }

    void weigh()
    {
        Sum sum;
        for (std::size_t input = 0; input < m_list.m_inputs.size(); ++input) {
            const double cost = costOf(input);
            sum.add(cost);
            if (cost == Unfit || sum.value() > m_bestCost + Tolerance)
                return;
        }
        const double cost = sum.value();
        if (!isWanted(cost))
            return;
        for (std::size_t output = 0; output < m_list.m_outputs; ++output) {
            if (mixesPartials(gather(&Strategy::outputs, output)))
                return;
        }

        m_tie = !m_best.empty() && cost >= m_bestCost - Tolerance;
        if (m_best.empty() || cost < m_bestCost || m_pass == Pass::Staying) {
            m_best = m_current;
            m_bestCost = cost;
        }
    }

    double costOf(std::size_t input)
    {
        if (m_pass == Pass::Staying)
            return fits(input, gather(&Strategy::inputs, input)) ? 0 : Unfit;
        std::size_t index = 0;
        for (const Option* option : m_current)
            index += option->offsets[input];
        double& cost = m_costs[input][index];
        if (cost == Unpriced) {
            const Placements& to = gather(&Strategy::inputs, input);
            cost = fits(input, to) ? m_planners[input].cost(to, m_pass == Pass::Free) : Unfit;
        }
        return cost;
    }

    [[nodiscard]] bool fits(std::size_t input, const Placements& to) const
    {
        const Tensor& tensor = m_list.m_inputs[input];
        if (mixesPartials(to) || (m_list.m_accepts && input == m_list.m_checkedInput && !m_list.m_accepts(to)))
            return false;
        return (m_list.m_allowSmall && to == tensor.placements) || isShardable(tensor.shape, m_mesh, to);
    }

    /// The placements of one input or output in the current combination. They last until the next call.
    const Placements& gather(Placements Strategy::*side, std::size_t index)
    {
        m_gathered.clear();
        for (const Option* option : m_current)
            m_gathered.push_back((option->way->*side)[index]);
        return m_gathered;
    }

    const Strategies& m_list;
    const Mesh& m_mesh;
    bool m_amongStrided;
    Pass m_pass = Pass::Staying;
    std::vector<Planner> m_planners;
    std::vector<std::vector<Option>> m_options;
    std::vector<std::vector<double>> m_costs;
    std::vector<const Option*> m_current;
    std::vector<const Option*> m_best;
    double m_bestCost = Infinite;
    bool m_tie = false;
    Placements m_gathered;
};

std::vector<Placements> Strategies::choose()
{
    return Search(*this).run();
}

} // namespace fxlens::dtensor
