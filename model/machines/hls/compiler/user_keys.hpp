// Which keys an hls4ml config may have, and where. hls4ml itself passes over any other in silence.
#pragma once

#include "config/yaml_file.hpp"
#include "core/diagnostic.hpp"

namespace npusim::hls {

/// The keys under which hls4ml dumps a model or its data.
const std::vector<std::string>& object_keys();

/// Whether this is a key that we read somewhere, and so no name of a layer or a type.
bool is_known_key(const std::string& key);

/// A warning for each key that is misplaced, misspelt, repeated or not modelled. Refuses a file
/// that is no hls4ml config at all.
std::vector<Diagnostic> warnings_about_keys(const YamlNode& root);

}  // namespace npusim::hls
