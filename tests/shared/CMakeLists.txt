# Comparisons with real PyTorch output, which lies outside the repository. They are skipped without it.
fxlens_tests(fxlens_program_runner fxlens_random_edits fxlens_test_groups fxlens_test_lenses fxlens_test_torch)
