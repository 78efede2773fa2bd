#include "outputs.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/printable.hpp"
#include "formats/workload_file.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"

namespace npusim::cli {
namespace {

constexpr std::pair<std::string Arguments::*, Renderers::Renderer Renderers::*> kOutputs[] = {
    {&Arguments::json, &Renderers::json},
    {&Arguments::csv, &Renderers::csv},
    {&Arguments::output, &Renderers::output},
    {&Arguments::html, &Renderers::html},
    {&Arguments::timeline, &Renderers::timeline},
    {&Arguments::dram_trace, &Renderers::dram_trace},
    {&Arguments::dump_program, &Renderers::dump_program}};

std::vector<OutputFile> asked_files(const Arguments& arguments, const Renderers& renderers) {
  std::vector<OutputFile> files;
  for (const auto& [path, renderer] : kOutputs) {
    // A sweep has no CSV renderer, as it has written that file by now.
    if (!(arguments.*path).empty() && renderers.*renderer)
      files.push_back({arguments.*path, (renderers.*renderer)()});
  }
  return files;
}

}  // namespace

std::vector<std::string> outputs_of(const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const auto& [path, renderer] : kOutputs) {
    if (!(arguments.*path).empty()) paths.push_back(arguments.*path);
  }
  return paths;
}

std::vector<std::string> inputs_of(const Arguments& arguments, std::vector<std::string> inputs) {
  append(inputs, {workload_path(arguments.workload), arguments.report, arguments.mapping});
  append(inputs, arguments.files);
  for (const std::string& name : arguments.reading.values("kernels"))
    inputs.push_back(or_shipped(name, name, kKernels));
  append(inputs, arguments.shards);
  return inputs;
}

void check_outputs(const Arguments& arguments, std::vector<std::string> inputs) {
  npusim::check_outputs(outputs_of(arguments), inputs_of(arguments, std::move(inputs)));
}

void write_asked_files(const Arguments& arguments, const Renderers& renderers) {
  write_files(asked_files(arguments, renderers));
}

void write_outputs(const Arguments& arguments, const Renderers& renderers) {
  log_phase("writing the results");
  std::vector<OutputFile> files = asked_files(arguments, renderers);
  if (!any_of(outputs_of(arguments), is_standard_output))
    files.push_back({"-", printable_lines(renderers.text())});
  write_files(files);
}

}  // namespace npusim::cli
