fxlens_library(diff
    SOURCES
        Diff.cpp Match.cpp NodeCopy.cpp
        matching/Alignment.cpp matching/Growth.cpp matching/Pairing.cpp matching/Profile.cpp matching/Refinement.cpp
        matching/Sides.cpp matching/Surroundings.cpp matching/Symbols.cpp
    USES fxlens_graph
    PRIVATE fxlens_groups)

add_subdirectory(comparison)
