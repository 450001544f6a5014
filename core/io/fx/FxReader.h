#pragma once

#include "core/base/Error.h"
#include "core/graph/Document.h"
#include "core/graph/GraphBuilder.h"
#include "core/io/fx/Rows.h"
#include "core/io/text/LineCursor.h"

#include <deque>

namespace fxlens {

/// The name of a graph whose rows other text only quotes, as a message does, or the comment above a kernel.
constexpr std::string_view ExcerptName = "excerpt";

/// Finds printed FX graphs among the lines of a stream, with what stands around them: the class that names a graph,
/// the log's title above it, the classes nested in it, and an ExportedProgram's signature below.
class FxReader
{
public:
    FxReader(LineCursor& cursor, Document& document)
        : m_cursor(cursor)
        , m_document(document)
    {
    }

    /// Reads the graph that starts on the cursor's line, or else that one line.
    void step();
    /// Moves the graphs read so far into the document.
    void flush();

    /// Why the first `def forward` that was passed over is not FX code.
    [[nodiscard]] const std::optional<Error>& nearMiss() const { return m_nearMiss; }
    /// The excerpts that were met. They are not in the document, since beside a real graph they are only noise.
    [[nodiscard]] Document takeExcerpts() { return std::move(m_excerpts); }

private:
    struct ClassHeader {
        std::string_view name;
        std::size_t indent = 0;
    };
    /// A graph that later classes may be nested in.
    struct Enclosing {
        std::size_t member; ///< In m_family.
        std::size_t defIndent;
    };

    bool readClassHeader();
    bool readFunction();
    bool readListing();
    bool readFragment();
    void backToFirstStatement();
    void readSurroundings();
    void readSignature(std::string_view line);
    void adopt(GraphBuilder builder, std::vector<Notice> notices, std::optional<std::size_t> parent,
               std::vector<GraphBuilder> nested = {});
    [[nodiscard]] GraphBuilder startGraph(std::string_view name, std::string_view format) const;

    LineCursor& m_cursor;
    Document& m_document;
    std::deque<GraphBuilder> m_family; ///< The latest graph, then those nested in it.
    std::vector<Enclosing> m_enclosing;
    std::optional<ClassHeader> m_class;
    bool m_printsNested = false; ///< The family is in the form that prints nested graphs.
    std::string m_stage;
    Document m_excerpts;
    std::size_t m_unread = 0; ///< No fragment starts before this position.
    bool m_inSource = false;  ///< Python that a person wrote has been met.
    std::optional<Error> m_nearMiss;
};

} // namespace fxlens
