#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens::dtensor {

using Shape = std::vector<std::int64_t>;
using Sizes = std::span<const std::int64_t>;

/// How the ranks' parts of a partial value combine.
enum class Reduction : std::uint8_t { Sum, Avg, Max, Min, Product };

/// How a tensor lies along one dimension of a mesh.
struct Placement {
    enum class Kind : std::uint8_t { Replicate, Shard, StridedShard, Partial };
    /// What DTensor remembers about where a placement came from. It changes later choices, and is not printed.
    enum class Origin : std::uint8_t {
        Plain,
        Mask, ///< A partial result of looking rows up in a sharded table.
        Norm, ///< A partial vector norm.
        View, ///< A strided shard that flattening made, as opposed to one that states the order of nested shards.
    };

    Kind kind = Kind::Replicate;
    Reduction reduction = Reduction::Sum; ///< Of a partial value.
    Origin origin = Origin::Plain;
    std::int32_t dim = 0;         ///< The tensor dimension of either kind of shard.
    std::int64_t splitFactor = 1; ///< Of a strided shard.

    static constexpr Placement replicate() { return {}; }
    static constexpr Placement shard(int dim) { return {.kind = Kind::Shard, .dim = dim}; }
    static constexpr Placement strided(int dim, std::int64_t splitFactor)
    {
        return {.kind = Kind::StridedShard, .dim = dim, .splitFactor = splitFactor};
    }
    static constexpr Placement partial(Reduction reduction = Reduction::Sum)
    {
        return {.kind = Kind::Partial, .reduction = reduction};
    }

    [[nodiscard]] bool isReplicate() const { return kind == Kind::Replicate; }
    [[nodiscard]] bool isPartial() const { return kind == Kind::Partial; }
    [[nodiscard]] bool isStrided() const { return kind == Kind::StridedShard; }
    [[nodiscard]] bool isPlainShard() const { return kind == Kind::Shard; }
    /// True for both kinds of shard.
    [[nodiscard]] bool isSharded() const { return isPlainShard() || isStrided(); }
    [[nodiscard]] bool shards(int tensorDim) const { return isSharded() && dim == tensorDim; }

    /// `R`, `S(0)`, `P(sum)` or `_S(0, 2)`
    [[nodiscard]] std::string text() const;
    bool operator==(const Placement&) const = default;
};

/// One for each mesh dimension.
using Placements = std::vector<Placement>;
using PlacementSpan = std::span<const Placement>;

/// Reads what `text` writes, and also `P`, `S0`, `Replicate()`, `Shard(dim=0)` and `Partial(sum)`. The dimension may
/// be negative; see `normalized`. Nullopt for anything else.
[[nodiscard]] std::optional<Placement> parsePlacement(std::string_view text);
/// Only how the data lies, also for what `parsePlacement` does not take: any partial value, such as `MaskP(…)`, counts
/// as a sum, and a shard's split factor and place are left out.
[[nodiscard]] std::optional<Placement> outlineOfPlacement(std::string_view text);
/// Takes apart placements that run together, as in `_S(0, 4)S(0)R`. A shard keeps its place in the shard order,
/// `S(0)[1]`, unless all places are those of the mesh's own order. Throws Error if there are too many.
[[nodiscard]] std::vector<std::string> splitPlacements(std::string_view text);
/// Nullopt if any of them does not parse.
[[nodiscard]] std::optional<Placements> parsePlacements(std::span<const std::string> texts);
/// The same, but shards may be followed by their place among those that cut one tensor dimension, as in `S(0)[1]`
/// and `S(0)[0]`. One that comes after those of later mesh dimensions, whose sizes are in `mesh`, is a strided shard.
[[nodiscard]] std::optional<Placements> parseOrderedPlacements(std::span<const std::string> texts, Sizes mesh);
[[nodiscard]] std::vector<std::string> placementTexts(PlacementSpan placements);
/// With negative dimensions counted from the end. Nullopt if a tensor with `dimensions` sizes lacks one of them.
/// The model of DTensor takes normalised placements.
[[nodiscard]] std::optional<Placements> normalized(PlacementSpan placements, std::size_t dimensions);

} // namespace fxlens::dtensor
