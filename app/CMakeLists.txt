add_executable(fxlens
    main.cpp
    AcrossRanks.cpp
    CommandLine.cpp
    ConvertCommand.cpp
    DiffCommand.cpp
    DrawCommands.cpp
    FusionCommand.cpp
    Flags.cpp
    Headless.cpp
    Input.cpp
    InspectCommands.cpp
    MemoryText.cpp
    PictureFlags.cpp
    Results.cpp
    RuleCommands.cpp
    SettingsFlags.cpp
    ShardingCommand.cpp
    ShardingFlags.cpp
    WindowCommand.cpp)
target_link_libraries(fxlens PRIVATE fxlens_export fxlens_io fxlens_lenses fxlens_window CLI11::CLI11)
set_source_files_properties(CommandLine.cpp WindowCommand.cpp PROPERTIES COMPILE_DEFINITIONS FXLENS_VERSION="${PROJECT_VERSION}")
