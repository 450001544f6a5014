// How `view` carries shards from one shape to another. The two shapes fall into groups of neighbouring dimensions that
// have equally many elements. In a group, the input's dimensions are merged into one, which is then split into the
// output's. A shard of a merged dimension other than the first becomes strided; a split turns it back.

#include "core/torch/dtensor/rules/Operations.h"

#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/planner/Nesting.h"

namespace fxlens::dtensor {
namespace {

/// Dimensions from `begin` up to, but without, `end`.
struct DimRange {
    int begin = 0;
    int end = 0;
    [[nodiscard]] bool has(int dim) const { return dim >= begin && dim < end; }
};

struct Group {
    DimRange inputs;
    std::vector<int> outputs; ///< Without those of size 1 among several.

    [[nodiscard]] bool merges() const { return inputs.end - inputs.begin > 1; }
    [[nodiscard]] bool splits() const { return outputs.size() > 1; }
};

Shape withSizeInferred(Shape shape, std::int64_t elements)
{
    if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
        *unknown = 1;
        *unknown = elements / std::max<std::int64_t>(product(shape), 1);
    }
    if (product(shape) != elements)
        refuse("the new shape has another number of elements");
    return shape;
}

/// No size is 0. A dimension of size 1 is in no group unless it meets another or lies within one.
std::vector<Group> groupsOf(Sizes from, Sizes to)
{
    std::vector<Group> groups;
    int input = 0;
    int output = 0;
    while (input < std::ssize(from) && output < std::ssize(to)) {
        if ((from[input] == 1) != (to[output] == 1)) {
            ++(from[input] == 1 ? input : output);
            continue;
        }
        Group group{{input, input}, {output}};
        for (std::int64_t have = from[input++], want = to[output++]; have != want;) {
            if (have < want) {
                have *= from[input++];
                continue;
            }
            if (to[output] != 1)
                group.outputs.push_back(output);
            want *= to[output++];
        }
        group.inputs.end = input;
        groups.push_back(std::move(group));
    }
    return groups;
}

[[noreturn]] void refuseUneven(std::string_view action, std::int64_t size, std::int64_t ranks)
{
    refuse(concat("a view cannot ", action, " of size ", std::to_string(size), " that ", std::to_string(ranks),
                  " ranks do not share evenly"));
}

/// Works out the placements that one group wants of the input, and those that it gives the output.
class GroupView
{
public:
    GroupView(const Mesh& mesh, const Tensor& self, Sizes shape, const Group& group)
        : m_mesh(mesh)
        , m_self(self)
        , m_shape(shape)
        , m_group(group)
        , m_local(self.shape)
    {
    }

    void place(Placements& inputs, Placements& outputs)
    {
        if (m_group.merges())
            checkMerge();
        if (m_group.splits())
            checkSplit(inputs);
        for (int meshDim = 0; meshDim < std::ssize(inputs); ++meshDim) {
            const Placement& shard = inputs[meshDim];
            if (!shard.isSharded() || !m_group.inputs.has(shard.dim))
                continue;
            outputs[meshDim] = shard.isStrided() ? placeStrided(inputs, meshDim) : placePlain(inputs, meshDim);
            m_local[shard.dim] /= m_mesh.sizes[meshDim];
        }
    }

private:
    /// The ranks along the first mesh dimension that has a plain shard of `dim`, or 0.
    [[nodiscard]] std::int64_t firstCut(int dim) const
    {
        const auto found = std::ranges::find(m_self.placements, S(dim));
        return found == m_self.placements.end() ? 0 : m_mesh.sizes[found - m_self.placements.begin()];
    }

    /// The first dimension with a plain shard, or else the first.
    [[nodiscard]] int leadingDim() const
    {
        for (int dim = m_group.inputs.begin; dim < m_group.inputs.end; ++dim) {
            if (firstCut(dim) != 0)
                return dim;
        }
        return m_group.inputs.begin;
    }

    void checkMerge() const
    {
        for (int dim = m_group.inputs.begin; dim < m_group.inputs.end; ++dim) {
            const std::int64_t ranks = firstCut(dim);
            if (ranks != 0 && dim + 1 != m_group.inputs.end && m_self.shape[dim] % ranks != 0)
                refuseUneven("flatten a dimension", m_self.shape[dim], ranks);
            if (ranks == 0 && dim != leadingDim() && isDimSharded(m_self.placements, dim))
                refuse("a view cannot flatten a strided shard into an earlier dimension");
        }
    }

    /// Plain shards go to the first new dimension, and strided ones to the one that their split factor points at.
    void checkSplit(Placements& inputs) const
    {
        const std::int64_t first = m_shape[m_group.outputs[0]];
        if (const std::int64_t ranks = firstCut(leadingDim()); ranks != 0 && first % ranks != 0)
            refuseUneven("split off a dimension", first, ranks);

        std::vector<int> claimed;

        for (int meshDim = 0; meshDim < std::ssize(inputs); ++meshDim) {
            const Placement shard = m_self.placements[meshDim];
            if (!shard.isSharded() || !m_group.inputs.has(shard.dim))
                continue;
            if (shard.dim != m_group.inputs.begin) {
                if (shard.isStrided())
                    giveUp("reshaping a strided shard across the bounds of its dimension is not modelled");
                inputs[meshDim] = R;
                continue;
            }
            // DTensor overlooks a strided shard that comes after a plain one, and holds it to the first dimension.
            const bool isSeen =
                shard.isStrided() && std::count(inputs.begin(), inputs.begin() + meshDim, S(shard.dim)) == 0;
            const auto part = isSeen ? claimPart(m_self.placements, meshDim, claimed) : std::nullopt;
            const std::int64_t size = m_shape[part.value_or(m_group.outputs[0])];
            const bool isChecked =
                part ? *part != m_group.outputs.back() : !m_group.merges() || firstCut(shard.dim) == 0;
            if (isChecked && size % m_mesh.sizes[meshDim] != 0)
                refuseUneven("split off a dimension", size, m_mesh.sizes[meshDim]);
        }
    }

    /// The output dimension that has as many local elements before it as a strided shard has blocks, unless it is among
    /// the `claimed`, which it then joins.
    [[nodiscard]] std::optional<int> claimPart(PlacementSpan inputs, int meshDim, std::vector<int>& claimed) const
    {
        const Placement& shard = inputs[meshDim];
        const std::int64_t outerShards = shardCount(m_mesh, inputs.first(meshDim), shard.dim);
        std::int64_t before = 1;
        for (const int output : m_group.outputs) {
            if (before % outerShards == 0 && before / outerShards == shard.splitFactor &&
                std::ranges::count(claimed, output) == 0)
                return claimed.emplace_back(output);
            before *= m_shape[output];
        }
        return std::nullopt;
    }

    [[nodiscard]] Placement placePlain(PlacementSpan inputs, int meshDim) const
    {
        const int dim = inputs[meshDim].dim;
        if (std::ranges::count(m_claimed, m_group.outputs[0]) != 0)
            giveUp("splitting a plain shard within a strided one is not modelled");
        if (m_group.splits() || !m_group.merges())
            return S(m_group.outputs[0]);

        const DimRange inner{dim, m_group.inputs.end};
        const auto cutsInner = [&](const Placement& later) { return later.isSharded() && inner.has(later.dim); };
        if (m_local[dim] % m_mesh.sizes[meshDim] != 0 && std::ranges::any_of(inputs.subspan(meshDim + 1), cutsInner))
            refuseUneven("flatten a dimension", m_local[dim], m_mesh.sizes[meshDim]);
        if (dim == m_group.inputs.begin)
            return S(m_group.outputs[0]);

        const std::int64_t blocks = product(Sizes(m_local).first(dim).subspan(m_group.inputs.begin));
        if (blocks == 0)
            giveUp("flattening shards that are empty is not modelled");
        Placement strided = Placement::strided(m_group.outputs[0], blocks);
        strided.origin = statesOrder(m_self.placements) ? Placement::Origin::Plain : Placement::Origin::View;
        return strided;
    }

    [[nodiscard]] Placement placeStrided(PlacementSpan inputs, int meshDim)
    {
        Placement shard = inputs[meshDim];
        if (!m_group.splits()) {
            shard.dim = m_group.outputs[0];
            return shard;
        }
        if (const auto part = claimPart(inputs, meshDim, m_claimed))
            return S(*part);

        // It stays strided on the first dimension whose rows its pieces do not cut through.
        const std::int64_t size = m_self.shape[shard.dim];
        if (size % shard.splitFactor == 0 && size / shard.splitFactor % m_mesh.sizes[meshDim] == 0) {
            const std::int64_t piece = size / shard.splitFactor / m_mesh.sizes[meshDim] *
                                       product(Sizes(m_self.shape).first(m_group.inputs.end).subspan(shard.dim + 1));
            for (const int output : m_group.outputs) {
                shard.dim = output;
                if (std::ranges::count(m_claimed, output) == 0 &&
                    piece % product(m_shape.first(m_group.outputs.back() + 1).subspan(output + 1)) == 0)
                    return shard;
            }
        }
        refuse("a view cannot split a dimension across the blocks of its strided shard");
    }

    const Mesh& m_mesh;
    const Tensor& m_self;
    Sizes m_shape;
    const Group& m_group;
    std::vector<int> m_claimed; ///< The output dimensions that strided shards have gone to.
    Shape m_local;              ///< The input's shape, divided by the mesh dimensions so far.
};

} // namespace

Tensor view(Trace& trace, const Tensor& self, Shape shape)
{
    const std::int64_t elements = product(self.shape);
    shape = withSizeInferred(std::move(shape), elements);
    if (std::ranges::none_of(self.placements, &Placement::isSharded))
        return self.derived(std::move(shape), self.placements);
    if (elements == 0)
        giveUp("a view of a sharded tensor without elements is not modelled");

    const std::vector<Group> groups = groupsOf(self.shape, shape);
    Placements inputs = self.placements;
    Placements outputs = self.placements;
    for (Placement& placement : outputs) {
        if (!placement.isSharded())
            continue;
        if (std::ranges::none_of(groups, [&](const Group& group) { return group.inputs.has(placement.dim); }))
            refuse("a view cannot drop a dimension that is sharded");
        placement = R;
    }
    for (const Group& group : groups)
        GroupView(trace.mesh, self, shape, group).place(inputs, outputs);
    trace.move(self, inputs);
    return self.derived(std::move(shape), std::move(outputs));
}

Tensor reshape(Trace& trace, const Tensor& self, Shape shape)
{
    return view(trace, contiguous(trace, self), std::move(shape));
}

} // namespace fxlens::dtensor
