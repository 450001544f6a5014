fxlens_library(random_edits SOURCES RandomEdits.cpp USES fxlens_diff)
fxlens_test(diff SOURCES TestDiff.cpp USES fxlens_comparison fxlens_random_edits fxlens_test_support)
