#include "formats/yaml_options.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/named_files.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {

std::vector<std::string> with_option_keys(std::vector<std::string> keys) {
  for (const WorkloadOption& option : workload_options()) keys.push_back(option.key);
  return keys;
}

TypedOptions read_options_in(const YamlNode& section, const std::string& path) {
  TypedOptions options;
  for (const WorkloadOption& option : workload_options()) {
    const YamlNode* entry = section.find(option.key);
    if (entry == nullptr) continue;
    const bool names_files = option.kind == WorkloadOption::Kind::kernel_files;
    for (const std::string& value :
         option.repeats() ? entry->scalars() : std::vector{entry->scalar()})
      options.set(option.key, names_files ? file_named_in(*entry, value, path, {kKernels}) : value);
  }
  return options;
}

std::string file_named_in(const YamlNode& entry, const std::string& name, const std::string& path,
                          const std::vector<ShippedFolder>& folders) {
  std::string found = file_meant_in(path, name, folders);
  if (is_file(found)) return found;
  std::vector<std::string> known;
  for (const ShippedFolder& folder : folders) append(known, shipped_names(folder));
  fail_at(entry.place, "{} is neither a file nor shipped{}", quote(name),
          did_you_mean(name, known));
}

std::vector<std::string> files_under(const YamlNode& section, std::string_view key,
                                     const std::string& path,
                                     const std::vector<ShippedFolder>& folders) {
  const YamlNode* entry = section.find(key);
  if (entry == nullptr) return {};
  return mapped(entry->scalars(), [&](const std::string& name) {
    return file_named_in(*entry, name, path, folders);
  });
}

}  // namespace npusim
