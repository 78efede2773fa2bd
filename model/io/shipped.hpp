#pragma once

#include <string>
#include <vector>

namespace npusim {

/// One folder of the files that come with the program. A user may name a file by its stem alone.
struct Shelf {
  std::string_view folder;
  std::string_view extension;
  /// A subfolder whose files are also found by name, but are left out of `shipped_names`.
  std::string_view annex = {};
};
constexpr Shelf kConfigs{"configs", ".yaml"};
constexpr Shelf kSweeps{"configs/sweeps", ".yaml"};
constexpr Shelf kKernels{"configs/kernels", ".yaml"};
constexpr Shelf kDevices{"configs/dram", ".yaml"};
constexpr Shelf kWorkloads{"workloads", ".trace", "workloads/validation"};
constexpr Shelf kModels{"workloads/models", ".json"};
constexpr Shelf kScenarios{"workloads/scenarios", ".yaml"};
constexpr Shelf kReports{"reports", ".csv"};

/// A file or folder of the shipped data, which lies beside the program or where it was installed.
std::string shipped_path(std::string_view relative);
/// `path` where it exists. Otherwise the shipped file that `name` stands for, as in "qc_u",
/// "qc_u.yaml" or "configs/qc_u.yaml". Otherwise `path` again.
std::string or_shipped(const std::string& path, const std::string& name, const Shelf& shelf);
/// `or_shipped` for a name on the command line. Refuses a bare word that names no file.
std::string find_file(const std::string& name, const Shelf& shelf);
/// Sorted.
std::vector<std::string> shipped_names(const Shelf& shelf);

}  // namespace npusim
