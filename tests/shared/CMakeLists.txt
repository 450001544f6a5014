# Comparisons with real PyTorch output, which lies outside the repository. They are skipped without it.
fxlens_test(oracles SOURCES TestOracles.cpp USES fxlens_test_support fxlens_lenses)
fxlens_test(corpus SOURCES TestCorpus.cpp USES fxlens_test_support)
fxlens_test(groups_corpus SOURCES TestGroupsCorpus.cpp USES fxlens_test_groups)
fxlens_test(memory_oracle SOURCES TestMemoryOracle.cpp USES fxlens_test_support fxlens_lenses)
fxlens_test(compat_oracle SOURCES TestCompatOracle.cpp USES fxlens_test_support fxlens_lenses)
fxlens_test(allowlist_oracle SOURCES TestAllowlistOracle.cpp USES fxlens_test_support fxlens_lenses)
fxlens_test(dtensor_oracle SOURCES TestDtensorOracle.cpp USES fxlens_test_dtensor nlohmann_json::nlohmann_json)
fxlens_test(ranks_corpus SOURCES TestRanksCorpus.cpp USES fxlens_test_support fxlens_lenses)
