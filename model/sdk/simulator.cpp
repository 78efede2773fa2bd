#include "results/writers.hpp"
#include "sdk/handles.hpp"

namespace gpnpu_sim {
namespace {

Diagnostic public_form(const npusim::Diagnostic& own) {
  return {own.is_warning, own.kind, own.place(), own.operator_name, own.message, own.advice};
}

}  // namespace

Config load_config(const std::string& name, const std::vector<std::string>& overrides) {
  return with_public_errors([&] {
    return Config{
        std::make_shared<Config::Data>(Config::Data{npusim::load_config(name, overrides)})};
  });
}

Workload load_workload(const std::string& name, const WorkloadOptions& options) {
  npusim::TypedOptions typed{std::nullopt,      options.inputs,     options.dims,
                             options.end_nodes, options.precisions, options.start_nodes,
                             options.values,    options.kernels,    options.weights};
  if (options.frames != 0) typed.frames = std::to_string(options.frames);
  if (options.max_selected != 0) typed.max_selected = std::to_string(options.max_selected);
  if (options.batch != 0) typed.batch = std::to_string(options.batch);
  return with_public_errors([&] {
    for (const auto& [key, value] : options.others) typed.set(key, value);
    return Workload{std::make_shared<Workload::Data>(
        Workload::Data{npusim::load_workload(name, npusim::parse_read_options(typed))})};
  });
}

std::vector<Diagnostic> diagnostics_of(const Workload& workload) {
  return npusim::mapped(npusim::notices_of(contents_of(workload)), public_form);
}

Result run(const Config& config, const Workload& workload) {
  const npusim::Result whole =
      with_public_errors([&] { return npusim::run(contents_of(config), contents_of(workload)); });
  Result result{whole.cycles.count(), 1e3 * whole.latency_seconds(), whole.fps,
                whole.mac_utilization()};
  for (const auto& [name, cycles] : whole.breakdown) result.breakdown[name] = cycles.count();
  for (const npusim::Figure& figure : whole.all_figures()) {
    if (const auto number = npusim::number_in(figure.value))
      result.figures[figure.field.key] = *number;
  }
  result.json = npusim::to_json(whole);
  result.text = npusim::to_text(whole);
  result.diagnostics = npusim::mapped(whole.diagnostics(), public_form);
  return result;
}

std::string version() { return std::string(npusim::version()); }

}  // namespace gpnpu_sim
