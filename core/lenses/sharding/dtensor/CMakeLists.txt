set(rules
    rules/AttentionRules.cpp rules/Call.cpp rules/ConvolutionRules.cpp rules/CopyRules.cpp rules/Decomposition.cpp
    rules/EinsumRule.cpp rules/Equation.cpp rules/IndexRules.cpp rules/LossRules.cpp rules/MatrixRules.cpp
    rules/NormRules.cpp rules/PointwiseRules.cpp rules/ReductionRules.cpp rules/Registry.cpp rules/Reshape.cpp
    rules/SliceRules.cpp rules/Strategies.cpp rules/SubscriptRules.cpp rules/Tensor.cpp rules/ViewRules.cpp)
fxlens_library(dtensor
    SOURCES
        LocalShard.cpp Placement.cpp Propagator.cpp Redistribution.cpp
        planner/Costs.cpp planner/Failure.cpp planner/Nesting.cpp planner/PathSearch.cpp planner/Planner.cpp
        rules/StrategySearch.cpp ${rules}
    USES fxlens_graph)
target_include_directories(fxlens_dtensor PRIVATE planner rules)
# Time goes into the search and not into the rules, which compile much faster this way.
set_source_files_properties(${rules} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
