#pragma once

#include <QComboBox>

namespace fxlens {

class OpenDocument;
struct Document;

/// Lists the document's graphs as a tree of file, rank, compile id and stage, leaving out levels that say nothing.
/// Of many ranks it lists one for each class, and asks for the number of any other.
class GraphPicker : public QComboBox
{
public:
    explicit GraphPicker(OpenDocument& document);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void fill(const Document& document);
    void askForRank();

    OpenDocument& m_document;
};

} // namespace fxlens
