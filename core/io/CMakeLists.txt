pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(ProtobufLite REQUIRED IMPORTED_TARGET protobuf-lite)

fxlens_library(io
    SOURCES
        Folder.cpp
        Format.cpp
        InputFile.cpp
        Open.cpp
        Twins.cpp
        ValueGraph.cpp
        dot/DotLabel.cpp
        dot/DotParser.cpp
        dot/DotReader.cpp
        dot/DotWriter.cpp
        fx/Annotation.cpp
        fx/ExpressionParser.cpp
        fx/FunctionParser.cpp
        fx/FxReader.cpp
        fx/IrArguments.cpp
        fx/ListingParser.cpp
        fx/OperationParser.cpp
        fx/Tokenizer.cpp
        json/JsonNode.cpp
        json/JsonReader.cpp
        json/JsonTree.cpp
        json/JsonTwins.cpp
        json/JsonWriter.cpp
        onnx/Model.cpp
        onnx/OnnxReader.cpp
        onnx/Wire.cpp
        pt2/Archive.cpp
        pt2/Metadata.cpp
        pt2/ProgramReader.cpp
        pt2/SymbolicText.cpp
        text/Brackets.cpp
        text/CutOff.cpp
        text/LineCursor.cpp
        text/LogStreams.cpp
        text/TextReader.cpp
        text/Traceback.cpp
        torchscript/ScriptLine.cpp
        torchscript/ScriptReader.cpp
        trace/Events.cpp
        trace/Records.cpp
        trace/Stages.cpp
        trace/TraceEvents.cpp
        trace/TraceReader.cpp
    USES fxlens_graph
    PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::Cgraph PkgConfig::Zip PkgConfig::ProtobufLite)
