#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "core/errors.hpp"
#include "formats/workload_file.hpp"

namespace npusim {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

template <typename Unit>
std::ostream& operator<<(std::ostream& out, Quantity<Unit> quantity) {
  return out << quantity.count();
}

inline std::ostream& operator<<(std::ostream& out, const Diagnostic& diagnostic) {
  return out << diagnostic.text();
}

/// Matches a diagnostic by a part of its text.
inline auto Says(const std::string& part) {
  return testing::Property(&Diagnostic::text, HasSubstr(part));
}

/// A file of the project.
std::string shipped(const std::string& relative);

/// A trace without its version line.
Workload traced(const std::string& lines, const ReadOptions& options = {});
/// The same, whose output is the operator named y.
Workload network(const std::string& lines, const ReadOptions& options = {});
Shape output_shape(const Workload& workload, size_t index = 0);

/// The message with which `action` refuses.
template <typename Error = InputError>
std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

/// Removed with all it holds at the end of the test.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Gives the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;

 private:
  std::string root_;
};

std::string replaced(std::string text, const std::string& from, const std::string& to);

}  // namespace npusim
