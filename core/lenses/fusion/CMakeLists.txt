target_sources(fxlens_lenses PRIVATE
    Costs.cpp FusionLens.cpp FusionScript.cpp NodeFacts.cpp OperatorRules.cpp Plan.cpp Planner.cpp Switches.cpp
    jit/Eligibility.cpp jit/Fuser.cpp jit/JitPlan.cpp jit/Program.cpp jit/RunOrder.cpp jit/Schedule.cpp jit/Tidying.cpp)
fxlens_embed(fxlens_lenses ${PROJECT_SOURCE_DIR}/resources/rules/fuser-operators.json)
fxlens_embed(fxlens_lenses ${PROJECT_SOURCE_DIR}/resources/rules/fusion.json)
target_link_libraries(fxlens_lenses PUBLIC fxlens_inductor)
