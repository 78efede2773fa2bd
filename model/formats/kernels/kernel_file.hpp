#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/custom_kernel.hpp"

// Kernel files and a trace's kernel lines, which docs/kernels.md describes.
namespace npusim {

struct YamlNode;

constexpr int kKernelFileVersion = 1;
/// For messages.
constexpr std::string_view kSampleKernel = "{outputs: same, per_output: {alu: 10, nonlinear: 1}}";
constexpr std::string_view kRecordIsStale =
    "--input changes the sizes at which the file records its outputs; give the kernel 'outputs'";

/// Users' kernels by name. A later one replaces an earlier one of its name.
class KernelLibrary {
 public:
  /// `name` is a path or a shipped name.
  void add_file(const std::string& name);
  /// The same for a file's bytes. Messages begin with `path`.
  void add_text(std::string_view bytes, const std::string& path);
  void add(const KernelPointer& kernel);

  /// The kernel for this domain and type, or else for the type alone, or null.
  KernelPointer find(std::string_view domain, std::string_view type) const;
  /// The same for "domain.type" or "type".
  KernelPointer find(std::string_view name) const;
  const std::map<std::string, KernelPointer>& by_name() const { return by_name_; }
  const std::vector<std::string>& files() const { return files_; }

 private:
  void add_entries(const YamlNode& root);

  std::map<std::string, KernelPointer> by_name_;
  std::vector<std::string> files_;
};

/// Parses a one-line description in YAML's flow style. The caller adds the place to errors.
KernelPointer parse_kernel(const std::string& name, std::string_view line);
std::string to_line(const KernelDescription& kernel);

}  // namespace npusim
