#pragma once

class QWidget;

namespace fxlens {

class FileActions;
class OpenDocument;

/// What an empty window shows: how to get a graph out of PyTorch, the samples, and recent files.
[[nodiscard]] QWidget* makeWelcomePage(OpenDocument& document, FileActions& files);

} // namespace fxlens
