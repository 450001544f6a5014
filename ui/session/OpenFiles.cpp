#include "ui/session/OpenFiles.h"

#include "ui/session/Comparison.h"
#include "ui/session/Session.h"

namespace fxlens {

std::vector<std::string> inputsOf(const Session& session)
{
    std::vector<std::string> inputs = session.paths();
    if (inputs.empty() && session.model()) { // files that were opened together with standard input
        for (const Graph& graph : session.ownGraph().model->document->graphs)
            inputs.push_back(graph.info.file == "<stdin>" ? "-" : graph.info.file);
    }
    if (const auto& comparison = session.comparison())
        inputs.insert(inputs.end(), comparison->request.paths.begin(), comparison->request.paths.end());
    return inputs;
}

} // namespace fxlens
