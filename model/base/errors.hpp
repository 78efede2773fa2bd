#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace npusim {

/// Bad usage or bad input. The message gives the file, the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A sound workload that this machine cannot run. The message says what to change.
class CannotRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The simulated hardware deadlocked or broke a protocol: our fault, never the user's.
class SimulationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Error = InputError, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Runs `action`, and puts `place` in front of any InputError that it throws.
template <typename Action>
auto at_place(std::string_view place, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace npusim
