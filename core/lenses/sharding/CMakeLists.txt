set(seldom_run
    Holdings.cpp PlanScript.cpp ShardingResult.cpp Styles.cpp plan/Inputs.cpp plan/Megatron.cpp plan/Plan.cpp
    plan/Presets.cpp)
target_sources(fxlens_lenses PRIVATE
    Figures.cpp ShardingFindings.cpp ShardingLens.cpp ShardingMarks.cpp
    flow/Flow.cpp flow/Memo.cpp flow/Propagation.cpp flow/Shapes.cpp flow/Walk.cpp flow/WalkRules.cpp
    plan/Matcher.cpp plan/ModuleCalls.cpp plan/NameIndex.cpp ${seldom_run})
set_source_files_properties(${seldom_run} TARGET_DIRECTORY fxlens_lenses
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>) # which compiles much faster
target_link_libraries(fxlens_lenses PRIVATE fxlens_dtensor)
fxlens_embed(fxlens_lenses ${PROJECT_SOURCE_DIR}/resources/rules/parallel-layers.json)
