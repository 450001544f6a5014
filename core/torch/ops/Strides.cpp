#include "core/torch/ops/Strides.h"

#include "core/base/Text.h"

#include <algorithm>
#include <numeric>

namespace fxlens::memory {
namespace {

using Order = std::vector<std::size_t>;

/// Stops at the largest number instead of overflowing.
std::int64_t times(std::int64_t a, std::int64_t b)
{
    return __builtin_mul_overflow(a, b, &a) ? INT64_MAX : a;
}

Order identity(std::size_t rank)
{
    Order order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

Order channelsLast(std::size_t rank)
{
    Order order = identity(rank);
    if (rank > 2)
        std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
}

/// `order` lists the dimensions from the outermost in memory to the innermost.
Layout dense(Numbers sizes, const Order& order)
{
    Numbers strides(sizes.size());
    std::int64_t stride = 1;
    for (std::size_t at = order.size(); at-- > 0;) {
        strides[order[at]] = stride;
        stride = times(stride, std::max<std::int64_t>(sizes[order[at]], 1));
    }
    return {std::move(sizes), std::move(strides)};
}

/// Dimensions that are broadcast or of size 1 say nothing about the order, and stay where they are.
Order orderInMemory(const Layout& layout)
{
    Order order = identity(layout.sizes.size());
    Order places;
    for (const std::size_t dimension : order) {
        if (layout.sizes[dimension] > 1 && layout.strides[dimension] > 0)
            places.push_back(dimension);
    }
    Order sorted = places;
    std::ranges::stable_sort(sorted,
                             [&](std::size_t a, std::size_t b) { return layout.strides[a] > layout.strides[b]; });
    for (std::size_t at = 0; at < places.size(); ++at)
        order[places[at]] = sorted[at];
    return order;
}

std::string_view formatName(const Call& call)
{
    return call.graph.string(call["memory_format"]);
}

std::optional<std::size_t> dimensionIn(Argument argument, std::size_t rank)
{
    const auto count = static_cast<std::int64_t>(rank);
    if (!argument.is(Argument::Kind::Integer) || argument.integer() < -count || argument.integer() >= count)
        return std::nullopt;
    return static_cast<std::size_t>((argument.integer() + count) % count);
}

/// For each dimension of the result, the operand's that it is. Empty if the arguments do not tell.
Order permutation(const Call& call, StrideRule rule, std::size_t rank)
{
    Order order = identity(rank);
    if (rule == StrideRule::TransposeLast) {
        if (rank >= 2)
            std::swap(order[rank - 2], order[rank - 1]);
    } else if (rule == StrideRule::Reverse) {
        std::ranges::reverse(order);
    } else if (rule == StrideRule::Permute) {
        order.clear();
        for (const Argument dimension : call.list("dims"))
            order.push_back(dimensionIn(dimension, rank).value_or(rank));
    } else {
        const auto first = dimensionIn(call["dim0|axis0|source"], rank);
        const auto second = dimensionIn(call["dim1|axis1|destination"], rank);
        if (!first || !second)
            return {};
        if (rule == StrideRule::Transpose) {
            std::swap(order[*first], order[*second]);
        } else {
            order.erase(order.begin() + static_cast<std::ptrdiff_t>(*first));
            order.insert(order.begin() + static_cast<std::ptrdiff_t>(*second), *first);
        }
    }
    return std::ranges::is_permutation(order, identity(rank)) ? order : Order();
}

/// The strides of the result, of any length if they cannot be told.
Numbers stridesOfView(const Call& call, StrideRule rule, const Layout& base, const Numbers& sizes)
{
    const std::size_t rank = base.sizes.size();
    const auto dimension = [&] { return dimensionIn(call.has("dim") ? call["dim"] : Argument::ofInteger(0), rank); };
    Numbers strides = base.strides;
    switch (rule) {
    case StrideRule::Permute:
    case StrideRule::Transpose:
    case StrideRule::TransposeLast:
    case StrideRule::Reverse:
    case StrideRule::Move:
        strides.clear();
        for (const std::size_t from : permutation(call, rule, rank))
            strides.push_back(base.strides[from]);
        return strides;
    case StrideRule::Expand:
        strides.assign(sizes.size(), 0);
        for (std::size_t back = 1; back <= std::min(rank, sizes.size()); ++back)
            strides[sizes.size() - back] = base.sizes[rank - back] == 1 ? 0 : base.strides[rank - back];
        return strides;
    case StrideRule::Slice:
        if (const Argument step = call["step"]; dimension() && step.is(Argument::Kind::Integer))
            strides[*dimension()] = times(strides[*dimension()], std::max<std::int64_t>(step.integer(), 1));
        return strides;
    case StrideRule::Select:
        if (dimension())
            strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(*dimension()));
        return strides;
    default:
        const auto view = viewed(base, sizes);
        return view ? view->strides : strides;
    }
}

} // namespace

bool namesFormat(const Call& call)
{
    const std::string_view name = formatName(call);
    return !name.empty() && !contains(name, "preserve");
}

Layout layoutInFormat(const Call& call, Numbers sizes)
{
    const std::size_t rank = sizes.size();
    return dense(std::move(sizes), contains(formatName(call), "channels_last") ? channelsLast(rank) : identity(rank));
}

bool sameLayout(const Layout& a, const Layout& b)
{
    if (a.sizes != b.sizes)
        return false;
    for (std::size_t at = 0; at < a.sizes.size(); ++at) {
        if (a.sizes[at] > 1 && a.strides[at] != b.strides[at])
            return false;
    }
    return true;
}

bool isBroadcast(const Layout& layout)
{
    for (std::size_t at = 0; at < layout.sizes.size(); ++at) {
        if (layout.sizes[at] > 1 && layout.strides[at] == 0)
            return true;
    }
    return false;
}

std::int64_t distinctCount(const Layout& layout)
{
    std::int64_t count = 1;
    for (std::size_t at = 0; at < layout.sizes.size(); ++at)
        count = layout.strides[at] > 0 || layout.sizes[at] == 0 ? times(count, layout.sizes[at]) : count;
    return count;
}

std::optional<std::size_t> outermostWithGaps(const Layout& layout)
{
    std::optional<std::size_t> outermost;
    for (std::size_t at = 0; at < layout.sizes.size(); ++at) {
        if (layout.sizes[at] > 1 && layout.strides[at] > (outermost ? layout.strides[*outermost] : 0))
            outermost = at;
    }
    const std::int64_t count = distinctCount(layout);
    const bool hasGaps = outermost && count > 0 && count < times(layout.sizes[*outermost], layout.strides[*outermost]);
    return hasGaps ? outermost : std::nullopt;
}

std::optional<Layout> viewed(const Layout& base, Numbers sizes)
{
    if (std::ranges::count(base.sizes, 0) > 0)
        return dense(sizes, identity(sizes.size()));

    // Dimensions that follow one another in memory act as one run. A view may cut each run anew, and span no two.
    struct Run {
        std::int64_t count;
        std::int64_t stride;
    };
    std::vector<Run> runs; // the innermost last
    for (std::size_t at = 0; at < base.sizes.size(); ++at) {
        if (base.sizes[at] == 1)
            continue;
        if (!runs.empty() && runs.back().stride == times(base.sizes[at], base.strides[at]))
            runs.back() = {times(runs.back().count, base.sizes[at]), base.strides[at]};
        else
            runs.push_back({base.sizes[at], base.strides[at]});
    }
    Numbers strides(sizes.size(), 1);
    for (std::size_t at = sizes.size(); at-- > 0;) {
        if (sizes[at] == 1)
            continue;
        if (runs.empty() || sizes[at] == 0 || runs.back().count % sizes[at] != 0)
            return std::nullopt;
        strides[at] = runs.back().stride;
        runs.back() = {runs.back().count / sizes[at], times(runs.back().stride, sizes[at])};
        if (runs.back().count == 1)
            runs.pop_back();
    }
    return runs.empty() ? std::optional(Layout{std::move(sizes), std::move(strides)}) : std::nullopt;
}

std::optional<Layout> layoutOfView(const Call& call, StrideRule rule, const Layout& base, Numbers sizes)
{
    Numbers strides = stridesOfView(call, rule, base, sizes);
    if (strides.size() != sizes.size())
        return std::nullopt;
    return Layout{std::move(sizes), std::move(strides)};
}

Layout layoutOfNew(const Call& call, StrideRule rule, const Layout* operand, Numbers sizes)
{
    const std::size_t rank = sizes.size();
    if (operand && operand->sizes.size() == rank && !namesFormat(call)) {
        if (rule == StrideRule::KeepsOrder)
            return dense(std::move(sizes), orderInMemory(*operand));
        if (rule == StrideRule::KeepsChannelsLast && rank == 4 && operand->sizes[1] > 1 && operand->strides[1] == 1)
            return dense(std::move(sizes), channelsLast(rank));
    }
    return layoutInFormat(call, std::move(sizes));
}

} // namespace fxlens::memory
