fxlens_library(window_driver SOURCES WindowDriver.cpp USES fxlens_window fxlens_test_support)

fxlens_test(window SOURCES TestWindow.cpp USES fxlens_window_driver)
fxlens_test(memory_panel SOURCES TestMemoryPanel.cpp USES fxlens_window_driver)
fxlens_test(editing SOURCES TestEditing.cpp USES fxlens_window_driver)
fxlens_test(canvas SOURCES TestCanvas.cpp USES fxlens_window_driver)
fxlens_test(lanes SOURCES TestLanes.cpp USES fxlens_window_driver fxlens_rank_jobs)
fxlens_precompile_qt(fxlens_window_driver)
