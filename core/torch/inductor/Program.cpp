#include "core/torch/inductor/Program.h"

#include <algorithm>

namespace fxlens::inductor {

std::span<const Read> Program::reads(const Formula& formula) const
{
    return std::span(m_reads).subspan(formula.firstRead, formula.readCount);
}

Tensor Program::add(Storage storage)
{
    storage.node = currentNode;
    return {storages.add(storage), storage.shape, storage.layout.valid() ? storage.layout : storage.shape};
}

Tensor Program::input(IndexId layout)
{
    return add({.shape = indices[layout].shape,
                .element = currentElement,
                .stored = true,
                .inlinesAnyway = false,
                .layout = layout});
}

Tensor Program::reindexed(const Tensor& tensor, IndexId index)
{
    return {tensor.storage, indices.compose(index, tensor.view), indices.compose(index, tensor.eager), tensor.views};
}

Tensor Program::view(const Tensor& tensor, IndexId index)
{
    if (isWhole(tensor) && storages[tensor.storage].stored)
        settleLayout(tensor.storage);
    return reindexed(tensor, index);
}

Tensor Program::reshape(const Tensor& tensor, IndexId shape)
{
    if (shape == indices[tensor.view].shape)
        return tensor;
    if (Storage& storage = storages[tensor.storage]; isWhole(tensor) && storage.stored && !storage.layout.valid())
        storage.layout = storage.shape;
    return reindexed(tensor, shape);
}

IndexId Program::broadcast(const Tensor& tensor, IndexId shape, std::size_t trailing)
{
    const Index& from = shapeOf(tensor);
    const Index& to = indices[shape];
    Sizes strides(to.rank(), 0);
    for (std::size_t back = 1; back <= from.rank() && back + trailing <= to.rank(); ++back) {
        if (to.sizes[to.rank() - trailing - back] == from.sizes[from.rank() - back])
            strides[to.rank() - trailing - back] = from.strides[from.rank() - back];
    }
    return indices.strided(shape, strides);
}

Tensor Program::expand(const Tensor& tensor, IndexId shape, std::size_t trailing)
{
    if (indices[tensor.view].shape == shape)
        return tensor;
    if (isDear(tensor, indices[shape].count / shapeOf(tensor).count, false))
        store(tensor);
    return view(tensor, broadcast(tensor, shape, trailing));
}

void Program::closeReads(Formula& formula)
{
    const auto first = m_reads.begin() + formula.firstRead;
    std::sort(first, m_reads.end());
    m_reads.erase(std::unique(first, m_reads.end()), m_reads.end());
    formula.readCount = static_cast<std::uint32_t>(m_reads.size() - formula.firstRead);
}

Formula Program::combine(std::span<const Tensor> operands, Cost cost, IndexId position, NodeId node)
{
    Formula result{.firstRead = static_cast<std::uint32_t>(m_reads.size()), .costly = cost.costly};
    m_parts.clear();
    for (const Tensor& operand : operands) {
        const Storage& storage = storages[operand.storage];
        m_parts.push_back(operand.views);
        if (storage.stored && !(storage.inlinesAnyway && isWhole(operand))) {
            m_reads.push_back({operand.storage, operand.view});
            continue;
        }
        m_parts.push_back(storage.formula.term);
        result.costly = result.costly || storage.formula.costly;
        for (std::uint32_t at = 0; at < storage.formula.readCount; ++at) {
            const Read read = m_reads[storage.formula.firstRead + at];
            m_reads.push_back({read.storage, indices.compose(operand.view, read.index)});
        }
    }
    if (position.valid())
        m_reads.push_back({{}, position});
    closeReads(result);
    result.term = expressions.add(node, cost.operations, m_parts);
    return result;
}

Tensor Program::pointwise(std::span<const Tensor> operands, IndexId shape, Cost cost, IndexId position)
{
    // Eager PyTorch lays a result out like the first operand that has a stride for each dimension.
    IndexId eager;
    m_operands.clear();
    for (const Tensor& operand : operands) {
        m_operands.push_back(expand(operand, shape));
        const IndexId layout = m_operands.back().eager;
        if (!eager.valid() && indices[layout].reach == indices[shape].count && indices[layout].split == 0)
            eager = layout == shape ? shape : indices.dense(shape, indices[layout].order());
    }
    Tensor result =
        add({.shape = shape, .element = currentElement, .formula = combine(m_operands, cost, position, currentNode)});
    if (eager.valid())
        result.eager = eager;
    return result;
}

Tensor Program::reduction(const Tensor& source, IndexId shape, std::int64_t unrollBelow, IndexId position)
{
    constexpr std::int64_t MostUnrolled = 64;
    const Index& loops = shapeOf(source);
    const Index& kept = indices[shape];
    const std::int64_t count = std::max<std::int64_t>(loops.count / kept.count, 1);
    const Formula formula = combine({&source, 1}, {.operations = 0}, position, currentNode);
    const bool unrolls = count < std::min(unrollBelow, MostUnrolled) && (kept.count > 1 || currentElement.onGpu);
    if (count > 1 && !unrolls) {
        const Tensor result = add({.shape = shape,
                                   .element = currentElement,
                                   .stored = true,
                                   .inlinesAnyway = false,
                                   .writer = StepId(steps.size())});
        steps.add({.node = currentNode,
                   .result = result.storage,
                   .formula = formula,
                   .loops = loops.shape,
                   .reduced = loops.rank() - kept.rank()});
        return result;
    }

    Formula unrolled{.firstRead = static_cast<std::uint32_t>(m_reads.size()), .costly = formula.costly};
    Sizes strides = kept.strides;
    for (std::int64_t& stride : strides)
        stride *= count;
    for (std::int64_t at = 0; at < count; ++at) {
        const IndexId slice = indices.strided(shape, strides, at);
        for (std::uint32_t index = 0; index < formula.readCount; ++index) {
            const Read read = m_reads[formula.firstRead + index];
            m_reads.push_back({read.storage, indices.compose(slice, read.index)});
        }
    }
    closeReads(unrolled);
    const std::int64_t each = expressions.size(formula.term).operations + (position.valid() ? 8 : 1); // with its mask
    unrolled.term = expressions.add({}, (count - 1) * each, {&formula.term, 1});
    return add({.shape = shape, .element = currentElement, .formula = unrolled});
}

std::vector<Tensor> Program::library(std::span<const Tensor> operands, std::span<const IndexId> layouts,
                                     std::span<const Element> elements)
{
    Formula formula{.firstRead = static_cast<std::uint32_t>(m_reads.size())};
    for (const Tensor& operand : operands)
        m_reads.push_back({operand.storage, operand.view});
    closeReads(formula);
    const StepId step = steps.add(
        {.kind = Step::Kind::Library, .node = currentNode, .result = StorageId(storages.size()), .formula = formula});
    std::vector<Tensor> results;
    results.reserve(layouts.size());
    for (std::size_t at = 0; at < layouts.size(); ++at) {
        results.push_back(input(layouts[at]));
        storages.back().element = elements[at];
        storages.back().writer = step;
    }
    return results;
}

Tensor Program::join(std::span<const Tensor> parts, IndexId layout)
{
    std::vector<Tensor> placed;
    for (Tensor part : parts) {
        if (isWhole(part))
            store(part);
        if (!isWhole(part) || storages[part.storage].layout.valid())
            part = copy(part);
        Storage& storage = storages[part.storage];
        if (indices[storage.shape].rank() == indices[layout].rank())
            storage.layout = indices.strided(storage.shape, indices[layout].strides);
        placed.push_back(part);
    }
    const Tensor result = library(placed, {&layout, 1}, {&currentElement, 1}).front();
    steps.back().kind = Step::Kind::Join;
    return result;
}

Tensor Program::overwrite(const Tensor& target, const Tensor& source, bool scatters)
{
    store(target);
    settleLayout(target.storage);
    const Formula formula = combine({&source, 1}, {.operations = 0}, {}, currentNode);
    Storage storage = storages[target.storage];
    storage.escapes = storage.escapes || !storage.writer.valid();
    storage.inlinesAnyway = false;
    storage.writer = StepId(steps.size());
    const StorageId result = add(storage).storage;
    steps.add({.node = currentNode,
               .result = result,
               .formula = formula,
               .loops = indices[source.view].shape,
               .scatters = scatters || indices[source.view].shape != storage.shape,
               .overwrites = target.storage});
    return {result, target.view, target.eager};
}

Tensor Program::copy(const Tensor& tensor)
{
    const Storage source = storages[tensor.storage];
    const bool computes = !source.stored || (source.inlinesAnyway && isWhole(tensor));
    Tensor result = add({.shape = indices[tensor.view].shape,
                         .element = source.element,
                         .formula = combine({&tensor, 1}, {.operations = 0}, {}, {})});
    store(result);
    if (!computes)
        steps.back().kind = Step::Kind::Copy;
    result.eager = tensor.eager;
    return result;
}

} // namespace fxlens::inductor
