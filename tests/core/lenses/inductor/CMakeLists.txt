fxlens_test(inductor SOURCES TestInductor.cpp USES fxlens_inductor fxlens_test_support)
