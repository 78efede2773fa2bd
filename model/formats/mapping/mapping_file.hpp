// The files of --mapping: YAML by hand, or the JSON of --dump-program.
#pragma once

#include "workloads/forced_mapping.hpp"

namespace npusim {

/// Refuses unknown keys, values out of range, and names that no operator of `graph` has.
ForcedMapping read_mapping_file(const std::string& path, const Graph& graph);
/// The same for decoded text. Messages begin with `path`.
ForcedMapping parse_mapping_file(const std::string& text, const std::string& path,
                                 const Graph& graph);

}  // namespace npusim
