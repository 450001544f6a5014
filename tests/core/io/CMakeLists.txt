fxlens_library(test_io USES fxlens_test_support)
fxlens_tests(fxlens_test_io ZLIB::ZLIB)
