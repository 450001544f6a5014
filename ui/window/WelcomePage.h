#pragma once

#include <QWidget>

namespace fxlens {

class FileActions;
class OpenDocument;

/// What an empty window shows: how to get a graph out of PyTorch, the samples, and recent files.
class WelcomePage : public QWidget
{
public:
    WelcomePage(OpenDocument& document, FileActions& files);
};

} // namespace fxlens
