#pragma once

#include <string>
#include <vector>

namespace npusim {

/// One folder of the files that come with the program. A user may name a file by its stem alone.
struct ShippedFolder {
  std::string_view path;
  std::string_view extension;
  /// A subfolder whose files are also found by name, but are left out of `shipped_names`.
  std::string_view unlisted = {};
};
constexpr ShippedFolder kConfigs{"configs", ".yaml"};
constexpr ShippedFolder kSweeps{"configs/sweeps", ".yaml"};
constexpr ShippedFolder kKernels{"configs/kernels", ".yaml"};
constexpr ShippedFolder kDevices{"configs/dram", ".yaml"};
constexpr ShippedFolder kNodes{"configs/nodes", ".yaml"};
constexpr ShippedFolder kWorkloads{"workloads", ".trace", "workloads/validation"};
constexpr ShippedFolder kModels{"workloads/models", ".json"};
constexpr ShippedFolder kScenarios{"workloads/scenarios", ".yaml"};
constexpr ShippedFolder kReports{"reports", ".csv"};

/// A file or folder of the shipped data, which lies beside the program or where it was installed.
std::string shipped_path(std::string_view relative);
/// `path` where it exists. Otherwise the shipped file that `name` stands for, as in "qc_u",
/// "qc_u.yaml" or "configs/qc_u.yaml". Otherwise `path` again.
std::string or_shipped(const std::string& path, const std::string& name,
                       const ShippedFolder& folder);
/// `or_shipped` for a name on the command line. Refuses a bare word that names no file.
std::string find_file(const std::string& name, const ShippedFolder& folder);
/// Sorted.
std::vector<std::string> shipped_names(const ShippedFolder& folder);

}  // namespace npusim
