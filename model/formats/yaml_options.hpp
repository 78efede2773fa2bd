// The workload options and file names that sweep files and scenarios share.
#pragma once

#include "config/yaml_file.hpp"
#include "formats/read_options.hpp"
#include "io/shipped.hpp"

namespace npusim {

/// `keys`, and those that `read_options_in` reads.
std::vector<std::string> with_option_keys(std::vector<std::string> keys);
/// The options of the command line, as a section of the file at `path` spells them.
TypedOptions read_options_in(const YamlNode& section, const std::string& path);

/// As `file_meant_in`, and refuses a name that means no file, at the place of `entry`.
std::string file_named_in(const YamlNode& entry, const std::string& name, const std::string& path,
                          const std::vector<ShippedFolder>& folders);
/// The same for each name under `key`, if the section has it.
std::vector<std::string> files_under(const YamlNode& section, std::string_view key,
                                     const std::string& path,
                                     const std::vector<ShippedFolder>& folders);

}  // namespace npusim
