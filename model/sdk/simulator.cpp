#include "results/writers.hpp"
#include "sdk/handles.hpp"

namespace gpnpu_sim {
namespace {

Diagnostic public_form(const npusim::Diagnostic& own) {
  return {own.is_warning, own.kind, own.place(), own.operator_name, own.message, own.advice};
}

/// A few options have a field of their own, and `others` reaches all of them.
npusim::TypedOptions typed_form(const WorkloadOptions& options) {
  npusim::TypedOptions typed;
  for (const auto& [key, number] :
       {std::pair("batch", options.batch), std::pair("frames", options.frames),
        std::pair("max_selected", options.max_selected)}) {
    if (number != 0) typed.set(key, std::to_string(number));
  }
  for (const auto& [key, values] :
       {std::pair("input", options.inputs), std::pair("dim", options.dims),
        std::pair("end_nodes", options.end_nodes), std::pair("precision", options.precisions),
        std::pair("start_nodes", options.start_nodes), std::pair("value", options.values),
        std::pair("kernels", options.kernels), std::pair("weights", options.weights)}) {
    for (const std::string& value : values) typed.set(key, value);
  }
  for (const auto& [key, value] : options.others) typed.set(key, value);
  return typed;
}

}  // namespace

Config load_config(const std::string& name, const std::vector<std::string>& overrides) {
  return with_public_errors([&] {
    return Config{
        std::make_shared<Config::Data>(Config::Data{npusim::load_config(name, overrides)})};
  });
}

Workload load_workload(const std::string& name, const WorkloadOptions& options) {
  return with_public_errors([&] {
    const npusim::TypedOptions typed = typed_form(options);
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
