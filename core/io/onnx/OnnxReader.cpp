#include "core/io/onnx/OnnxReader.h"

#include "core/base/Error.h"
#include "core/io/ValueGraph.h"
#include "core/io/onnx/Model.h"
#include "core/io/text/Brackets.h"
#include "core/io/text/Traceback.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>

namespace fxlens {
namespace {

using Kind = Argument::Kind;

/// The double that prints as the float does: 1e-05, not 9.999999747378752e-06.
double widened(float value)
{
    std::array<char, 32> text{};
    double result = value;
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), value).ptr, result);
    return result;
}

std::string moduleOf(const onnx::Node& node)
{
    if (std::string_view scopes = node.scopes; consume(scopes, "[") && scopes.ends_with(']')) {
        // The last scope is the node itself.
        scopes.remove_suffix(1);
        std::string_view module;
        for (std::string_view scope = takeItem(scopes); !scopes.empty(); scope = takeItem(scopes))
            module = scope;
        return module.size() < 2 || contains(module, "_empty_nn_module_stack")
                   ? ""
                   : std::string(module.substr(1, module.size() - 2));
    }
    std::vector<std::string_view> scopes = split(node.name, '/'); // /layers/layers.0/conv/Conv
    scopes.pop_back();
    return modulePathOf(scopes);
}

/// A model's functions, and the calls that find none.
class Functions
{
public:
    explicit Functions(const onnx::Model& model)
        : m_imported(model.importedDomains.begin(), model.importedDomains.end())
    {
        for (const onnx::Function& function : model.functions) {
            m_byKey.emplace(Key{function.domain, function.body.name, function.overload}, &function);
            m_domains.insert(function.domain);
            m_domainsByName[function.body.name].insert(function.domain);
        }
    }

    /// `Name:overload`, with the domain before it if another domain has that name too.
    [[nodiscard]] std::string nameOf(const onnx::Function& function) const
    {
        const bool ambiguous = m_domainsByName.at(function.body.name).size() > 1;
        return concat(ambiguous ? function.domain + "." : "", function.body.name, function.overload.empty() ? "" : ":",
                      function.overload);
    }

    /// Null for an operator, and for a function that is missing.
    const onnx::Function* calledBy(const onnx::Node& node)
    {
        const Key key{node.domain, node.type, node.overload};
        if (const auto found = m_byKey.find(key); found != m_byKey.end())
            return found->second;
        const std::string_view domain = node.domain;
        if (!domain.empty() && !domain.starts_with("ai.onnx") && !domain.starts_with("com.microsoft"))
            m_undefined.insert(key);
        return nullptr;
    }

    /// Protobuf has no end mark, and the imports and then the functions come last. So only their absence shows a cut.
    void reportUndefined(Document& document) const
    {
        std::vector<std::string> missing;
        std::vector<std::string> custom;
        for (const auto& [domain, name, overload] : m_undefined) {
            // PyTorch's exporters put only functions into the last two kinds of domain.
            const bool isFunction = m_domains.contains(domain) || !m_imported.contains(domain) || !overload.empty() ||
                                    domain.starts_with("pkg.") || domain.starts_with("torch.nn.");
            (isFunction ? missing : custom).push_back(concat(domain, ".", name, overload.empty() ? "" : ":", overload));
        }
        const auto report = [&](const char* code, Severity severity, const auto& names, std::string_view cause) {
            if (!names.empty())
                document.notices.push_back({code, severity,
                                            concat("the model calls ", elided(join(names, ", "), 300),
                                                   ", which the file does not define: ", cause)});
        };
        report("cut-off", Severity::Warning, missing, "it seems to be cut off");
        report("custom-operator", Severity::Note, custom, "that is a custom operator, unless the file is cut off");
        document.graphs[0].info.partial = !missing.empty();
    }

private:
    using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

    std::set<std::string_view> m_imported;
    std::set<std::string_view> m_domains;
    std::map<std::string_view, std::set<std::string_view>> m_domainsByName;
    std::map<Key, const onnx::Function*> m_byKey;
    std::set<Key> m_undefined;
};

/// Recurses over subgraphs, whose depth the decoder has bounded.
class Converter
{
public:
    Converter(const onnx::Graph& source, std::string name, Functions& functions, Document& document, ValueGraph* parent,
              ValueGraph::Scope scope)
        : m_source(source)
        , m_functions(functions)
        , m_document(document)
        , m_graph(document, {.name = std::move(name), .format = "onnx"}, parent, scope)
        , m_builder(m_graph.builder())
    {
        for (const auto* list : {&source.initializers, &source.outputs, &source.values}) {
            for (const onnx::NamedValue& value : *list) {
                if (value.value.isTensor())
                    m_types.emplace(value.name, &value.value);
            }
        }
    }

    /// Returns the values that the graph takes from its parent.
    std::vector<Argument> convert(std::span<const onnx::Function> functions = {})
    {
        addInputs();
        for (const onnx::Node& node : m_source.nodes)
            addNode(node);
        std::vector<Argument> outputs;
        for (const onnx::NamedValue& output : m_source.outputs)
            outputs.push_back(use(output.name));
        m_graph.addOutput(outputs);
        for (const onnx::Function& function : functions)
            Converter(function.body, m_functions.nameOf(function), m_functions, m_document, &m_graph,
                      ValueGraph::Scope::Closed)
                .convert();
        return m_graph.finish();
    }

private:
    Argument use(std::string_view name) { return name.empty() ? Argument() : m_graph.use(name); }

    [[nodiscard]] ValueGraph::Result resultNamed(std::string_view name) const
    {
        const auto type = m_types.find(name);
        return {name, type == m_types.end() ? Value() : *type->second};
    }

    /// An initializer may be listed among the inputs too.
    void addInputs()
    {
        std::unordered_map<std::string_view, NodeId> inputs;
        for (const onnx::NamedValue& input : m_source.inputs) {
            inputs[input.name] = m_graph.addPlaceholder(
                input.value.isTensor() ? ValueGraph::Result{input.name, input.value} : resultNamed(input.name));
        }
        for (const onnx::NamedValue& weight : m_source.initializers) {
            const auto input = inputs.find(weight.name);
            m_builder.setParameter(input == inputs.end() ? m_graph.addPlaceholder({weight.name, weight.value})
                                                         : input->second,
                                   weight.name);
        }
    }

    void addNode(const onnx::Node& source)
    {
        std::vector<Argument> args;
        for (const std::string& input : source.inputs)
            args.push_back(use(input));
        std::vector<Argument> kwargs;
        std::vector<Argument> captured;
        for (const onnx::Attribute& attribute : source.attributes)
            addKeyword(m_builder, kwargs, attribute.name, argument(attribute, captured));
        if (const onnx::Function* function = m_functions.calledBy(source))
            addDefaults(source, *function, kwargs);
        if (!source.domain.empty())
            addKeyword(m_builder, kwargs, "domain", m_builder.makeString(Kind::String, source.domain));
        if (!source.overload.empty())
            addKeyword(m_builder, kwargs, "overload", m_builder.makeString(Kind::String, source.overload));
        addCaptured(m_builder, kwargs, std::move(captured));

        std::vector<ValueGraph::Result> results;
        for (const std::string& output : source.outputs)
            results.push_back(resultNamed(output));
        if (const Value* constant = constantOf(source); constant && results.size() == 1)
            results[0].value = *constant;

        const NodeId node =
            m_graph.addNode(source.name.empty() ? source.type : source.name, Op::CallFunction, source.type, results);
        m_builder.setArguments(node, args, kwargs);
        m_builder.setModule(node, moduleOf(source));
        m_builder.setStack(node, m_builder.intern(parseTraceback(source.stackTrace)));
    }

    /// A default that is a graph is left out, since it could call the function again.
    void addDefaults(const onnx::Node& call, const onnx::Function& function, std::vector<Argument>& kwargs)
    {
        std::set<std::string_view> given;
        for (const onnx::Attribute& attribute : call.attributes)
            given.insert(attribute.name);
        std::vector<Argument> none;
        for (const onnx::Attribute& attribute : function.defaults) {
            if (attribute.graphs.empty() && given.insert(attribute.name).second)
                addKeyword(m_builder, kwargs, attribute.name, argument(attribute, none));
        }
    }

    static const Value* constantOf(const onnx::Node& node)
    {
        if (node.type != "Constant" || node.attributes.size() != 1 || node.attributes[0].items.size() != 1)
            return nullptr;
        const auto* tensor = std::get_if<std::unique_ptr<Value>>(node.attributes[0].items.data());
        return tensor ? tensor->get() : nullptr;
    }

    Argument argument(const onnx::Attribute& attribute, std::vector<Argument>& captured)
    {
        if (!attribute.reference.empty())
            return m_builder.makeString(Kind::Text, "@" + attribute.reference);
        std::vector<Argument> items;
        for (const onnx::Attribute::Item& item : attribute.items)
            items.push_back(argument(item));
        for (const onnx::Graph& graph : attribute.graphs) {
            const auto taken =
                Converter(graph, graph.name, m_functions, m_document, &m_graph, ValueGraph::Scope::SeesParent)
                    .convert();
            captured.insert(captured.end(), taken.begin(), taken.end());
            items.push_back(m_builder.makeString(Kind::Text, graph.name));
        }
        if (attribute.isList || items.size() > 1)
            return m_builder.makeItems(Kind::List, items);
        return items.empty() ? m_builder.makeString(Kind::Text, "?") : items[0];
    }

    Argument argument(const onnx::Attribute::Item& item)
    {
        if (const auto* integer = std::get_if<std::int64_t>(&item))
            return Argument::ofInteger(*integer);
        if (const auto* real = std::get_if<float>(&item))
            return Argument::ofReal(widened(*real));
        if (const auto* text = std::get_if<std::string>(&item))
            return m_builder.makeString(Kind::String, *text);
        return m_builder.makeString(Kind::Text, std::get<std::unique_ptr<Value>>(item)->typeText());
    }

    const onnx::Graph& m_source;
    Functions& m_functions;
    Document& m_document;
    ValueGraph m_graph;
    GraphBuilder& m_builder;
    std::unordered_map<std::string_view, const Value*> m_types;
};

} // namespace

Document readOnnx(const File& file, const ReadJob& job)
{
    const onnx::Model model = onnx::decodeModel(fileno(file.get()), job);
    if (!model.graph)
        throw Error("this ONNX file is cut off or damaged: it has no graph");
    Document document;
    Functions functions(model);
    Converter(*model.graph, model.graph->name, functions, document, nullptr, ValueGraph::Scope::Closed)
        .convert(model.functions);
    functions.reportUndefined(document);
    if (model.producer == "pytorch" && !model.producerVersion.empty()) {
        for (Graph& graph : document.graphs)
            graph.info.producer.emplace("torch", elided(model.producerVersion, 100));
    }
    return document;
}

} // namespace fxlens
