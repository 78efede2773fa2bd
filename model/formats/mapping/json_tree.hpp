#pragma once

#include "config/yaml_file.hpp"

namespace npusim {

/// JSON as the tree that `parse_yaml` would give, but quickly and at any size. The lists and
/// sections of the top section's records whose keys are among `skipped` come out empty. Refuses
/// text that is not JSON.
YamlNode parse_json_tree(const std::string& text, const std::string& path,
                         const std::vector<std::string>& skipped);

}  // namespace npusim
