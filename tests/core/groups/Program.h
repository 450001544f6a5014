#pragma once

#include "core/graph/GraphBuilder.h"

namespace fxlens::test {

/// Writes a small graph the way a model's `forward` would, with names as FX gives them.
class Program
{
public:
    GraphBuilder builder;
    std::string module; ///< The path that the following calls get.
    Frame frame;        ///< Their source line, if it has a file.
    std::int64_t width = 8;

    NodeId input(const std::string& name) { return annotated(add(name, Op::Placeholder, name, {})); }

    NodeId call(const std::string& name, const std::vector<NodeId>& inputs)
    {
        const NodeId node = annotated(add(name, Op::CallFunction, "torch.ops.aten." + name + ".default", inputs));
        builder.setModule(node, module);
        if (!frame.file.empty())
            builder.setStack(node, builder.intern(std::vector{frame}));
        return node;
    }

    /// A layer whose weight is named as torch.export names it.
    NodeId layer(const std::string& name, const std::string& mangledPath, NodeId x)
    {
        return call(name, {x, input("p_" + mangledPath + "_weight")});
    }

    NodeId add(const std::string& name, Op op, const std::string& target, const std::vector<NodeId>& inputs)
    {
        const NodeId node = builder.addNode(builder.uniqueName(name), op, target);
        for (const NodeId producer : inputs)
            builder.addInput(node, producer);
        return node;
    }

    Graph finish(const std::vector<NodeId>& results)
    {
        add("output", Op::Output, "output", results);
        return builder.finish();
    }

private:
    NodeId annotated(NodeId node)
    {
        builder.addOutput(node, builder.intern(Value{.dtype = "float32", .shape = Extents{width}}));
        return node;
    }
};

} // namespace fxlens::test
