#pragma once

class QWidget;

namespace fxlens {

class FileActions;
class OpenDocument;

/// What an empty window shows: a sample for each question, how to get files out of PyTorch, and recent files.
[[nodiscard]] QWidget* makeWelcomePage(OpenDocument& document, FileActions& files);

} // namespace fxlens
