fxlens_library(test_dtensor SOURCES LastCall.cpp USES fxlens_dtensor fxlens_test_support)
fxlens_test(dtensor SOURCES TestDtensor.cpp USES fxlens_test_dtensor)
