#include "fabric/simulation.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/timeline.hpp"

// The SystemC library refers to sc_main even where a program has its own main.
extern "C" __attribute__((weak)) int sc_main(int /*count*/, char* /*arguments*/[]) { return 1; }

namespace npusim {

// A warning means that a module misuses the kernel, so no result may follow it.
Simulation::Simulation()
    : on_warning_(sc_core::sc_report_handler::set_actions(sc_core::SC_WARNING, sc_core::SC_THROW)),
      on_error_(sc_core::sc_report_handler::set_actions(sc_core::SC_ERROR, sc_core::SC_THROW)),
      previous_(sc_core::sc_curr_simcontext),
      context_(std::make_unique<sc_core::sc_simcontext>()) {
  sc_core::sc_curr_simcontext = context_.get();
}

Simulation::~Simulation() {
  context_.reset();
  sc_core::sc_curr_simcontext = previous_;
  sc_core::sc_report_handler::set_actions(sc_core::SC_WARNING, on_warning_);
  sc_core::sc_report_handler::set_actions(sc_core::SC_ERROR, on_error_);
  seconds_in_simulations += stopwatch_.seconds();
}

void Simulation::run(const std::function<bool()>& finished) {
  try {
    sc_core::sc_start();
  } catch (const sc_core::sc_report& report) {
    // The kernel keeps only the text of what a process throws.
    if (has_part(report.get_msg(), "past the limit")) fail("{}", report.get_msg());
    fail<SimulationError>("{}: {}", report.get_msg_type(), report.get_msg());
  }
  if (Timeline* timeline = Timeline::current()) timeline->end_simulation();
  if (!finished()) {
    fail<SimulationError>("deadlock at {}:{}", sc_core::sc_time_stamp().to_string(),
                          watchdog_.describe());
  }
}

}  // namespace npusim
