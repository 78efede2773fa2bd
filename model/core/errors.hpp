#pragma once

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <utility>

#include "core/diagnostic.hpp"

namespace npusim {

constexpr const char* kInternalError = "internal-error";

class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic diagnostic);
  const Diagnostic& diagnostic() const { return *diagnostic_; }

 private:
  /// Shared, so that copying an exception cannot throw.
  std::shared_ptr<const Diagnostic> diagnostic_;
};

/// Bad usage or bad input.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A sound workload that this machine cannot run.
class CannotRun : public Error {
 public:
  using Error::Error;
};

/// The simulated hardware deadlocked or broke a law: our fault, never the user's.
class SimulationError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_input_error(std::string_view place, fmt::string_view message,
                                    fmt::format_args arguments);
[[noreturn]] void throw_simulation_error(fmt::string_view message, fmt::format_args arguments);

/// Throws an InputError. `place` is a file, a "file:line" or an option.
template <typename... Args>
[[noreturn]] void fail_at(std::string_view place, fmt::format_string<Args...> message,
                          const Args&... args) {
  throw_input_error(place, message, fmt::make_format_args(args...));
}

/// Throws an InputError without a place, which a caller adds with `at_place`.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, const Args&... args) {
  throw_input_error("", message, fmt::make_format_args(args...));
}

/// Throws a CannotRun. `operator_name` is "" where no one operator is the cause.
[[noreturn]] void cannot_run(std::string operator_name, std::string message,
                             std::string advice = "");

/// Throws a SimulationError.
template <typename... Args>
[[noreturn]] void fail_simulation(fmt::format_string<Args...> message, const Args&... args) {
  throw_simulation_error(message, fmt::make_format_args(args...));
}

/// Throws a SimulationError unless `holds`. For invariants that no input should be able to break.
template <typename... Args>
void assert_law(bool holds, fmt::format_string<Args...> breach, const Args&... args) {
  if (!holds) throw_simulation_error(breach, fmt::make_format_args(args...));
}

/// "file:line".
std::string line_of(std::string_view file, int64_t line);

/// Runs `action`, and adds `place` to any InputError that it throws.
template <typename Action>
auto at_place(std::string_view place, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(error.diagnostic().at(std::string(place)));
  }
}

}  // namespace npusim
