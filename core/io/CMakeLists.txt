pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(ProtobufLite REQUIRED IMPORTED_TARGET protobuf-lite)

fxlens_library(io USES fxlens_graph
    PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::Cgraph PkgConfig::Zip PkgConfig::ProtobufLite)
