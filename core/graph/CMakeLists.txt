fxlens_library(graph
    SOURCES Argument.cpp Catalogue.cpp CollectiveCall.cpp Document.cpp Graph.cpp GraphBuilder.cpp Limits.cpp ShapeExpression.cpp
        StringPool.cpp Value.cpp
    USES fxlens_base
    PRIVATE nlohmann_json::nlohmann_json)
fxlens_embed(fxlens_graph ${PROJECT_SOURCE_DIR}/resources/rules/aten-operators.json)
fxlens_embed(fxlens_graph ${PROJECT_SOURCE_DIR}/resources/rules/operator-spellings.json)
