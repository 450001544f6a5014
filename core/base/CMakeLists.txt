fxlens_library(base USES Threads::Threads)
