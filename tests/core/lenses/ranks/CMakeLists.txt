fxlens_library(rank_jobs SOURCES Jobs.cpp USES fxlens_test_support)
fxlens_test(ranks SOURCES TestRanks.cpp Simulation.cpp USES fxlens_rank_jobs fxlens_lenses)
fxlens_test(twins SOURCES TestTwins.cpp USES fxlens_rank_jobs)
