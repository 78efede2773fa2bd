#include "formats/named_files.hpp"

#include <filesystem>

#include "io/files.hpp"

namespace npusim {
namespace {

/// Migrates stored files of releases 0.1.0 and 0.2.0, where workloads/NAME.trace also means
/// workloads/validation/NAME.trace. `expected` is `name` beside the stored file.
std::string migrated_name(const std::string& name, const std::string& expected,
                          const ShippedFolder& folder) {
  if (folder.unlisted.empty()) return name;
  const std::filesystem::path written(name);
  std::error_code ignored;
  const bool is_in_the_folder =
      written.parent_path() == folder.path ||
      std::filesystem::weakly_canonical(expected, ignored).parent_path() ==
          shipped_path(folder.path);
  return is_in_the_folder && written.extension() == folder.extension ? written.filename().string()
                                                                     : name;
}

}  // namespace

std::string file_meant_in(const std::string& path, const std::string& name,
                          const std::vector<ShippedFolder>& folders) {
  std::string found = beside(path, name);
  for (const ShippedFolder& folder : folders)
    found = or_shipped(found, migrated_name(name, found, folder), folder);
  return found;
}

}  // namespace npusim
