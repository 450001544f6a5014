#include "core/torch/dtensor/rules/Equation.h"

#include "core/base/Error.h"
#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

constexpr std::size_t MaxLength = 1000;

Labels labelsOf(std::string_view term, char dots, int dotted)
{
    Labels labels;
    for (const char letter : term) {
        for (int back = dotted; letter == dots && back > 0; --back)
            labels.push_back(-back);
        if (letter != dots)
            labels.push_back(static_cast<unsigned char>(letter));
    }
    return labels;
}

/// In the order that DTensor tries them for a matrix product: shared by all, then summed over, then the rest.
Labels orderedLabels(const std::vector<Labels>& inputs, const Labels& output)
{
    Labels all;
    for (const Labels& labels : inputs)
        std::ranges::copy_if(labels, std::back_inserter(all), [&](Label label) { return positionOf(all, label) < 0; });
    std::ranges::stable_sort(all, {}, [&](Label label) {
        if (positionOf(output, label) < 0)
            return 1;
        return std::ranges::all_of(inputs, [&](const Labels& labels) { return positionOf(labels, label) >= 0; }) ? 0
                                                                                                                 : 2;
    });
    return all;
}

/// Where each input must be for `label` to be sharded. One that has it with size 1 broadcasts, and stays whole.
Placements inputsFor(Label label, const std::vector<Labels>& terms, const Tensors& inputs)
{
    Shape size;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (const int dim = positionOf(terms[i], label); dim >= 0)
            size = broadcast(size, Sizes(inputs[i].shape).subspan(dim, 1));
    }
    Placements wanted;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const int dim = positionOf(terms[i], label);
        wanted.push_back(dim >= 0 && inputs[i].shape[dim] == size[0] ? S(dim) : R);
    }
    return wanted;
}

} // namespace

int positionOf(const Labels& labels, Label label)
{
    const auto found = std::ranges::find(labels, label);
    return found == labels.end() ? -1 : static_cast<int>(found - labels.begin());
}

Equation::Equation(std::string_view text)
{
    const std::size_t arrow = text.find("->");
    if (arrow == std::string_view::npos)
        throw Error("it needs `->` between the inputs and the results, as in `mk,kn->mn`");
    if (text.size() > MaxLength)
        throw Error(concat("it is longer than ", withCommas(MaxLength), " characters"));
    const auto parseSide = [&](std::string_view side, std::vector<std::string>& terms) {
        for (const std::string_view term : split(side, ','))
            terms.push_back(parseTerm(term));
    };
    parseSide(text.substr(0, arrow), m_inputs);
    parseSide(text.substr(arrow + 2), m_outputs);
    if (!contains(text.substr(0, arrow), "...") && contains(text.substr(arrow), "..."))
        throw Error("a result has `...`, but no input has");
}

std::string Equation::parseTerm(std::string_view text)
{
    std::string term;
    while (!(text = trimmed(text)).empty()) {
        char letter = text[0];
        if (consume(text, "..."))
            letter = Dots;
        else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'))
            text.remove_prefix(1);
        else
            throw Error("a term may have only letters and `...`, each with an optional `!` after it");

        const bool repeats = term.find(letter) != std::string::npos;
        if (repeats && letter == Dots)
            throw Error("a term has `...` twice");
        if (consume(text, "!") || repeats)
            m_whole += letter;
        term += letter;
    }
    return term;
}

Equation::Terms Equation::termsFor(const Tensors& inputs) const
{
    if (inputs.size() != m_inputs.size())
        giveUp(concat("its equation has ", counted(m_inputs.size(), "input"), ", but the call has ",
                      counted(inputs.size(), "tensor")));

    std::vector<Labels> terms;
    int mostDotted = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const int dotted = inputs[i].dims() + 1 - static_cast<int>(m_inputs[i].size());
        if (std::ssize(terms.emplace_back(labelsOf(m_inputs[i], Dots, dotted))) != inputs[i].dims())
            giveUp(concat("term ", std::to_string(i + 1), " of its equation does not fit a tensor with ",
                          counted(inputs[i].shape.size(), "dimension")));
        if (m_inputs[i].find(Dots) != std::string::npos)
            mostDotted = std::max(mostDotted, dotted);
    }
    std::vector<Labels> results;
    for (const std::string& term : m_outputs)
        results.push_back(labelsOf(term, Dots, mostDotted));
    return {std::move(terms), std::move(results)};
}

void Equation::apply(Dispatch& call) const
{
    const Tensors inputs = call.tensors();
    const auto [terms, results] = termsFor(inputs);
    Strategies ways(call, inputs, results.size());
    for (const Label label : orderedLabels(terms, results[0])) {
        if (m_whole.find(label < 0 ? Dots : static_cast<char>(label)) != std::string::npos)
            continue;
        Placements outputs;
        for (const Labels& result : results)
            outputs.push_back(positionOf(result, label) < 0 ? P() : S(positionOf(result, label)));
        ways.add(std::move(outputs), inputsFor(label, terms, inputs));
    }
    call.returns(ways.choose());
}

} // namespace fxlens::dtensor
