#pragma once

#include <functional>
#include <memory>

#include "base/stopwatch.hpp"
#include "fabric/watchdog.hpp"

namespace npusim {

/// The lifetime of one SystemC run. Construct it before the modules, so that it outlives them.
/// SystemC elaborates once per context, and replacing the context is outside the standard, so only
/// this class does it.
class Simulation {
 public:
  Simulation();
  ~Simulation();
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  Watchdog& watchdog() { return watchdog_; }

  /// Runs until no event is left. If that is before `finished`, reports what waits on what.
  void run(const std::function<bool()>& finished);

 private:
  Stopwatch stopwatch_;
  sc_core::sc_actions on_warning_;
  sc_core::sc_actions on_error_;
  sc_core::sc_simcontext* previous_;
  std::unique_ptr<sc_core::sc_simcontext> context_;
  Watchdog watchdog_;
};

}  // namespace npusim
