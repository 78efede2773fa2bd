#include "outputs.hpp"

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/shipped.hpp"

namespace npusim::cli {
namespace {

constexpr std::pair<std::string Arguments::*, Renderers::Renderer Renderers::*> kOutputs[] = {
    {&Arguments::json, &Renderers::json},
    {&Arguments::csv, &Renderers::csv},
    {&Arguments::output, &Renderers::output},
    {&Arguments::html, &Renderers::html},
    {&Arguments::timeline, &Renderers::timeline}};

}  // namespace

std::vector<std::string> outputs_of(const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const auto& [path, renderer] : kOutputs) {
    if (!(arguments.*path).empty()) paths.push_back(arguments.*path);
  }
  return paths;
}

void check_outputs(const Arguments& arguments, std::vector<std::string> inputs) {
  append(inputs,
         {or_shipped(arguments.workload, arguments.workload, kWorkloads), arguments.report});
  append(inputs, arguments.files);
  append(inputs, arguments.shards);
  npusim::check_outputs(outputs_of(arguments), inputs);
}

void write_outputs(const Arguments& arguments, const Renderers& renderers) {
  std::vector<OutputFile> files;
  for (const auto& [path, renderer] : kOutputs) {
    if (!(arguments.*path).empty()) files.push_back({arguments.*path, (renderers.*renderer)()});
  }
  const auto takes_standard_output = [](const OutputFile& file) {
    return is_standard_output(file.path);
  };
  if (!any_of(files, takes_standard_output)) files.push_back({"-", renderers.text()});
  write_files(files);
}

void warn_of(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) fmt::print(stderr, "warning: {}\n", warning);
}

}  // namespace npusim::cli
