// gpnpu_sim._engine: the command line's own parser and commands, without its printing.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "driver/info.hpp"
#include "fabric/kernel_scope.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace py = pybind11;

namespace npusim::cli {
namespace {

/// A signal's handler has raised a Python exception, which waits to be seen. It is no
/// std::exception, so that nothing on the way takes it for a failure.
struct Interrupted {};

/// Lets other threads run meanwhile, stops at Ctrl-C, and hands what was logged to Python.
template <typename Work>
auto without_the_interpreter(Verbosity verbosity, Work work) {
  std::vector<Listener::Line> lines;
  std::optional<decltype(work())> result;
  try {
    const py::gil_scoped_release released;
    Listener listener(verbosity, [] {
      const py::gil_scoped_acquire acquired;
      if (PyErr_CheckSignals() != 0) throw Interrupted();
    });
    result = work();
    lines = std::move(listener.lines);
  } catch (const Interrupted&) {
    throw py::error_already_set();
  }
  const py::object report = py::module_::import("gpnpu_sim._messages").attr("report");
  for (const auto& [label, text] : lines) report(label, py::bytes(text));
  return std::move(*result);
}

Arguments parsed(const std::vector<std::string>& words) {
  std::vector<const char*> line{"gpnpu-sim"};
  for (const std::string& word : words) line.push_back(word.c_str());
  std::optional<Arguments> arguments = parse_arguments(static_cast<int>(line.size()), line.data());
  if (!arguments) fail("help and the version are no results");
  return std::move(*arguments);
}

Renderers call(const std::vector<std::string>& words, std::shared_ptr<LoadedWorkload> loaded,
               std::map<size_t, std::string> held_files) {
  static const std::map<std::string, Renderers (*)(const Arguments&)> commands{
      {"run", run_results},   {"sweep", sweep_results}, {"check", check_results},
      {"info", info_results}, {"diff", diff_results},   {"calibrate", calibrate_results}};
  Arguments arguments = parsed(words);
  arguments.loaded = std::move(loaded);
  arguments.held_files = std::move(held_files);
  return without_the_interpreter(arguments.verbosity(), [&] {
    Renderers results = commands.at(words[0])(arguments);
    write_asked_files(arguments, results);
    return results;
  });
}

std::shared_ptr<LoadedWorkload> load(const std::vector<std::string>& words) {
  const Arguments arguments = parsed(words);
  return without_the_interpreter(arguments.verbosity(), [&] {
    return std::make_shared<LoadedWorkload>(load_for_any_machine(arguments));
  });
}

/// Differs between two readings of a file if their runs could.
std::string fingerprint_of(const LoadedWorkload& loaded) {
  const auto* scenario = std::get_if<Scenario>(&loaded.application);
  if (scenario == nullptr) return fingerprint(info_json(std::get<Workload>(loaded.application)));
  std::string all = scenario->name + scenario->hash;
  for (const Scenario::Stream& stream : scenario->streams) all += info_json(stream.workload);
  return fingerprint(all);
}

/// In bytes, since names from users' files need not be UTF-8.
py::bytes render(const Renderers& results, const std::string& form) {
  static const std::map<std::string, Renderers::Renderer Renderers::*> forms{
      {"text", &Renderers::text},
      {"json", &Renderers::json},
      {"html", &Renderers::html},
      {"figures", &Renderers::figures},
      {"rows", &Renderers::rows}};
  return without_the_interpreter(Verbosity::notices, [&] { return (results.*forms.at(form))(); });
}

/// Nothing where no config was fitted.
std::optional<py::bytes> config_at(const Renderers& results, const std::string& path) {
  if (!results.config_at) return std::nullopt;
  return py::bytes(results.config_at(path));
}

std::vector<py::bytes> input_files(const Renderers& results) {
  return {results.inputs.begin(), results.inputs.end()};
}

/// As a command writes an output: whole or not at all, and never over an input.
void save(const std::string& path, const std::string& text,
          const std::vector<std::string>& inputs) {
  npusim::check_outputs({path}, inputs);
  write_files({{path, text}});
}

void raise(const char* type, const Error& error) {
  const Diagnostic& found = error.diagnostic();
  const py::object make = py::module_::import("gpnpu_sim._messages").attr("error_of");
  const py::object raised = make(type, py::bytes(found.text()), found.kind,
                                 py::bytes(found.place()), py::bytes(found.operator_name));
  PyErr_SetObject(py::type::of(raised).ptr(), raised.ptr());
}

/// A process pool forks, perhaps while another thread simulates.
void make_forks_wait_for_the_kernel() {
  static thread_local std::unique_lock<std::mutex> held;
  const py::cpp_function hold([] { held = hold_kernel(); },
                              py::call_guard<py::gil_scoped_release>());
  const py::cpp_function release([] { held = {}; });
  py::module_::import("os").attr("register_at_fork")(py::arg("before") = hold,
                                                     py::arg("after_in_parent") = release,
                                                     py::arg("after_in_child") = release);
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const CannotRun& error) {
    raise("CannotRun", error);
  } catch (const Error& error) {
    raise("SimulationError", error);
  }
}

}  // namespace
}  // namespace npusim::cli

PYBIND11_MODULE(_engine, engine) {
  using namespace npusim::cli;
  py::register_local_exception_translator(translate);
  py::class_<LoadedWorkload, std::shared_ptr<LoadedWorkload>>(engine, "Loaded")
      .def("fingerprint", fingerprint_of);
  py::class_<Renderers>(engine, "Results")
      .def("render", render)
      .def("config_at", config_at)
      .def("inputs", input_files);
  engine.def("call", call);
  engine.def("load", load);
  engine.def("save", save);
  engine.def("options_of", options_of);
  engine.def("names_a_chip", [](const std::string& name) {
    return names_a_config(name) && !npusim::names_a_scenario(name);
  });
  make_forks_wait_for_the_kernel();
  engine.attr("workload_options") = npusim::mapped(
      npusim::workload_options(), [](const npusim::WorkloadOption& option) { return option.key; });
  engine.attr("version") = std::string(npusim::version());
  engine.attr("data_folder") = py::bytes(npusim::shipped_path(""));
}
