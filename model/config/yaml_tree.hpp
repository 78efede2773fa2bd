#pragma once

#include <functional>

#include "config/yaml_file.hpp"

namespace npusim {

/// The one document in `text`, with its aliases and merge keys resolved. `place_of` names a line,
/// counted from 0, and `format` is what the file should be.
YamlNode build_yaml_tree(const std::string& text, std::string_view format, YamlKeys keys,
                         const std::function<std::string(int64_t)>& place_of);

}  // namespace npusim
