#pragma once

#include <string>
#include <string_view>

namespace fxlens::test {

/// A printed graph for words such as `all_reduce@0 all_gather@tp:f16[2]& relu wait0`. A collective has its group after
/// `@`, and may have the type of its input after `:`. Its wait follows at once unless it ends in `&`: then `waitN`
/// waits for collective N of the graph. Word N stands for line N + 1 of model.py. Collective N is called `cN`.
[[nodiscard]] std::string graphText(std::string_view words);

/// A TORCH_TRACE record with that graph. `id` is a compile id.
[[nodiscard]] std::string record(int rank, std::string_view words, std::string_view kind = "aot_inference_graph",
                                 std::string_view id = "0/0");

} // namespace fxlens::test
