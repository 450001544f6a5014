#include "core/diff/matching/Passes.h"

namespace fxlens::matching {

Surroundings::Surroundings(const Sides& sides)
{
    for (const std::size_t index : {A, B}) {
        const Side& side = sides[index];
        rings[index].resize(side.graph.nodeCount());
        for (std::size_t ring = 0; ring < Reach; ++ring) {
            const auto seen = [&](NodeId node, std::size_t way, std::size_t slot) {
                return mix(mix(side.labels[node], slot), ring == 0 ? 0 : rings[index][node][way][ring - 1]);
            };
            for (const NodeId user : side.graph.nodes()) {
                for (const NodeId producer : side.neighbours[Up][user]) {
                    const std::size_t slot = side.slotsOf(producer, user);
                    rings[index][user][Up][ring] += seen(producer, Up, slot);
                    rings[index][producer][Down][ring] += seen(user, Down, slot);
                }
            }
        }
    }
}

} // namespace fxlens::matching
