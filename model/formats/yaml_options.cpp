#include "formats/yaml_options.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {

std::vector<std::string> with_option_keys(std::vector<std::string> keys) {
  for (const auto& [key, field] : kListOptions) keys.emplace_back(key);
  for (const auto& [key, field] : kSingleOptions) keys.emplace_back(key);
  return keys;
}

TypedOptions read_options_in(const YamlNode& section, const std::string& path) {
  TypedOptions options;
  for (const auto& [key, field] : kListOptions) {
    if (const YamlNode* entry = section.find(key)) options.*field = entry->scalars();
  }
  options.kernels = files_under(section, "kernels", path, {kKernels});
  for (const auto& [key, field] : kSingleOptions) {
    if (const YamlNode* entry = section.find(key)) options.*field = entry->scalar();
  }
  return options;
}

std::string file_named_in(const YamlNode& entry, const std::string& name, const std::string& path,
                          const std::vector<Shelf>& shelves) {
  std::string found = beside(path, name);
  std::vector<std::string> known;
  for (const Shelf& shelf : shelves) {
    found = or_shipped(found, name, shelf);
    append(known, shipped_names(shelf));
  }
  if (!is_file(found))
    fail_at(entry.place, "{} is neither a file nor shipped{}", quote(name),
            did_you_mean(name, known));
  return found;
}

std::vector<std::string> files_under(const YamlNode& section, std::string_view key,
                                     const std::string& path, const std::vector<Shelf>& shelves) {
  const YamlNode* entry = section.find(key);
  if (entry == nullptr) return {};
  return mapped(entry->scalars(), [&](const std::string& name) {
    return file_named_in(*entry, name, path, shelves);
  });
}

}  // namespace npusim
