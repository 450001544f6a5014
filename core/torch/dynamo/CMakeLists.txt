fxlens_library(dynamo USES fxlens_groups)
