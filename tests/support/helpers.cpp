#include "support/helpers.hpp"

#include <filesystem>
#include <fstream>

namespace npusim {

std::string shipped(const std::string& relative) {
  return std::string(PROJECT_ROOT) + "/" + relative;
}

Workload traced(const std::string& lines, const ReadOptions& options) {
  return parse_workload("gpnpu-trace 1\n" + lines, WorkloadFormat::trace, "test.trace", options);
}

Workload network(const std::string& lines, const ReadOptions& options) {
  return traced(lines + "\noutput y\n", options);
}

Shape output_shape(const Workload& workload, size_t index) {
  return workload.batched_shape(workload.graph.outputs().at(index).tensor);
}

ScratchFolder::ScratchFolder()
    : root_((std::filesystem::temp_directory_path() / "gpnpu-test-XXXXXX").string()) {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string ScratchFolder::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace npusim
