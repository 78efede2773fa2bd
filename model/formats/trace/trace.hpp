#pragma once

#include <string>
#include <string_view>

#include "formats/builder/draft.hpp"

// The .trace format, which docs/formats.md describes.
namespace npusim {

constexpr std::string_view kTraceMagic = "gpnpu-trace";
constexpr int64_t kTraceVersion = 1;

/// Messages begin with `file`.
Draft read_trace(std::string_view text, const std::string& file, const ReadOptions& options);

/// Each of `comments` becomes a comment line at the top.
std::string write_trace(const Workload& workload, const std::vector<std::string>& comments = {});

/// The lines of the graph alone, which are equal for equal graphs.
std::string write_graph(const Graph& graph);

}  // namespace npusim
