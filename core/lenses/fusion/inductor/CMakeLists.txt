fxlens_library(inductor
    SOURCES
        Call.cpp Expressions.cpp Indexing.cpp Inductor.cpp LowerFormulas.cpp LowerLibraryCalls.cpp LowerMoves.cpp
        LowerPools.cpp LowerReductions.cpp LowerViews.cpp Lowering.cpp Nest.cpp Pairing.cpp Precedence.cpp Program.cpp
        ProgramStorage.cpp Rules.cpp Scheduler.cpp Survey.cpp Switches.cpp
    USES fxlens_graph)
fxlens_embed(fxlens_inductor ${PROJECT_SOURCE_DIR}/resources/rules/inductor.txt)
