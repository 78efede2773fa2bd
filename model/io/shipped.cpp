#include "io/shipped.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The executable or shared library that holds this code.
std::filesystem::path own_file() {
  std::error_code ignored;
  Dl_info found{};
  const bool in_library =
      dladdr(reinterpret_cast<const void*>(&own_file), &found) != 0 &&
      has_part(std::filesystem::path(found.dli_fname).filename().string(), ".so");
  return std::filesystem::canonical(in_library ? found.dli_fname : "/proc/self/exe", ignored);
}

std::filesystem::path find_data_folder() {
  // A library can lie as deep as PREFIX/lib/ARCHITECTURE.
  constexpr int levels = 3;
  std::error_code ignored;
  std::filesystem::path prefix = own_file();
  for (int level = 0; level < levels; ++level) {
    prefix = prefix.parent_path();
    if (std::filesystem::is_directory(prefix / GPNPU_DATA_FOLDER, ignored))
      return prefix / GPNPU_DATA_FOLDER;
  }
  return std::filesystem::path(GPNPU_INSTALL_PREFIX) / GPNPU_DATA_FOLDER;
}

const std::filesystem::path& data_folder() {
  static const std::filesystem::path folder = find_data_folder();
  return folder;
}

bool is_there(const std::string& path) {
  std::error_code ignored;
  return path == "-" ||
         (std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored));
}

}  // namespace

std::string shipped_path(std::string_view relative) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(data_folder() / relative, ignored).string();
}

std::string or_shipped(const std::string& path, const std::string& name,
                       const ShippedFolder& folder) {
  if (is_there(path)) return path;
  std::string file = std::filesystem::path(name).filename().string();
  if (!ends_with(file, folder.extension)) file += folder.extension;
  for (const std::string_view place : {folder.path, folder.unlisted}) {
    const std::string relative = fmt::format("{}/{}", place, file);
    if (place.empty() || !is_there((data_folder() / relative).string())) continue;
    if (!has_part(name, "/") || name == relative) return shipped_path(relative);
  }
  return path;
}

std::string find_file(const std::string& name, const ShippedFolder& folder) {
  std::string path = or_shipped(name, name, folder);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) || name == "-" ||
      name.find_first_of("./") != std::string::npos)
    return path;
  const std::string hint = did_you_mean(name, shipped_names(folder));
  fail("{} is neither a file nor one of the shipped {}{}", quote(name), folder.path,
       hint.empty() ? "; 'gpnpu-sim list' shows them" : hint);
}

std::vector<std::string> shipped_names(const ShippedFolder& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(shipped_path(folder.path), ignored)) {
    if (entry.path().extension() == folder.extension) names.push_back(entry.path().stem().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace npusim
